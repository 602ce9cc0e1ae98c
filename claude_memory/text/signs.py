"""A quick look at a prompt, which spares nearly every turn the cost of reading it properly."""

import re

LONGEST_PROMPT = 1_000  # a longer one is likely to hold pasted text
_FUTURE = ("now on", "going forward", "here on", "future", "remember", "从现在", "今后", "以后", "记住")
_WITHDRAWING = (
    "scratch", "strike", "forget", "ignore", "disregard", "cancel", "mind", "nvm", " back", "kidding", "jk", "wrong",
)  # fmt: skip
_OPENING_CHARACTERS = 50
# In "it always fails" and "that never worked", the word describes.
_ORDERING = r"(?<!\bit )(?<!\bi )(?<!\bthat )(?<!\bthis )(?<!\bis )(?<!\bare )(?<!\bwas )\b(?:always|n?ever)\b"


def may_instruct(prompt: str) -> bool:
    lower = prompt.lower() if len(prompt) <= LONGEST_PROMPT else ""
    has_adverb = ("always" in lower or "ever" in lower) and re.search(_ORDERING, lower)
    return bool(has_adverb) or any(sign in lower for sign in _FUTURE)


def may_withdraw(prompt: str) -> bool:
    opening = prompt[:_OPENING_CHARACTERS].lower()
    return any(sign in opening for sign in _WITHDRAWING)
