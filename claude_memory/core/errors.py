"""The errors that users see. Each message names the cause and the fix."""

# Ends the message when an agent tries something that needs the user's consent.
ASK_USER_HINT = "Nothing was saved. Ask the user; if they agree, add --yes."


class Refusal(Exception):
    """The base of all expected errors. The message is shown without a traceback."""

    exit_code = 3


class NotFound(Refusal):
    """The pattern, entry or other thing that was named does not exist."""

    exit_code = 1


class BadInput(Refusal):
    """An argument is invalid, or asks for something that is not allowed."""

    exit_code = 2


class Unusable(Refusal):
    """The store or a target file can't be used."""


class Busy(Unusable):
    """Another process holds the lock."""


def missing_extra_error(extra: str) -> BadInput:
    """Return an error that tells the user to install one of this package's optional extras."""
    return BadInput(f"This needs the `{extra}` extra: in a clone of claude-memory, run pip install '.[{extra}]'")
