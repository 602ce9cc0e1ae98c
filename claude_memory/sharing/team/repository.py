"""A repository's checked-in rules, now and at other commits. No store is needed."""

import os

from claude_memory.core import projects
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.core.projects import Checkout
from claude_memory.rules.rules_file import RulesFile

RULES_PATH = projects.RULES_FILE.replace(os.sep, "/")


def here() -> Checkout:
    if found := projects.find(os.getcwd()):
        return found
    raise BadInput(f"{os.getcwd()} is not in a git repository. Run this inside the project.")


def refuse_own_rules(project: Checkout) -> None:
    if project.holds_the_store:
        raise BadInput(f"{project.rules_file} is your own rules file, so this repository can't have checked-in rules.")


def fork_point(project: Checkout, ref: str | None) -> str:
    """Where this branch left `ref`, which is what a pull request is compared with."""
    for name in [ref] if ref else ["origin/HEAD", "origin/main", "main", "master", "HEAD"]:
        if commit := project.commit(name):
            return (project.git("merge-base", commit, "HEAD") or commit).strip()
    if ref:
        raise NotFound(f"git knows no commit {ref!r}. Fetch it first; in CI, check out with fetch-depth: 0.")
    return ""


def blob(project: Checkout, revision: str, path: str) -> bytes | None:
    """A file's bytes at `revision`, or None. That is a commit, or a stage such as ":2"."""
    text = project.git("cat-file", "blob", f"{revision}:{path}") if revision else None
    return None if text is None else text.encode(errors="surrogateescape")


def rules_now(project: Checkout) -> RulesFile:
    """The working tree's rules. Empty if the file is the user's own, which is never a team's."""
    if project.holds_the_store:
        return RulesFile(project.rules_file, None, project.root)
    return RulesFile.load(project.rules_file, project.root)


def rules_at(project: Checkout, revision: str) -> RulesFile:
    data = None if project.holds_the_store else blob(project, revision, RULES_PATH)
    return RulesFile(f"{revision[:12]}:{RULES_PATH}", data, project.root)


def paths_from(project: Checkout, *arguments: str) -> list[str]:
    """The paths that a git command lists."""
    return [path for path in (project.git(*arguments, "-z") or "").split("\0") if path]
