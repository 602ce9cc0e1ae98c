"""A first, cheap look at a call, which says which guards it may concern."""

import os
from functools import cached_property

from claude_memory.core.calls import FINISH, WRITING_TOOLS, ToolCall
from claude_memory.index import needles
from claude_memory.shell import signs

_AROUND_PATHS = str.maketrans(dict.fromkeys("\"'<>;|&()\0", " "))
_WORDS_TRIED = 50


class Clues:
    def __init__(self, call: ToolCall) -> None:
        self.call = call

    def fit(self, kind: str, needle: str) -> bool:
        if kind in (needles.COMMAND, needles.REQUIRED):
            return bool(self.call.command) and needles.is_in_command(needle, self._words)
        if kind in (needles.WRITE, needles.NOTE):
            return bool(self.written) and os.path.normcase(needle) in os.path.normcase(self.written)
        return self.call.tool == FINISH if kind == needles.FINISH else needle in self.call.tool

    @cached_property
    def _words(self) -> set[str]:
        return signs.words_in(self.call.command)

    @cached_property
    def written(self) -> str:
        """A text that holds the path of any file that the call writes."""
        call = self.call
        if call.tool in WRITING_TOOLS:
            given = os.path.join(call.cwd, call.path)
            return f"{os.path.normpath(given)}\n{os.path.realpath(given)}"
        if not signs.may_write(call.command):
            return ""
        # A link may lead to a guarded file that the line never names.
        words = call.command.translate(_AROUND_PATHS).split(maxsplit=_WORDS_TRIED)[:_WORDS_TRIED]
        named = {os.path.join(call.cwd, word) for word in words}
        links = [path for path in named if os.path.islink(path) or os.path.islink(os.path.dirname(path))]
        return "\n".join([call.command, call.cwd, *map(os.path.realpath, links)])
