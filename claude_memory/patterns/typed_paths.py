"""Turns paths as people type them into globs from the repository's root. One that can't match is refused or named."""

import os
import re
from typing import Any

from claude_memory.core import projects
from claude_memory.core.errors import BadInput
from claude_memory.store.store import Store
from claude_memory.text import globs

_WHOLE_PROJECT = "**"
_FROM_THE_ROOT = (
    "Paths start at the repository's root. For any folder of a name, write '**/NAME/**'. Nothing was saved."
)
_FILES_SEARCHED = 20_000  # past that, a glob is taken to match something


def resolved(store: Store, typed: list[str]) -> list[str]:
    """For a rule or a mute, where no paths mean the whole project."""
    paths = _all_resolved(store, typed)
    return globs.excluding(paths) if _WHOLE_PROJECT in paths else paths


def in_guard(store: Store, guard: dict[str, Any]) -> dict[str, Any]:
    """The guard with its paths resolved, and with its examples if they are paths typed in the same folder."""
    typed = guard.get("paths")
    typed = [typed] if isinstance(typed, str) else typed
    if not isinstance(typed, list) or not all(isinstance(path, str) for path in typed):
        return guard  # Validating it names the fault.
    paths = _all_resolved(store, typed)
    result = guard | {"paths": paths}
    if paths != typed and not guard.keys() & {"content", "lacks"}:
        for name in ("stops", "allows"):
            if name in guard:
                examples = [guard[name]] if isinstance(guard[name], str) else guard[name]
                result[name] = [_example(store, str(example), paths) for example in examples]
    return result


def _example(store: Store, example: str, paths: list[str]) -> str:
    if " " in example or globs.matches(globs.including(paths), example):
        return example
    return projects.relative(os.path.join(store.folder, os.path.expanduser(example)), _root(store)) or example


def _all_resolved(store: Store, typed: list[str]) -> list[str]:
    paths = []
    for path in map(str.strip, typed):
        sign, glob = ("!", path[1:]) if path.startswith("!") else ("", path)
        paths.append(sign + _resolved(store, glob) if glob else path)
    if f"!{_WHOLE_PROJECT}" in paths or not globs.may_overlap(paths, []):
        raise BadInput(f"The paths {', '.join(typed)} exclude all that they include. Nothing was saved.")
    return list(dict.fromkeys(paths))


def _root(store: Store) -> str:
    return os.path.realpath(store.root)


def _resolved(store: Store, typed: str) -> str:
    try:
        globs.check(typed)
    except ValueError as error:
        raise BadInput(f"The path {typed} {error}. Nothing was saved.") from None
    root, folder = _root(store), os.path.realpath(store.folder)
    _refuse_a_list(typed, root, folder)
    glob = _from_root(store, typed, root, folder)
    if glob != _WHOLE_PROJECT and store.project_key and not _matches_something(root, glob):
        _remark(store, f"The path {glob} matches nothing in {root} yet. Paths start there.")
    return glob


def _remark(store: Store, text: str) -> None:
    if text not in store.remarks:
        store.remarks.append(text)


def _refuse_a_list(typed: str, root: str, folder: str) -> None:
    # A folder that exists may have a comma or a space in its name.
    literal = globs.before_wildcards(typed)
    exists = any(os.path.lexists(os.path.join(start, os.path.expanduser(literal))) for start in (root, folder))
    rest = re.sub(r"\{[^}]*\}", "", typed[len(literal) :] if exists else typed)
    words = rest.split()
    is_spaced_list = len(words) > 1 and all(_looks_like_a_path(word, root, folder) for word in words)
    if re.search(r"[,;\n]", rest) or is_spaced_list:
        raise BadInput(f"{typed!r} reads as a list. Give each path by itself. Nothing was saved.")


def _looks_like_a_path(word: str, root: str, folder: str) -> bool:
    if word.endswith("/") or "*" in word:
        return True
    return any(os.path.lexists(os.path.join(start, word)) for start in (root, folder))


def _from_root(store: Store, typed: str, root: str, folder: str) -> str:
    if whole := _whole_path(typed, root, folder):
        if not store.project_key:
            raise BadInput(f"The path {typed} is in no project, so it could never match. {_FROM_THE_ROOT}")
        return _inside(typed, whole, root)
    if folder != root and not os.path.isabs(typed) and _is_meant_from_here(store, typed, root, folder):
        return _inside(typed, os.path.join(folder, typed), root)
    return _escaped(typed) if os.path.lexists(os.path.join(root, typed.lstrip("/"))) else typed


def _whole_path(typed: str, root: str, folder: str) -> str:
    """What it names on this machine, if it can only be meant so."""
    steps = typed.replace("\\", "/").split("/")
    if typed.startswith("~") and os.path.expanduser(typed) != typed:
        return os.path.expanduser(typed)
    if os.path.isabs(typed):
        real, home = os.path.realpath(typed), os.path.realpath(os.path.expanduser("~"))
        # Any other is anchored at the root, as in .gitignore.
        return typed if projects.is_within(real, root) or projects.is_within(real, home) else ""
    if ".." in steps or set(steps) <= {".", ""}:
        return os.path.join(folder, typed)
    return ""


def _is_meant_from_here(store: Store, typed: str, root: str, folder: str) -> bool:
    """For a relative path that was typed in a subfolder."""
    is_lone_name = globs.is_lone_name(typed)
    if is_lone_name and not os.path.isdir(os.path.join(folder, typed)):
        return False  # Such as *.js or .env, which match at any depth.
    here, at_root = (_steps_that_exist(start, typed) for start in (folder, root))
    if here != at_root:
        return here > at_root
    if typed.startswith("./"):
        return True
    if here:
        meaning = "means every folder of that name" if is_lone_name else "starts at the repository's root"
        _remark(store, f"The path {typed} {meaning}. For just the one in this folder, type ./{typed}")
    return False


def _steps_that_exist(start: str, glob: str) -> int:
    steps = [step for step in globs.before_wildcards(glob).split("/") if step not in ("", ".")]
    return sum(os.path.lexists(os.path.join(start, *steps[: number + 1])) for number in range(len(steps)))


def _inside(typed: str, path: str, root: str) -> str:
    """A whole path, which may end in wildcards, as a glob from the root."""
    literal = globs.before_wildcards(path)
    wildcards = path[len(literal) :]
    real = os.path.abspath(literal)
    if not projects.is_within(real, root):
        real = os.path.realpath(real)
    if not projects.is_within(real, root):
        raise BadInput(f"The path {typed} lies outside {root}, so it could never match. {_FROM_THE_ROOT}")
    if real == root:
        return _WHOLE_PROJECT if wildcards in ("", "**") else _anchored(wildcards)
    name = os.path.relpath(real, root).replace(os.sep, "/")
    if os.path.lexists(real):
        name = _escaped(name)
    if wildcards or os.path.isdir(real) or typed.endswith("/"):
        name += "/"
    return _anchored(name + wildcards)


def _anchored(glob: str) -> str:
    return f"./{glob}" if globs.is_lone_name(glob) else glob


def _escaped(name: str) -> str:
    """For a file that exists, such as app/[id]/, whose brackets are no wildcard."""
    return name.replace("[", "[[]")


def _matches_something(root: str, glob: str) -> bool:
    literal = globs.before_wildcards(glob).replace("[[]", "[").lstrip("/")
    start = root if globs.is_lone_name(glob) or "{" in literal else os.path.join(root, literal)
    if not re.search(r"[*?{]", glob) and os.path.lexists(os.path.join(root, literal)):
        return True
    searched = 0
    for parent, folders, names in os.walk(start):
        folders[:] = [name for name in folders if name != ".git"]
        prefix = os.path.join(os.path.relpath(parent, root), "").replace(os.sep, "/").removeprefix("./")
        candidates = [*names, *folders, *(f"{name}/-" for name in folders)]
        if any(globs.matches([glob], prefix + name) for name in candidates):
            return True
        searched += len(candidates)
        if searched > _FILES_SEARCHED:
            return True
    return glob.endswith("/**") and os.path.isdir(start) and start != root
