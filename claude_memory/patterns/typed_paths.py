"""Turns paths as people type them into globs from the repository's root.

A path that could never match is refused, and one that matches nothing yet gets a remark.
Throughout, `root` is the project's root and `cwd` is the folder in which the path was typed.
"""

import os
import re

from claude_memory.core import guard_fields, projects
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import Fields
from claude_memory.store.store import Store
from claude_memory.text import globs

_WHOLE_PROJECT = "**"
_PATHS_START_AT_ROOT_HINT = (
    "Paths start at the repository's root. For any folder of a name, write '**/NAME/**'. Nothing was saved."
)
_MAX_FILES_SEARCHED = 20_000  # past that, a glob is assumed to match something


def resolve_rule_paths(store: Store, typed_paths: list[str]) -> list[str]:
    """Convert the paths typed for a rule or a mute to globs from the root. The whole project needs no glob."""
    paths = _resolve_paths(store, typed_paths)
    if _WHOLE_PROJECT in paths:
        return globs.negated_globs(paths)
    return paths


def resolve_guard_paths(store: Store, guard: Fields) -> Fields:
    """Return a guard with its typed paths, and any examples that are paths, made relative to the repository's root."""
    if isinstance(guard.get("requires"), list):
        guard = guard | {"requires": [_resolve_required_edit(store, entry) for entry in guard["requires"]]}

    typed_paths = guard.get("paths")
    if isinstance(typed_paths, str):
        typed_paths = [typed_paths]
    if not isinstance(typed_paths, list) or not all(isinstance(path, str) for path in typed_paths):
        return guard  # Validation reports a wrong type later.

    paths = _resolve_paths(store, typed_paths)
    resolved_guard = guard | {"paths": paths}
    examples_are_text = "content" in guard or "lacks" in guard
    if paths == typed_paths or examples_are_text:
        return resolved_guard

    for field in ("stops", "allows"):
        if field in guard:
            examples = guard[field]
            if isinstance(examples, str):
                examples = [examples]
            resolved_guard[field] = [_resolve_example_path(store, str(example), paths) for example in examples]
    return resolved_guard


def _resolve_required_edit(store: Store, requirement: object) -> object:
    """Return an entry of `requires` with its glob made relative to the root, if it is `Edit GLOB`."""
    if not isinstance(requirement, str):
        return requirement  # Validation reports a wrong type later.
    for glob in guard_fields.requirements_of({"requires": requirement}).edit_globs:
        if glob and not glob.startswith("!"):
            return f"{requirement.split()[0]} {_resolve_path(store, glob)}"
    return requirement


def _resolve_example_path(store: Store, example: str, guard_paths: list[str]) -> str:
    """Make a guard's example path relative to the root, unless it has a space or already matches the guard's paths."""
    if " " in example or globs.matches_path(globs.positive_globs(guard_paths), example):
        return example
    absolute_path = os.path.join(store.folder, os.path.expanduser(example))
    return projects.relative_to_root(absolute_path, os.path.realpath(store.root)) or example


def _resolve_paths(store: Store, typed_paths: list[str]) -> list[str]:
    """Convert typed paths to distinct globs from the root, keeping each leading !. Raise if they exclude everything."""
    paths = []
    for typed_path in map(str.strip, typed_paths):
        if typed_path in ("", "!"):
            paths.append(typed_path)
        elif typed_path.startswith("!"):
            paths.append("!" + _resolve_path(store, typed_path[1:]))
        else:
            paths.append(_resolve_path(store, typed_path))

    if f"!{_WHOLE_PROJECT}" in paths or not globs.may_overlap(paths, []):
        raise BadInput(f"The paths {', '.join(typed_paths)} exclude all that they include. Nothing was saved.")
    return list(dict.fromkeys(paths))


def _resolve_path(store: Store, typed_path: str) -> str:
    """Validate one typed path and convert it to a glob from the root. Add a remark if it matches no file yet."""
    try:
        globs.validate_glob(typed_path)
    except ValueError as error:
        raise BadInput(f"The path {typed_path} {error}. Nothing was saved.") from None
    root = os.path.realpath(store.root)
    cwd = os.path.realpath(store.folder)
    _refuse_several_paths_in_one(typed_path, root, cwd)

    glob = _to_glob_from_root(store, typed_path, root, cwd)
    if glob != _WHOLE_PROJECT and store.project_key and not _matches_any_file(root, glob):
        _add_remark_once(store, f"The path {glob} matches nothing in {root} yet. Paths are relative to that folder.")
    return glob


def _add_remark_once(store: Store, remark: str) -> None:
    if remark not in store.remarks:
        store.remarks.append(remark)


def _refuse_several_paths_in_one(typed_path: str, root: str, cwd: str) -> None:
    """Raise BadInput if one argument looks like a list of paths, separated by commas, semicolons, lines or spaces."""
    # A folder that exists may have a comma or a space in its name, and braces hold commas. Neither part is checked.
    literal_prefix = globs.prefix_before_wildcards(typed_path)
    text_to_check = typed_path
    if _exists_in_root_or_cwd(os.path.expanduser(literal_prefix), root, cwd):
        text_to_check = typed_path[len(literal_prefix) :]
    text_to_check = re.sub(r"\{[^}]*\}", "", text_to_check)

    words = text_to_check.split()
    is_spaced_list = len(words) > 1 and all(_looks_like_a_path(word, root, cwd) for word in words)
    if is_spaced_list or re.search(r"[,;\n]", text_to_check):
        raise BadInput(f"{typed_path!r} reads as a list. Give each path by itself. Nothing was saved.")


def _looks_like_a_path(word: str, root: str, cwd: str) -> bool:
    return word.endswith("/") or "*" in word or _exists_in_root_or_cwd(word, root, cwd)


def _exists_in_root_or_cwd(path: str, root: str, cwd: str) -> bool:
    return os.path.lexists(os.path.join(root, path)) or os.path.lexists(os.path.join(cwd, path))


def _to_glob_from_root(store: Store, typed_path: str, root: str, cwd: str) -> str:
    """Return a typed path as a glob from the root, whether it was meant as absolute, from `cwd` or from the root."""
    absolute_path = _as_absolute_path(typed_path, root, cwd)
    if absolute_path:
        if not store.project_key:
            raise BadInput(
                f"The path {typed_path} is in no project, so it could never match. {_PATHS_START_AT_ROOT_HINT}"
            )
        return _absolute_path_to_glob(typed_path, absolute_path, root)

    if cwd != root and not os.path.isabs(typed_path) and _is_meant_from_cwd(store, typed_path, root, cwd):
        return _absolute_path_to_glob(typed_path, os.path.join(cwd, typed_path), root)

    if os.path.lexists(os.path.join(root, typed_path.lstrip("/"))):
        return _escape_brackets(typed_path)
    return typed_path


def _as_absolute_path(typed_path: str, root: str, cwd: str) -> str:
    """Return the absolute path that a typed path must mean, as with ~/x, ../x or ".". "" if it may be from the root."""
    if typed_path.startswith("~") and os.path.expanduser(typed_path) != typed_path:
        return os.path.expanduser(typed_path)

    if os.path.isabs(typed_path):
        real_path = os.path.realpath(typed_path)
        home = os.path.realpath(os.path.expanduser("~"))
        if projects.is_within(real_path, root) or projects.is_within(real_path, home):
            return typed_path
        return ""  # Any other leading slash means the repository's root, as in .gitignore.

    parts = typed_path.replace("\\", "/").split("/")
    if ".." in parts or set(parts) <= {".", ""}:
        return os.path.join(cwd, typed_path)
    return ""


def _is_meant_from_cwd(store: Store, typed_path: str, root: str, cwd: str) -> bool:
    """True if a relative path, typed in a subfolder, starts from that subfolder and not from the repository's root.

    The reading under which more of the path exists wins. On a tie it needs a leading "./", and a remark says so.
    """
    is_lone_name = globs.is_lone_name(typed_path)
    if is_lone_name and not os.path.isdir(os.path.join(cwd, typed_path)):
        return False  # Such as *.js or .env, which match at any depth.

    depth_from_cwd = _count_existing_parts(cwd, typed_path)
    depth_from_root = _count_existing_parts(root, typed_path)
    if depth_from_cwd != depth_from_root:
        return depth_from_cwd > depth_from_root
    if typed_path.startswith("./"):
        return True

    if depth_from_cwd:
        if is_lone_name:
            meaning = "means every folder of that name"
        else:
            meaning = "starts at the repository's root"
        _add_remark_once(
            store, f"The path {typed_path} {meaning}. For just the one in this folder, type ./{typed_path}"
        )
    return False


def _count_existing_parts(start_folder: str, glob: str) -> int:
    """Return how many leading parts of a glob, before any wildcard, exist on disk under `start_folder`."""
    parts = [part for part in globs.prefix_before_wildcards(glob).split("/") if part not in ("", ".")]
    prefixes = [os.path.join(start_folder, *parts[:length]) for length in range(1, len(parts) + 1)]
    return sum(map(os.path.lexists, prefixes))


def _absolute_path_to_glob(typed_path: str, absolute_path: str, root: str) -> str:
    """Convert an absolute path, which may end in wildcards, to a glob from the root. Raise if it lies outside."""
    literal_prefix = globs.prefix_before_wildcards(absolute_path)
    wildcards = absolute_path[len(literal_prefix) :]
    location = os.path.abspath(literal_prefix)
    if not projects.is_within(location, root):
        location = os.path.realpath(location)
    if not projects.is_within(location, root):
        raise BadInput(
            f"The path {typed_path} lies outside {root}, so it could never match. {_PATHS_START_AT_ROOT_HINT}"
        )

    if location == root:
        if wildcards in ("", "**"):
            return _WHOLE_PROJECT
        return _anchor_at_root(wildcards)

    relative_path = os.path.relpath(location, root).replace(os.sep, "/")
    if os.path.lexists(location):
        relative_path = _escape_brackets(relative_path)
    if wildcards or os.path.isdir(location) or typed_path.endswith("/"):
        relative_path += "/"
    return _anchor_at_root(relative_path + wildcards)


def _anchor_at_root(glob: str) -> str:
    """Put "./" before a glob that has no inner slash, which would otherwise match at any depth."""
    if globs.is_lone_name(glob):
        return f"./{glob}"
    return glob


def _escape_brackets(path: str) -> str:
    """Escape the brackets in a real path, such as app/[id]/, so that a glob takes them literally."""
    return path.replace("[", "[[]")


def _matches_any_file(root: str, glob: str) -> bool:
    """True if a glob matches a file or folder under `root`, or there are too many files to tell."""
    literal_prefix = globs.prefix_before_wildcards(glob).replace("[[]", "[").lstrip("/")
    has_wildcards = re.search(r"[*?{]", glob)
    if not has_wildcards and os.path.lexists(os.path.join(root, literal_prefix)):
        return True

    if globs.is_lone_name(glob) or "{" in literal_prefix:
        start_folder = root
    else:
        start_folder = os.path.join(root, literal_prefix)

    names_searched = 0
    for parent, folders, file_names in os.walk(start_folder):
        folders[:] = [folder for folder in folders if folder != ".git"]
        relative_folder = os.path.join(os.path.relpath(parent, root), "")
        prefix = relative_folder.replace(os.sep, "/").removeprefix("./")
        # A made-up file in each folder lets a glob for a folder's contents match an empty folder.
        names = [*file_names, *folders, *(f"{folder}/-" for folder in folders)]
        if any(globs.matches_path([glob], prefix + name) for name in names):
            return True
        names_searched += len(names)
        if names_searched > _MAX_FILES_SEARCHED:
            return True
    return glob.endswith("/**") and os.path.isdir(start_folder) and start_folder != root
