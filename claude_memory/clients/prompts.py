"""Separates what a person typed in a prompt from what a client or a hook added, and recognises slash commands."""

import re

# A prompt that starts with one of these was written entirely by the client.
_MACHINE_WRITTEN_PREFIXES = (
    "<task-notification", "<command-", "<local-command", "<bash-", "<teammate-message", "<user-prompt-submit-hook",
    "[Request interrupted", "Implement the following plan", "This session is being continued", "Caveat: The messages",
    "Stop hook feedback", "Base directory for this skill", "The user wants to clarify", "Operation stopped by hook",
    '{"task_id"', "Tool loaded.",
)  # fmt: skip
# The contents of these elements were pasted or injected, wherever in a prompt they stand.
_INJECTED_TAGS = (
    "system-reminder",
    "pasted_content",
    "claude-memory",
    "hook_context",
    "session_context",
    "task-notification",
    "ide_selection",
    "ide_opened_file",
)
# A whole element whose tag has a hyphen, such as <some-tag>...</some-tag>. The group is the tag.
# Claude Code wraps what it writes in such elements, and keeps adding new ones.
_HYPHENATED_ELEMENT = r"(?s)\s*<([a-z]+(?:-[a-z]+)+)[\s>].*?</\1>"
# "/" or Codex's "$", perhaps the plugin's name, and then the command's name, which is the group.
_OUR_SLASH_COMMAND = r"[/$](?:(?:tell-once|memory|claude-memory):)?(diary|reflect|curate|rules)"


def typed_text(prompt: str) -> str:
    """Return the part of a prompt that a person typed, without pastes, notices or injected text."""
    if prompt.lstrip().startswith(_MACHINE_WRITTEN_PREFIXES):
        return ""
    if "<" not in prompt:
        return prompt.strip()

    for tag in _INJECTED_TAGS:
        prompt = _remove_elements(prompt, f"<{tag}", f"</{tag}")
    prompt = _remove_elements(prompt, "<!-- claude-memory:begin", "<!-- claude-memory:end")
    return _remove_leading_client_elements(prompt).strip()


def _remove_elements(text: str, opening: str, closing: str) -> str:
    """Remove each span from `opening` to the ">" after `closing`. An unclosed span runs to the next one or the end."""
    kept_text, *spans = text.split(opening)
    for span in spans:
        after_closing = span.partition(closing)[2]
        kept_text += after_closing.partition(">")[2]
    return kept_text


def _remove_leading_client_elements(prompt: str) -> str:
    """Remove the elements with hyphenated tags at the start of a prompt. Of a notification, nothing is kept."""
    while True:
        element = re.match(_HYPHENATED_ELEMENT, prompt)
        if not element:
            return prompt
        if element[1].endswith("-notification"):
            return ""
        prompt = prompt[element.end() :]


def is_bare_or_our_slash_command(prompt: str) -> bool:
    """True if the prompt is a slash command without arguments, or one of ours. Neither holds a user's statement."""
    first_word, *arguments = prompt.split(maxsplit=1)
    is_slash_command = first_word.startswith("/") and "/" not in first_word[1:]  # and not an absolute path
    if is_slash_command and not arguments:
        return True
    return bool(re.fullmatch(_OUR_SLASH_COMMAND, first_word))


def asks_to_change_rules(prompt: str) -> bool:
    """True if the prompt is /rules or /curate, with which the user has the agent change their rules."""
    command = re.match(rf"{_OUR_SLASH_COMMAND}(?:\s|$)", prompt)
    return command is not None and command[1] in ("rules", "curate")


def wrap_in_our_tag(text: str) -> str:
    """Wrap our text in <claude-memory>, so that it is not taken for the user's when a client sends it as a prompt."""
    return f"<claude-memory>\n{text}\n</claude-memory>"
