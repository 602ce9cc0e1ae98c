"""The files that hold patterns or rules."""

from typing import NamedTuple

PATTERNS, RULES = "patterns", "rules"


class Source(NamedTuple):
    name: str  # PATTERNS, RULES, or the path of a checked-in file
    path: str
    root: str | None = None  # the repository, if it is checked in
