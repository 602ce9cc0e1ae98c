"""Finds the files, package scripts and make targets that a rule's text relies on."""

from __future__ import annotations

import re

from claude_memory.light_typing import Literal, NamedTuple
from claude_memory.text import english

_PATH = (
    r"(?<![\w/.~$<{@:*\[-])(?:\./)?"  # not the end of a URL, an absolute path, a variable or a glob
    r"(?P<path>(?:[\w.-]+/)*[\w.-]*\w\.[A-Za-z]\w{0,7}"  # a file with an extension: docs/style.md
    r"|(?:[\w.-]+/)+[\w-]*)"  # or anything with a slash: scripts/release
    r"(?![\w/*{<\[(]|[.-]\w)"  # not the start of a glob, a placeholder or a call
)
# "Run make lint" or "`npm run build`".
_TASK = (
    r"(?:`|\b[Rr]un |\b[Uu]se |\bwith |\bvia )"
    r"(?P<runner>make|(?:npm|pnpm|yarn|bun) run) (?P<task>[a-z][\w:-]*)(?![\w=<])"
)
# Words after which a name is banned, is an example, or is yet to be created.
_NEED_NOT_EXIST = (
    rf"(?i){english.DENIAL}|\b(?:e\.g|such as|like|example|create|generate|add|save|write"
    r"|name[ds]?|place|put|if|ignore|exclude|delete|remove|output)\b"
)
_ENDS_WITH_RUN_OR_READ = r"(?i)\b(?:run|see|read|follow|source|execute|call|bash|sh|python3?|node) `?$"
_URL_OR_PLACEHOLDER = r"[\w.-]+\.(?:com|org|io|dev|net)/|path/to/"


class Mention(NamedTuple):
    kind: Literal["file", "make", "script"]
    name: str
    is_run_or_read: bool  # whether the rule says to run it or read it


def find_mentions(rule_text: str) -> list[Mention]:
    """Return the files, make targets and package.json scripts that a rule names and expects to exist."""
    may_name_a_task = "make " in rule_text or " run " in rule_text
    if "/" not in rule_text and not may_name_a_task and not re.search(r"\w\.\w", rule_text):
        return []

    mentions = []
    for match in re.finditer(f"{_TASK}|{_PATH}", rule_text):
        clause_before = re.split(r"[;:] |\. (?=[A-Z])", rule_text[: match.start()])[-1]
        if re.search(_NEED_NOT_EXIST, clause_before):
            continue
        is_conditional = re.match(r"\W*if\b", rule_text[match.end() :])  # "Read NOTES.md if there is one"
        if is_conditional or "node_modules" in match[0]:
            continue

        if match["runner"] == "make":
            mentions.append(Mention("make", match["task"], is_run_or_read=True))
        elif match["runner"]:
            mentions.append(Mention("script", match["task"], is_run_or_read=True))
        elif ".." not in match["path"] and not re.match(_URL_OR_PLACEHOLDER, match["path"]):
            is_run_or_read = bool(re.search(_ENDS_WITH_RUN_OR_READ, clause_before)) or match[0].startswith("./")
            mentions.append(Mention("file", match["path"], is_run_or_read))
    return mentions
