"""Merges an entry or a report that was changed on both sides."""

import difflib
import re

from claude_memory.store.tombstones import PURGED

_STATE = re.compile(r"<!-- captured (\d+) ")
_MARK = re.compile(r"<!-- \w+ \S+ \w+ -->\s*$")


def united(ours: str, theirs: str) -> str:
    """Every line of either, in order. A captured line is kept once, and so is the furthest `captured` comment."""
    here, there = ours.split("\n"), theirs.split("\n")
    matcher = difflib.SequenceMatcher(None, list(map(_key, there)), list(map(_key, here)), autojunk=False)
    known = set(map(_key, there))
    lines: list[str] = []
    for verb, start, end, our_start, our_end in matcher.get_opcodes():
        if verb == "equal":
            lines += map(_better, there[start:end], here[our_start:our_end])
        else:
            added = (line for line in here[our_start:our_end] if line == _key(line) or _key(line) not in known)
            lines += [*there[start:end], *added]
    return "\n".join(lines)


def _key(line: str) -> str:
    mark = _MARK.search(line)
    return "captured" if _STATE.match(line) else mark[0] if mark else line


def _better(theirs: str, ours: str) -> str:
    def merit(line: str) -> tuple[int, int]:
        state = _STATE.match(line)
        return int(state[1]) if state else 0, line.count(PURGED)

    return max(ours, theirs, key=merit)
