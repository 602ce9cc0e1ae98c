"""What git knows of a repository's checked-in rules, beyond the file in this working tree."""

import json
import os
import re

from claude_memory.core import files, projects
from claude_memory.core.projects import Checkout
from claude_memory.text import sameness

_RULES_FILE = projects.RULES_FILE.replace(os.sep, "/")
_TEXT = r'("(?:[^"\\\n]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")'
_BRANCHES = 200


def removed_wordings(repository: Checkout | None) -> set[str]:
    """The wordings that this branch's history took out of the file, whoever had put them in."""
    plain = "--no-ext-diff", "--no-textconv", "--no-color"
    log = repository and repository.git("log", "-n300", "-p", "-U0", "--format=", *plain, "--", _RULES_FILE)
    return _wordings(r"(?m)^-.*?", log or "")


def _pending_text(repository: Checkout) -> str:
    """The ids and wordings that a local branch, a stash or a working tree holds, as lines of the rules file."""
    newest = "--sort=-committerdate", f"--count={_BRANCHES}", "--format=%(objectname)"
    tips = (repository.git("for-each-ref", *newest, "refs/heads", "refs/stash") or "").split()
    keys = "-F", "-e", '"rule"', "-e", '"id"'
    texts = [repository.git("grep", "-h", "--no-color", *keys, *tips, "--", _RULES_FILE) or ""]
    for root in re.findall(r"(?m)^worktree (.*)", repository.git("worktree", "list", "--porcelain") or ""):
        texts.append((files.read(os.path.join(root, projects.RULES_FILE)) or b"").decode(errors="replace"))
    return "\n".join(texts)


def _wordings(opening: str, text: str) -> set[str]:
    return {sameness.key(json.loads(one, strict=False)) for one in re.findall(rf'{opening}"rule": *{_TEXT}', text)}


def dropped(repository: Checkout, texts: dict[str, str]) -> list[str]:
    """Of rules that this working tree lacks, by id, those that are not merely waiting on another branch."""
    if not texts:
        return []
    elsewhere, removed = _pending_text(repository), removed_wordings(repository)
    pending = _wordings("", elsewhere)
    found = []
    for identifier, text in texts.items():
        wording = sameness.key(text)
        # A review may have reworded it on its branch.
        is_elsewhere = wording in pending or json.dumps(identifier) in elsewhere
        if wording in removed or not is_elsewhere:
            found.append(identifier)
    return found
