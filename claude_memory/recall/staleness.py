"""Whether what a rule names is still in its repository."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.core.limits import MB
from claude_memory.text import mentions

if TYPE_CHECKING:
    from claude_memory.core.projects import Checkout


_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


def gone(project: Checkout, texts: dict[str, str], strict: bool = False, timeout: float = 60) -> dict[str, str]:
    """For each id whose text relies on something missing, the reason.

    Rules are full of names that look like paths. A file counts as gone if git once had it, or if the rule says to
    run or read it. With `strict`, for CI's shallow clones, any path to a file counts.
    """
    reasons: dict[str, str] = {}
    missing: dict[str, list[tuple[str, bool]]] = {}
    for identifier, text in texts.items():
        for kind, name, consulted in mentions.find(text):
            if kind != "file":
                if reason := _missing_task(project, kind, name):
                    reasons[identifier] = reason
            elif project.relative(name) is not None and not os.path.lexists(os.path.join(project.root, name)):
                is_path = "/" in name and "." in name.rpartition("/")[2][1:]
                missing.setdefault(name.rstrip("/"), []).append((identifier, is_path and (consulted or strict)))
    if not missing:
        return reasons
    log = (
        project.git("log", "-n2000", "--diff-filter=D", "--no-renames", "--name-only", "--format=", timeout=timeout)
        or ""
    )
    pending = (
        project.git("diff", "HEAD", "--diff-filter=D", "--no-renames", "--name-only", "--no-ext-diff", timeout=timeout)
        or ""
    )
    deleted = _names(log + pending)
    suspects = [name for name, users in missing.items() if name in deleted or any(certain for _, certain in users)]
    if suspects:
        present = _names(project.git("ls-files", timeout=timeout) or "", anywhere=True) - _names(pending)
        ignored = (project.git("check-ignore", "--", *suspects[:500], timeout=timeout) or "").splitlines()
        for name in set(suspects) - present - set(ignored):
            for identifier, certain in missing[name]:
                if name in deleted or certain:
                    reasons[identifier] = (
                        f"{name} {'was removed from' if name in deleted else 'is not in'} the repository"
                    )
    return reasons


def _names(listing: str, anywhere: bool = False) -> set[str]:
    """Each path and the folders above it. With `anywhere`, also its endings, as a package in a monorepo sees it."""
    names: set[str] = set()
    for path in listing.splitlines():
        parts = path.split("/")
        names.update("/".join(parts[:end]) for end in range(1, len(parts) + 1))
        names.update("/".join(parts[start:]) for start in range(len(parts) if anywhere else 0))
    return names


def _missing_task(project: Checkout, kind: str, name: str) -> str | None:
    try:
        if kind == "script":
            manifest = files.parse_object(_read(project, "package.json"), "package.json")
            scripts = manifest.get("scripts")
            is_monorepo = "workspaces" in manifest or os.path.exists(os.path.join(project.root, "pnpm-workspace.yaml"))
            return (
                f"package.json has no script `{name}`"
                if isinstance(scripts, dict) and not is_monorepo and name not in scripts
                else None
            )
        makefile = next(filter(None, (_read(project, one) for one in _MAKEFILES)), b"").decode(errors="replace")
    except Unusable:
        return None
    # An included file, a variable or a catch-all rule could supply any target.
    if not makefile or re.search(r"(?m)^(?:-?include |%[ \t]*:|\$[({][^\n=]*:)", makefile):
        return None
    has_target = re.search(
        rf"(?m)^(?![\t#.])(?:[^:=\n]* )?{re.escape(name)}(?: [^:=\n]*)?:(?!=)", makefile.lstrip("\ufeff")
    )
    return None if has_target else f"the Makefile has no target `{name}`"


def _read(project: Checkout, name: str) -> bytes | None:
    return files.read(os.path.join(project.root, name), 10 * MB) if project.relative(name) is not None else None
