"""What of a prompt a person typed, in any client."""

import re

_MACHINE_WRITTEN = (
    "<task-notification", "<command-", "<local-command", "<bash-", "<teammate-message", "<user-prompt-submit-hook",
    "[Request interrupted", "Implement the following plan", "This session is being continued", "Caveat: The messages",
    "Stop hook feedback", "Base directory for this skill", "The user wants to clarify", "Operation stopped by hook",
    '{"task_id"', "Tool loaded.",
)  # fmt: skip
_NOT_TYPED = (
    "system-reminder",
    "pasted_content",
    "claude-memory",
    "hook_context",
    "session_context",
    "task-notification",
    "ide_selection",
    "ide_opened_file",
)
# The client wraps what it writes in elements with such names, and keeps adding new ones.
_OPENING_ELEMENT = r"(?s)\s*<([a-z]+(?:-[a-z]+)+)[\s>].*?</\1>"


_OWN_COMMAND = r"[/$](?:(?:tell-once|memory|claude-memory):)?(diary|reflect|curate|rules)"


def typed_text(text: str) -> str:
    """What a person typed in a prompt: no pastes, notices or text that was injected."""
    if text.lstrip().startswith(_MACHINE_WRITTEN):
        return ""
    if "<" in text:
        for opening, closing in (
            *((f"<{tag}", f"</{tag}") for tag in _NOT_TYPED),
            ("<!-- claude-memory:begin", "<!-- claude-memory:end"),
        ):
            head, *rests = text.split(opening)
            text = head + "".join(rest.partition(closing)[2].partition(">")[2] for rest in rests)
        while element := re.match(_OPENING_ELEMENT, text):
            text = "" if element[1].endswith("-notification") else text[element.end() :]
    return text.strip()


def is_idle_command(text: str) -> bool:
    """A slash command with no arguments, or one of ours, says nothing of the user's."""
    name, *arguments = text.split(maxsplit=1)
    is_slash_command = name.startswith("/") and "/" not in name[1:]
    return (is_slash_command and not arguments) or bool(re.fullmatch(_OWN_COMMAND, name))


def asks_to_change_rules(text: str) -> bool:
    """Whether the prompt is /rules or /curate, with which the user has the agent change their rules."""
    command = re.match(rf"{_OWN_COMMAND}(?:\s|$)", text)
    return command is not None and command[1] in ("rules", "curate")


def marked(text: str) -> str:
    """Our own words, which a client sends on as if the user had typed them."""
    return f"<claude-memory>\n{text}\n</claude-memory>"
