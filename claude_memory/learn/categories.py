"""The category of a lesson that was saved without one."""

from claude_memory.text import terms

_WORDS = {
    "git": "git commit push branch merge rebase squash pr",
    "testing": "test pytest jest vitest mock coverage fixture",
    "code-style": "indent tabs naming comment docstring format lint semicolon quotes import",
    "ui": "css button layout accessibility tailwind",
    "automation": "ci cron pipeline",
}


def of(text: str) -> str:
    own = set(terms.of_query(text))
    return next((name for name, words in _WORDS.items() if own & set(terms.of_query(words))), "preferences")
