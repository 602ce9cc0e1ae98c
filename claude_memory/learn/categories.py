"""Guesses the category of a lesson that was saved without one."""

from claude_memory.text import terms

_KEYWORDS_BY_CATEGORY = {
    "git": "git commit push branch merge rebase squash pr",
    "testing": "test pytest jest vitest mock coverage fixture",
    "code-style": "indent tabs naming comment docstring format lint semicolon quotes import",
    "ui": "css button layout accessibility tailwind",
    "automation": "ci cron pipeline",
}


def guess_category(text: str) -> str:
    """Return the first category that has a keyword in the text, or "preferences" if none has."""
    text_terms = set(terms.meaningful_terms(text))
    for category, keywords in _KEYWORDS_BY_CATEGORY.items():
        if not text_terms.isdisjoint(terms.meaningful_terms(keywords)):
            return category
    return "preferences"
