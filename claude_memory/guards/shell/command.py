"""The questions that guards ask of a command line."""

from functools import cached_property

from claude_memory.guards.shell import bash, matching, powershell, skim, writes
from claude_memory.guards.shell.line import CommandLine, Invocation, Write

__all__ = ["Command", "Invocation", "Write"]


class Command:
    """Parsed only if a cheap look says that the answer may be yes."""

    def __init__(self, text: str, is_powershell: bool = False) -> None:
        self.text = text
        self.is_powershell = is_powershell

    def running(self, wanted: str) -> list[Invocation]:
        if any(self._words.isdisjoint(group) for group in matching.needed_words(wanted)):
            return []
        return [found for found in self._line.invocations if matching.does(found, wanted)]

    def is_excused(self, found: Invocation, excuse: str) -> bool:
        return matching.is_excused(found, excuse)

    def is_piped(self, found: Invocation) -> bool:
        return found.position + 1 in self._line.piped

    def is_followed(self, found: Invocation) -> bool:
        """Whether another command comes after its pipeline."""
        later = range(found.position + 1, self._line.position + 1)
        return any(position not in self._line.piped for position in later)

    def attempts(self, required: str) -> list[Invocation]:
        """The real runs of `required`, whether or not their result can be seen."""
        return [found for found in self.running(required) if matching.really_runs(found, required)]

    @cached_property
    def writes(self) -> list[Write]:
        return writes.of(self._line) if skim.may_write(self.text) else []

    @property
    def is_complete(self) -> bool:
        return self._line.is_complete

    @cached_property
    def _words(self) -> set[str]:
        return skim.words_in(self.text)

    @cached_property
    def _line(self) -> CommandLine:
        line = powershell.read(self.text) if self.is_powershell else bash.read(self.text)
        if line.redirects:
            _read_message_files(line)
        return line


def _read_message_files(line: CommandLine) -> None:
    """`git commit -F note` gets the text that the same line put there."""
    for found in line.invocations:
        for path in found.message_files:
            earlier = [write for write in line.redirects if write.path == path and write.position < found.position]
            found.inputs += [write.content for write in earlier if write.content]
