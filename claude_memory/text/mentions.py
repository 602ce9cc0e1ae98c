"""The files, scripts and make targets that a rule relies on."""

import re

from claude_memory.text import english

_PATH = (
    r"(?<![\w/.~$<{@:*\[-])(?:\./)?((?:[\w.-]+/)*[\w.-]*\w\.[A-Za-z]\w{0,7}|(?:[\w.-]+/)+[\w-]*)(?![\w/*{<\[(]|[.-]\w)"
)
_TASK = r"(?:`|\b[Rr]un |\b[Uu]se |\bwith |\bvia )(make|(?:npm|pnpm|yarn|bun) run) ([a-z][\w:-]*)(?![\w=<])"
_NOT_RELIED_ON = (
    rf"(?i){english.DENIAL}|\b(?:e\.g|such as|like|example|create|generate|add|save|write"
    r"|name[ds]?|place|put|if|ignore|exclude|delete|remove|output)\b"
)
_CONSULTED = r"(?i)\b(?:run|see|read|follow|source|execute|call|bash|sh|python3?|node) `?$"


def find(text: str) -> list[tuple[str, str, bool]]:
    """Each mention's kind (file, make or script), its name, and whether the rule says to run or read it."""
    if "/" not in text and "make " not in text and " run " not in text and not re.search(r"\w\.\w", text):
        return []
    found = []
    for match in re.finditer(f"{_TASK}|{_PATH}", text):
        clause = re.split(r"[;:] |\. (?=[A-Z])", text[: match.start()])[-1]
        if re.search(_NOT_RELIED_ON, clause) or re.match(r"\W*if\b", text[match.end() :]) or "node_modules" in match[0]:
            continue
        if match[1]:
            found.append(("make" if match[1] == "make" else "script", match[2], True))
        elif ".." not in match[3] and not re.match(r"[\w.-]+\.(?:com|org|io|dev|net)/|path/to/", match[3]):
            found.append(("file", match[3], bool(re.search(_CONSULTED, clause)) or match[0].startswith("./")))
    return found
