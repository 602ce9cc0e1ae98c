"""Triggers: text that a call must hold if a guard is to concern it. Matching them spares most calls all other work."""

from __future__ import annotations

import os
from functools import cached_property

from claude_memory.core.events import ToolCall
from claude_memory.guards.shell import skim
from claude_memory.light_typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

# Each comment says what the text of such a trigger is.
TriggerKind = Literal[
    "command",  # the words of a guarded command
    "required",  # the words of a command that a guard `requires`
    "called",  # part of the name of a guarded or required tool
    "write",  # part of a guarded path
    "read",  # part of the path of a guard on Read
    "tracked",  # part of a path whose edits owe a guard's check, or meet it
    "note",  # part of one of a pattern's own `paths`
    "finish",  # empty, for a guard on the end of a turn
    "asked",  # words with which a prompt may ask for an action
    "wanted",  # words with which a prompt may ask for a thing
    "banned",  # a command that a guard only bans, which a prompt may ask for
]
Trigger = tuple[TriggerKind, str]

_SHELL_PUNCTUATION_TO_SPACES = str.maketrans(dict.fromkeys("\"'<>;|&()\0", " "))
_MAX_WORDS_CHECKED_FOR_LINKS = 50


def triggers_for_guard(guard: Guard) -> list[Trigger]:
    """Return a guard's triggers: for the prompts that lift it, the checks that it requires and the calls it guards."""
    from claude_memory.core import guard_fields
    from claude_memory.guards import user_requests

    triggers: list[Trigger] = [("banned", command) for command in banned_commands(guard)]
    requests = user_requests.requests_that_excuse(guard)
    if only_bans_new_files(guard):
        for glob in guard.get("paths", ()):
            requests += user_requests.requests_for_kind_of_file(glob)
    for request in requests:
        if request.names_a_thing:
            triggers.append(("wanted", request.phrases[0]))
        else:
            triggers.append(("asked", request.phrases[0]))

    requirements = guard_fields.requirements_of(guard)
    triggers += [("required", _encode_command_words(command)) for command in requirements.commands]
    for tool_use in requirements.tool_uses:
        triggers.append(("called", tool_use.split()[0]))
        if tool_use.startswith("Read "):
            triggers.append(("required", "cat"))  # `cat` also shows the agent a file.
    if requirements.edit_globs:
        triggers += _triggers_for_paths("tracked", requirements.edit_globs)
    if guard_fields.judges_edits_of_turn(guard):
        triggers += _triggers_for_paths("tracked", guard.get("paths", []))

    return triggers + _triggers_for_guarded_calls(guard)


def _triggers_for_guarded_calls(guard: Guard) -> list[Trigger]:
    """Return the triggers for what a guard watches: its commands, its tools, the end of a turn, or else writes."""
    from claude_memory.core.memory import as_string_list
    from claude_memory.text import globs

    if guard.get("command"):
        return [("command", _encode_command_words(command)) for command in as_string_list(guard["command"])]
    if guard.get("tool"):
        triggers: list[Trigger] = [("called", globs.longest_literal(tool)) for tool in as_string_list(guard["tool"])]
        if guards_reading(guard):
            triggers += _triggers_for_paths("read", guard.get("paths", []))
        return triggers
    if guard.get("on"):
        return [("finish", "")]
    return _triggers_for_paths("write", guard.get("paths", []))


def _triggers_for_paths(kind: TriggerKind, path_globs: list[str]) -> list[Trigger]:
    from claude_memory.text import globs

    # The empty text matches any path.
    return [(kind, globs.longest_literal(glob)) for glob in globs.positive_globs(path_globs) or [""]]


def triggers_for_note_paths(raw_paths: object) -> list[Trigger]:
    """Return a `note` trigger for each glob in a pattern's `paths` field, which has not been validated."""
    from claude_memory.text import globs

    if isinstance(raw_paths, list):
        path_globs = [str(path) for path in raw_paths]
    else:
        path_globs = [str(raw_paths)]
    return [("note", globs.longest_literal(glob)) for glob in globs.positive_globs(path_globs)]


def banned_commands(guard: Guard) -> list[str]:
    """Return the commands of a pause or remind guard that bans them with no condition, and [] for any other guard.

    Such a guard lets a command through when the user asks for it.
    """
    from claude_memory.core import guard_fields
    from claude_memory.core.memory import STRICT_MODES, as_string_list

    if guard["mode"] in STRICT_MODES or guard.keys() & guard_fields.NARROW_A_COMMAND:
        return []
    return as_string_list(guard.get("command"))


def only_bans_new_files(guard: Guard) -> bool:
    """True for a pause or remind guard that simply bans new files. It lets through one that the user asks for."""
    from claude_memory.core import guard_fields
    from claude_memory.core.memory import STRICT_MODES

    if guard["mode"] in STRICT_MODES or guard.keys() & {"on", "requires", *guard_fields.TEXT_CONDITIONS}:
        return False
    return bool(guard.get("new_files"))


def guards_reading(guard: Guard) -> bool:
    """True for a guard on the Read tool that names files. The shell and Grep may not show those either."""
    from claude_memory.core.memory import as_string_list

    return "Read" in as_string_list(guard.get("tool")) and "paths" in guard


def _encode_command_words(command: str) -> str:
    """Return a command's trigger text: a line for each word that it needs, with that word's spellings between tabs."""
    from claude_memory.guards.shell import matching

    return "\n".join("\t".join(spellings) for spellings in matching.required_word_groups(command))


class TriggerMatcher:
    """Matches triggers against one tool call, without parsing its command."""

    def __init__(self, call: ToolCall) -> None:
        self.call = call

    def matches(self, kind: TriggerKind, text: str) -> bool:
        """True if the tool call holds the trigger's text, so that the trigger's guard may concern the call."""
        if kind in ("command", "required"):
            if not self.call.command:
                return False
            # The command must have some spelling of every word.
            for spellings in text.splitlines():
                if self._command_words.isdisjoint(spellings.split("\t")):
                    return False
            return True

        if kind == "read":
            return self._may_read_path_with(text)

        if kind in ("write", "tracked", "note"):
            if not self._text_with_written_paths:
                return False
            return os.path.normcase(text) in os.path.normcase(self._text_with_written_paths)

        if kind == "finish":
            return self.call.kind == "finish"
        return kind == "called" and text in self.call.tool

    def _may_read_path_with(self, text: str) -> bool:
        """True if the call may show or search a file whose path holds the text, other than with the Read tool."""
        call = self.call
        if call.tool == "Grep":
            return bool(call.path or call.file_glob)
        if not skim.may_read_files(call.command):
            return False
        has_wildcard = "*" in call.command or "?" in call.command
        return has_wildcard or os.path.normcase(text) in os.path.normcase(self._text_with_paths_in_command)

    @cached_property
    def may_write(self) -> bool:
        """True if the call is of a writing tool, or is a command that looks as if it may write a file."""
        return self.call.kind == "write" or skim.may_write_files(self.call.command)

    @cached_property
    def _command_words(self) -> set[str]:
        return skim.possible_words(self.call.command)

    @cached_property
    def _text_with_written_paths(self) -> str:
        """A text that holds the path of every file that the call may write, or "" if it writes none."""
        call = self.call
        if call.kind == "write":
            edited_paths = {os.path.join(call.cwd, edit.path) for edit in call.edits}
            return "\n".join(f"{os.path.normpath(path)}\n{os.path.realpath(path)}" for path in edited_paths)
        if not self.may_write:
            return ""
        return self._text_with_paths_in_command

    @cached_property
    def _text_with_paths_in_command(self) -> str:
        call = self.call
        # A symbolic link may lead to a guarded file that the command never names.
        words = call.command.translate(_SHELL_PUNCTUATION_TO_SPACES).split(maxsplit=_MAX_WORDS_CHECKED_FOR_LINKS)
        named_paths = {os.path.join(call.cwd, word) for word in words[:_MAX_WORDS_CHECKED_FOR_LINKS]}
        links = [path for path in named_paths if os.path.islink(path) or os.path.islink(os.path.dirname(path))]
        return "\n".join([call.command, call.cwd, *map(os.path.realpath, links)])
