"""Checks whether the files, scripts and make targets that a rule names are still in its repository."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.core.files import MB
from claude_memory.text import mentions

if TYPE_CHECKING:
    from claude_memory.core.projects import Checkout


_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_MAX_FILE_BYTES = 10 * MB
_MAX_PATHS_CHECKED_FOR_IGNORE = 500
_LIST_DELETED_FILES = ("--diff-filter=D", "--no-renames", "--name-only")
# An include, a catch-all rule or a target that is named by a variable could supply any target.
_DYNAMIC_MAKE_TARGETS = r"(?m)^(?:-?include |%[ \t]*:|\$[({][^\n=]*:)"


class _PathReference:
    """A rule's mention of a path that does not exist."""

    def __init__(self, rule_id: str, *, must_exist: bool) -> None:
        self.rule_id = rule_id
        self.must_exist = must_exist  # whether the rule is stale even if git never had that path


def find_stale_rules(
    checkout: Checkout, texts_by_id: dict[str, str], strict: bool = False, timeout: float = 60
) -> dict[str, str]:
    """Return, by id, the reason that each rule is stale: it names a file, script or make target that is missing.

    Rules are full of names that only look like paths. So a file counts as missing only if git once had it, or if the
    rule says to run or read it. With `strict`, which is for CI's shallow clones, any path to a file counts.
    """
    reasons: dict[str, str] = {}
    references_by_path: dict[str, list[_PathReference]] = {}
    for rule_id, text in texts_by_id.items():
        for mention in mentions.find_mentions(text):
            if mention.kind != "file":
                reason = _explain_missing_task(checkout, mention)
                if reason:
                    reasons[rule_id] = reason
            elif _is_absent_from_checkout(checkout, mention.name):
                is_relied_on = mention.is_run_or_read or strict
                must_exist = is_relied_on and _has_folder_and_extension(mention.name)
                references = references_by_path.setdefault(mention.name.rstrip("/"), [])
                references.append(_PathReference(rule_id, must_exist=must_exist))

    if references_by_path:
        reasons |= _explain_missing_paths(checkout, references_by_path, timeout)
    return reasons


def _is_absent_from_checkout(checkout: Checkout, path: str) -> bool:
    """True if a path leads inside the checkout, and nothing exists there."""
    return checkout.relative_path(path) is not None and not os.path.lexists(os.path.join(checkout.root, path))


def _has_folder_and_extension(path: str) -> bool:
    """True for a path such as `docs/style.md`, which surely names a file, unlike `and/or` or `Node.js`."""
    _, slash, file_name = path.rpartition("/")
    return bool(slash) and "." in file_name[1:]


def _explain_missing_paths(
    checkout: Checkout, references_by_path: dict[str, list[_PathReference]], timeout: float
) -> dict[str, str]:
    """Ask git about paths that rules name but that don't exist. Return, by rule id, the reason for each stale rule.

    A path is not reported if git ignores it, or if it exists further down, as in a package of a monorepo.
    """
    committed_deletions = checkout.git("log", "-n2000", *_LIST_DELETED_FILES, "--format=", timeout=timeout) or ""
    uncommitted_deletions = checkout.git("diff", "HEAD", *_LIST_DELETED_FILES, "--no-ext-diff", timeout=timeout) or ""
    deleted_paths = _paths_and_parent_folders(committed_deletions + uncommitted_deletions)

    suspect_paths = []
    for path, references in references_by_path.items():
        if path in deleted_paths or any(reference.must_exist for reference in references):
            suspect_paths.append(path)
    if not suspect_paths:
        return {}

    tracked_files = checkout.git("ls-files", timeout=timeout) or ""
    present_paths = _paths_and_parent_folders(tracked_files) | _paths_from_each_folder(tracked_files)
    present_paths -= _paths_and_parent_folders(uncommitted_deletions)
    ignored = checkout.git("check-ignore", "--", *suspect_paths[:_MAX_PATHS_CHECKED_FOR_IGNORE], timeout=timeout) or ""

    reasons = {}
    for path in sorted(set(suspect_paths) - present_paths - set(ignored.splitlines())):
        for reference in references_by_path[path]:
            if path in deleted_paths:
                reasons[reference.rule_id] = f"{path} was removed from the repository"
            elif reference.must_exist:
                reasons[reference.rule_id] = f"{path} is not in the repository"
    return reasons


def _paths_and_parent_folders(git_listing: str) -> set[str]:
    """Return each path in git's output, and the folders above it: `a/b/c` gives `a`, `a/b` and `a/b/c`."""
    paths: set[str] = set()
    for path in git_listing.splitlines():
        segments = path.split("/")
        paths.update("/".join(segments[:end]) for end in range(1, len(segments) + 1))
    return paths


def _paths_from_each_folder(git_listing: str) -> set[str]:
    """Return each path in git's output as seen from every folder above it: `a/b/c` gives `b/c` and `c`."""
    paths: set[str] = set()
    for path in git_listing.splitlines():
        segments = path.split("/")
        paths.update("/".join(segments[start:]) for start in range(1, len(segments)))
    return paths


def _explain_missing_task(checkout: Checkout, mention: mentions.Mention) -> str | None:
    """Return a message if a mentioned package script or make target surely does not exist, and None otherwise."""
    try:
        if mention.kind == "script" and _lacks_package_script(checkout, mention.name):
            return f"package.json has no script `{mention.name}`"
        if mention.kind == "make" and _lacks_make_target(checkout, mention.name):
            return f"the Makefile has no target `{mention.name}`"
    except Unusable:
        pass  # A file that can't be read proves nothing.
    return None


def _lacks_package_script(checkout: Checkout, script_name: str) -> bool:
    """True if package.json has scripts, but not this one. False in a monorepo, where another package may have it."""
    manifest = files.parse_json_object(_read_checkout_file(checkout, "package.json"), "package.json")
    if "workspaces" in manifest or os.path.exists(os.path.join(checkout.root, "pnpm-workspace.yaml")):
        return False
    scripts = manifest.get("scripts")
    return isinstance(scripts, dict) and script_name not in scripts


def _lacks_make_target(checkout: Checkout, target: str) -> bool:
    """True if the checkout has a Makefile that surely does not define this target."""
    makefile = _read_makefile(checkout)
    if not makefile or re.search(_DYNAMIC_MAKE_TARGETS, makefile):
        return False

    # "target:", alone or among other targets, but not in a recipe, a comment, .PHONY or an assignment with :=.
    definition = rf"(?m)^(?![\t#.])(?:[^:=\n]* )?{re.escape(target)}(?: [^:=\n]*)?:(?!=)"
    return not re.search(definition, makefile.lstrip("\ufeff"))


def _read_makefile(checkout: Checkout) -> str:
    """Return the text of the first non-empty makefile at the checkout's root, or "" if there is none."""
    for name in _MAKEFILES:
        content = _read_checkout_file(checkout, name)
        if content:
            return content.decode(errors="replace")
    return ""


def _read_checkout_file(checkout: Checkout, name: str) -> bytes | None:
    """Return the bytes of a file in the checkout, or None if it is missing or links to somewhere outside."""
    if checkout.relative_path(name) is None:
        return None
    return files.read(os.path.join(checkout.root, name), _MAX_FILE_BYTES)
