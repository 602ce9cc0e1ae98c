"""Reads a repository's checked-in rules, from the working tree or from git. No store is needed."""

import os

from claude_memory.core import projects
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.core.projects import Checkout
from claude_memory.rules.rules_file import RulesFile

# The path of the rules file as git spells it.
RULES_PATH = projects.RULES_FILE.replace(os.sep, "/")
_DEFAULT_BASE_REFS = ("origin/HEAD", "origin/main", "main", "master", "HEAD")


def require_current_checkout() -> Checkout:
    """Return the git checkout that contains the working directory. Raise BadInput if there is none."""
    checkout = projects.find_checkout(os.getcwd())
    if not checkout:
        raise BadInput(f"{os.getcwd()} is not in a git repository. Run this inside the project.")
    return checkout


def refuse_if_rules_file_is_personal(project: Checkout) -> None:
    """Raise BadInput if the repository's rules file is the user's personal one."""
    if project.holds_personal_rules_file:
        raise BadInput(f"{project.rules_file} is your own rules file, so this repository can't have checked-in rules.")


def find_merge_base(project: Checkout, ref: str | None) -> str:
    """Return the commit at which the current branch left `ref`, or by default left the main branch.

    A pull request is compared with that commit. Return "" if the repository has no commits.
    """
    if ref:
        commit = project.resolve_commit(ref)
        if not commit:
            raise NotFound(f"git knows no commit {ref!r}. Fetch it first; in CI, check out with fetch-depth: 0.")
        return _merge_base_with_head(project, commit)

    for default_ref in _DEFAULT_BASE_REFS:
        commit = project.resolve_commit(default_ref)
        if commit:
            return _merge_base_with_head(project, commit)
    return ""


def _merge_base_with_head(project: Checkout, commit: str) -> str:
    """Return the common ancestor of `commit` and HEAD, or `commit` itself if git finds none."""
    return (project.git("merge-base", commit, "HEAD") or commit).strip()


def read_file_at(project: Checkout, revision: str, path: str) -> bytes | None:
    """Return a file's bytes at a git commit or a merge stage such as ":2", or None if the file is not there."""
    if not revision:
        return None
    text = project.git("cat-file", "blob", f"{revision}:{path}")
    if text is None:
        return None
    return text.encode(errors="surrogateescape")


def load_working_tree_rules(project: Checkout) -> RulesFile:
    """Return the checked-in rules in the working tree. They are empty if that file is the user's own rules file."""
    if project.holds_personal_rules_file:
        return RulesFile(project.rules_file, None, project.root)
    return RulesFile.load(project.rules_file, project.root)


def load_rules_at(project: Checkout, revision: str) -> RulesFile:
    """Return the checked-in rules at a git revision. They are empty if that file is the user's own rules file."""
    data = None
    if not project.holds_personal_rules_file:
        data = read_file_at(project, revision, RULES_PATH)
    return RulesFile(f"{revision[:12]}:{RULES_PATH}", data, project.root)


def list_paths(project: Checkout, *git_arguments: str) -> list[str]:
    """Run a git command that lists paths, and return the paths."""
    output = project.git(*git_arguments, "-z") or ""
    return [path for path in output.split("\0") if path]
