"""Errors that users see. Each message names the cause and the fix."""

ASK_THEM = "Nothing was saved. Ask the user; if they agree, add --yes."


class Refusal(Exception):
    exit_code = 3


class NotFound(Refusal):
    exit_code = 1


class BadInput(Refusal):
    exit_code = 2


class Unusable(Refusal):
    """The store or a target file can't be used."""


class Busy(Unusable):
    """Another process holds the lock."""


def missing_extra(extra: str) -> BadInput:
    return BadInput(f"This needs the `{extra}` extra: in a clone of claude-memory, run pip install '.[{extra}]'")
