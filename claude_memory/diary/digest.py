"""Reduces a transcript to the lines of a diary entry. No model is involved."""

from __future__ import annotations

import os
import re
import zlib
from functools import lru_cache

from claude_memory.core import projects
from claude_memory.core.transcript import is_piped
from claude_memory.diary.entry import FIX_SEPARATOR, NEWLINE_SYMBOL, QUEUED_MARK_PREFIX, Line, to_timestamp
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.text import plain, redact

if TYPE_CHECKING:
    from claude_memory.core.transcript import Act, Transcript


_OMISSION = "[…]"  # stands for text that was cut out
_MAX_PROMPT_CHARACTERS = 2_000
_REDACTED_CHARACTERS = 20_000  # at each end of a huge text: far more than is kept, and than any secret
_MAX_ACT_CHARACTERS = 120
_MAX_CONCLUSION_CHARACTERS = 1_200
_MIN_CONCLUSION_WORDS = 8  # a shorter reply is "Done." or "Anything else?"
_MAX_COMMANDS_UNTIL_FIX = 6
_VERB_BY_OUTCOME = {"ok": "ran", "failed": "failed at", "unknown": "started"}
_ADMISSION_PHRASES = (
    "my mistake",
    "i was wrong",
    "i made a mistake",
    "i made an error",
    "i apologize",
    "i apologise",
    "i should have",
    "i shouldn't have",
    "i incorrectly",
    "i mistakenly",
    "i forgot",
    "you're right",
    "you are right",
    "you're absolutely right",
)
# `git commit` with -m or --message. Exactly one group matches, and holds the first line of the message.
_COMMIT_WITH_MESSAGE = (
    r"\bgit (?:-\S+ \S+ )*commit\b[^\n]*? (?:-[a-z]*m|--message)[ =]?"
    r'(?:"\$\(cat <<.*\n\s*(.+)'  # in a here-document
    r'|"([^"\n]+)'  # in double quotes
    r"|'([^'\n]+)"  # in single quotes
    r"|(\S+))"  # a bare word
)


def transcript_to_lines(transcript: Transcript, root: str) -> list[Line]:
    """Return the diary lines for a transcript, in the order of events. Paths under `root` are made relative to it."""
    lines: list[Line] = []
    commands = [act for act in transcript.acts if act.tool_kind == "shell"]
    commands_seen = 0
    last_claude_act: Act | None = None
    for act in transcript.acts:
        first_new_index = len(lines)
        if act.is_user_message:
            lines += _lines_for_prompt(act, last_claude_act, transcript, root)
        elif act.kind == "replied":
            lines += _lines_for_reply(act)
        elif act.tool_kind == "shell":
            commands_seen += 1
            if act.has_failed:
                next_commands = commands[commands_seen : commands_seen + _MAX_COMMANDS_UNTIL_FIX]
                lines.append(_line_for_failure(act, next_commands))
            elif act.outcome == "ok" and "commit" in act.text:
                lines += _lines_for_commit(act)
        elif act.tool_kind == "write" and act.outcome == "ok" and act.text:
            path = _relative_to_root(act.text, root)
            lines.append(Line("edited", _redact_and_shorten(path, 300)))

        for line in lines[first_new_index:]:
            line.scripted_by = act.scripted_by
            if line.kind == "edited":
                line.folder = os.path.dirname(act.text)
            else:
                line.folder = act.cwd or transcript.cwd
        if _is_claudes_act(act):
            last_claude_act = act
    return lines


def describe_last_act(transcript: Transcript, root: str) -> Line | None:
    """Return a line that describes Claude's last reply or call. A later hook attaches it to the user's next prompt."""
    for act in reversed(transcript.acts):
        if _is_claudes_act(act):
            line = Line("after", _describe_claudes_act(act, root), to_timestamp(act.at))
            line.folder = act.cwd
            return line
    return None


def _is_claudes_act(act: Act) -> bool:
    """True for a reply or a tool call of Claude's, unless it was cancelled along with another or is out of order."""
    if act.began_before_a_reply:
        return False
    return act.kind in ("replied", "call") and act.outcome != "cancelled"


def _lines_for_prompt(prompt: Act, last_claude_act: Act | None, transcript: Transcript, root: str) -> list[Line]:
    """Return the diary line for a prompt, with what Claude had just asked or done. An empty prompt gives no line."""
    text = _condense_prompt(prompt.text)
    if not text:
        return []

    after = ""
    if prompt.question:
        after = f"Claude asked: {_redact_and_shorten(prompt.question, _MAX_ACT_CHARACTERS)}"
    elif last_claude_act:
        after = _describe_claudes_act(last_claude_act, root)
    mark = _mark_for_prompt(prompt, transcript.session, text)
    line = Line(prompt.kind, text, to_timestamp(prompt.at) or "-", mark, after)
    if last_claude_act:
        line.after_folder = last_claude_act.cwd
    return [line]


def _condense_prompt(typed_text: str) -> str:
    """Return a prompt as one line, without secrets or code blocks. A long one keeps its start, gist and end."""
    text = _without_code_blocks(_redact_long_text(typed_text))
    if len(text) > _MAX_PROMPT_CHARACTERS:
        from claude_memory.text.gist import shorten_prompt

        parts = [text[:500]]
        middle = shorten_prompt(text[400:-300], 900)
        if middle:
            parts.append(middle)
        parts.append(text[-400:])
        text = f" {_OMISSION} ".join(parts)
    return _join_into_one_line(text)


def _mark_for_prompt(prompt: Act, session_id: str, text: str) -> str:
    """Return a short hash that identifies a prompt's transcript record, and is the same in a fork's copy of it."""
    identity = (prompt.uuid or session_id + prompt.at + text).encode(errors="replace")
    mark = f"{zlib.crc32(identity):08x}{zlib.adler32(identity[::-1]):08x}"
    if prompt.is_queued:
        return QUEUED_MARK_PREFIX + mark
    return mark


def _describe_claudes_act(act: Act, root: str) -> str:
    """Return a short description of a reply or a tool call, such as "Claude ran: Bash make test"."""
    if act.kind == "replied":
        reply = plain.one_line(_redact_long_text(act.text))
        if len(reply) > _MAX_ACT_CHARACTERS:
            reply = "…" + _last_whole_words(reply, _MAX_ACT_CHARACTERS)
        return f"Claude said: {reply}"

    command_or_path = act.text
    if root:
        command_or_path = command_or_path.replace(os.path.join(root, ""), "")
    call = f"{act.tool} {_redact_and_shorten(command_or_path, _MAX_ACT_CHARACTERS - 20)}".strip()
    if act.outcome in _VERB_BY_OUTCOME:
        return f"Claude {_VERB_BY_OUTCOME[act.outcome]}: {call}"
    return f"{act.outcome.capitalize()}: {call}"


def _lines_for_reply(reply: Act) -> list[Line]:
    """Return a line if Claude's reply opens by admitting a mistake, and a line if it concludes the turn."""
    lines = []
    opening = reply.text[:600]
    if any(map(opening.lower().__contains__, _ADMISSION_PHRASES)):
        first_paragraph = opening.partition("\n\n")[0]
        lines.append(Line("admitted", _redact_and_shorten(first_paragraph, 300)))

    if reply.ends_turn:
        conclusion = _condense_final_reply(reply.text)
        if conclusion:
            lines.append(Line("concluded", conclusion, to_timestamp(reply.at) or "-"))
    return lines


def _condense_final_reply(reply_text: str) -> str:
    """Return a turn's last reply as one line without secrets or code, cut to its start and end. "" if it is trivial."""
    redacted_text = _redact_long_text(reply_text)
    text = _join_into_one_line(_without_code_blocks(redacted_text))
    # Tokens are counted too, since some scripts have no spaces. They take three bytes to a character.
    if len(text.split()) < _MIN_CONCLUSION_WORDS and plain.estimate_tokens(text) < 2 * _MIN_CONCLUSION_WORDS:
        return ""
    if len(text) <= _MAX_CONCLUSION_CHARACTERS:
        return text

    # A finding tends to open a reply, and a recommendation to close it.
    third = _MAX_CONCLUSION_CHARACTERS // 3
    opening = text[: 2 * third].rsplit(" ", 1)[0]
    return f"{opening} {_OMISSION} {_last_whole_words(text, third)}"


def _last_whole_words(text: str, max_characters: int) -> str:
    """Return the end of the text, within `max_characters` and without the first word, which may have been cut."""
    return text[-max_characters:].split(" ", 1)[-1]


def _lines_for_commit(command: Act) -> list[Line]:
    """Return a line with the subject of a `git commit -m` command, or no line for any other command."""
    match = re.search(_COMMIT_WITH_MESSAGE, command.text[:4000])
    if not match:
        return []
    subject = "".join(match.groups(""))
    return [Line("committed", _redact_and_shorten(subject, 200), to_timestamp(command.at))]


def _line_for_failure(failed_command: Act, next_commands: list[Act]) -> Line:
    """Return a line that says which command failed and why, and which later command worked in its place, if any."""
    from claude_memory.text import failures

    description = f"{_command_as_code_span(failed_command.text)} failed: {failures.find_cause(failed_command.error)}"
    line = Line("failed", description, to_timestamp(failed_command.at))
    fix = _find_fixed_command(failed_command, next_commands)
    if fix:
        line.text += f"{FIX_SEPARATOR}{_command_as_code_span(fix.text)} worked"
        line.fix_folder = fix.cwd
    return line


def _find_fixed_command(failed_command: Act, next_commands: list[Act]) -> Act | None:
    """Return the first later command that succeeded with the failed command's arguments, but is not the same."""
    words = _non_option_words(failed_command.text)
    if not words:
        return None
    # A fix adds a wrapper or a flag, or swaps the program. So it must keep only the arguments, if there are any.
    required_words = set(words[1:] or words)

    for command in next_commands:
        if command.outcome != "ok" or is_piped(command.text):
            continue
        if command.text == failed_command.text:
            return None  # The same command worked later, so the fault was not in the command.
        if required_words.issubset(_non_option_words(command.text)):
            return command
    return None


def _non_option_words(command: str) -> list[str]:
    """Return the program and the arguments of the last command in an `&&` chain, without options or redirections."""
    last_command = command[:500].rpartition("&&")[2]
    before_pipe_or_redirection = re.split(r"[|>]|\d>", last_command)[0]
    return [word for word in re.findall(r"[\w./-]{2,}", before_pipe_or_redirection) if word[0] != "-"]


def _command_as_code_span(command: str) -> str:
    """Return the command's first line, redacted and shortened, between backticks."""
    first_line = _redact_and_shorten(command.partition("\n")[0], 160)
    return "`" + first_line.replace("`", "'") + "`"


def _relative_to_root(path: str, root: str) -> str:
    """Return the path relative to `root`, with forward slashes on every system. A path outside `root` is unchanged."""
    if not root or not projects.is_within(path, root):
        return path
    root_with_separator = os.path.join(root, "")
    return path[len(root_with_separator) :].replace(os.sep, "/")


def _redact_and_shorten(text: str, max_characters: int) -> str:
    """Return the text without secrets, as one line of at most `max_characters`."""
    # Redact a much longer part before cutting, since a secret that is cut in half is not recognised.
    redacted_text = redact.redact_text(text[: 20 * max_characters])
    return plain.one_line(redacted_text, max_characters)


@lru_cache(maxsize=1)  # A turn's last reply is needed twice: as its conclusion, and as what the next prompt follows.
def _redact_long_text(text: str) -> str:
    """Return the text without secrets or private passages. Of a huge text, only the start and the end are kept."""
    if len(text) > 2 * _REDACTED_CHARACTERS:
        public_text = redact.remove_private_spans(text)
        start = public_text[:_REDACTED_CHARACTERS]
        end = public_text[_REDACTED_CHARACTERS:][-_REDACTED_CHARACTERS:]
        text = f"{start} {_OMISSION} {end}"
    return redact.redact_text(text)


def _without_code_blocks(text: str) -> str:
    """Return the text with "[code]" in place of each fenced code block."""
    if _OMISSION in text:
        return text  # After a cut, there is no telling which fences open and which close.
    outside_fences = text.split("```")[::2]
    return " [code] ".join(outside_fences)


def _join_into_one_line(text: str) -> str:
    """Return the text's non-empty lines, joined by a visible newline symbol."""
    lines = map(plain.one_line, text.split("\n"))
    return NEWLINE_SYMBOL.join([line for line in lines if line])
