"""Asks git about a repository's checked-in rules: which were removed, and which are on other branches."""

import json
import os
import re

from claude_memory.core import files, projects
from claude_memory.core.projects import Checkout
from claude_memory.text import sameness

_RULES_FILE = projects.RULES_FILE.replace(os.sep, "/")
# A `rule` field in a rules file. The group is its JSON string, with the quotes, and with only valid escapes.
_RULE_FIELD = r'"rule": *("(?:[^"\\\n]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")'
_RULE_FIELD_ON_DELETED_LINE = r"(?m)^-.*?" + _RULE_FIELD
_MAX_BRANCHES_SEARCHED = 200


def removed_wordings(repository: Checkout) -> set[str]:
    """Return the normalised texts of the rules that this branch's last 300 commits to the rules file removed."""
    plain_diff_options = "--no-ext-diff", "--no-textconv", "--no-color"
    patches = repository.git("log", "-n300", "-p", "-U0", "--format=", *plain_diff_options, "--", _RULES_FILE)
    return _find_wordings(_RULE_FIELD_ON_DELETED_LINE, patches or "")


def _read_rules_on_all_branches(repository: Checkout) -> str:
    """Return, as one text, the id and rule lines of the rules file in local branches, the stash and worktrees."""
    newest_first = "--sort=-committerdate", f"--count={_MAX_BRANCHES_SEARCHED}", "--format=%(objectname)"
    commit_ids = (repository.git("for-each-ref", *newest_first, "refs/heads", "refs/stash") or "").split()
    search_options = "-h", "--no-color", "-F", "-e", '"rule"', "-e", '"id"'
    texts = [repository.git("grep", *search_options, *commit_ids, "--", _RULES_FILE) or ""]

    worktree_list = repository.git("worktree", "list", "--porcelain") or ""
    for worktree_root in re.findall(r"(?m)^worktree (.*)", worktree_list):
        data = files.read(os.path.join(worktree_root, projects.RULES_FILE)) or b""
        texts.append(data.decode(errors="replace"))
    return "\n".join(texts)


def _find_wordings(regex: str, text: str) -> set[str]:
    """Return the normalised rule texts that a regex finds in `text`. Its one group must capture a JSON string."""
    rule_texts = [json.loads(json_string, strict=False) for json_string in re.findall(regex, text)]
    return set(map(sameness.duplicate_key, rule_texts))


def find_dropped_rule_ids(repository: Checkout, missing_texts_by_id: dict[str, str]) -> list[str]:
    """Return the ids of those rules, missing from this working tree, that the team has dropped.

    A rule was dropped if a commit removed it, or if no other branch, stash or worktree has it.
    """
    if not missing_texts_by_id:
        return []
    text_of_all_branches = _read_rules_on_all_branches(repository)
    wordings_on_branches = _find_wordings(_RULE_FIELD, text_of_all_branches)
    wordings_removed = removed_wordings(repository)

    dropped_ids = []
    for rule_id, text in missing_texts_by_id.items():
        wording = sameness.duplicate_key(text)
        # The id counts too, since a review may have reworded the rule on its branch.
        is_on_a_branch = wording in wordings_on_branches or json.dumps(rule_id) in text_of_all_branches
        if wording in wordings_removed or not is_on_a_branch:
            dropped_ids.append(rule_id)
    return dropped_ids
