"""`Command` answers the questions that guards ask of a command line: what it runs, and which files it touches."""

from functools import cached_property

from claude_memory.guards.shell import matching, skim
from claude_memory.guards.shell.line import CommandLine, Invocation, Write

__all__ = ["Command", "Invocation", "Write"]


class Command:
    """A Bash or PowerShell command line. It is parsed only when a quick look at its words can't rule out a match."""

    def __init__(self, text: str, is_powershell: bool = False) -> None:
        self.text = text
        self.is_powershell = is_powershell

    def find_invocations(self, guard_command: str) -> list[Invocation]:
        """Return the invocations in this line that match a guard's command, such as `git push --force`."""
        if not self._has_words_of(guard_command):
            return []
        return [
            invocation
            for invocation in self._line.invocations
            if matching.matches_guard_command(invocation, guard_command)
        ]

    def find_real_runs(self, required_command: str) -> list[Invocation]:
        """Return the invocations that really run a required check, and don't just ask for its help or version.

        They are returned whether or not their exit status can be seen. Behind an unknown wrapper, that is returned.
        """
        if not self._has_words_of(required_command):
            return []

        from claude_memory.guards.shell import checks

        return checks.find_runs(self._line, required_command)

    @property
    def invocations(self) -> list[Invocation]:
        return self._line.invocations

    @property
    def innermost_invocations(self) -> list[Invocation]:
        return self._line.innermost_invocations

    def expand_variables(self, text: str) -> str:
        """Return the text with the values of the variables that the line sets."""
        return self._line.expand_variables(text)

    @property
    def input_paths(self) -> list[str]:
        """The files that the line reads with `<`."""
        return self._line.input_paths

    def matches_exemption(self, invocation: Invocation, exemption: str) -> bool:
        """True if an invocation matches an entry in a guard's `unless` field, such as `--dry-run` or `uv run`."""
        return matching.matches_exemption(invocation, exemption)

    def is_piped(self, invocation: Invocation) -> bool:
        """True if an invocation's output is piped into the next command."""
        return invocation.position + 1 in self._line.piped_positions

    def is_followed_by_command(self, invocation: Invocation) -> bool:
        """True if another command runs after the pipeline that an invocation is in."""
        later_positions = range(invocation.position + 1, self._line.position + 1)
        return any(position not in self._line.piped_positions for position in later_positions)

    @cached_property
    def writes(self) -> list[Write]:
        """The files that this command line would create, change or remove."""
        if not skim.may_write_files(self.text):
            return []

        from claude_memory.guards.shell import writes

        return writes.find_writes(self._line)

    @cached_property
    def read_paths(self) -> list[str]:
        """The files and folders that this command line would show or search. They may have wildcards."""
        if not skim.may_read_files(self.text):
            return []

        from claude_memory.guards.shell import reads

        return reads.find_read_paths(self._line)

    @property
    def is_fully_parsed(self) -> bool:
        """False if parsing gave up on a part of the line, because it was too long, too slow or too deeply nested."""
        return self._line.is_fully_parsed

    def _has_words_of(self, guard_command: str) -> bool:
        """True if the line has some spelling of each word that a run of the guard's command needs."""
        return not any(self._words.isdisjoint(group) for group in matching.required_word_groups(guard_command))

    @cached_property
    def _words(self) -> set[str]:
        """Every word that the shell might see in this line, found without parsing it."""
        return skim.possible_words(self.text)

    @cached_property
    def _line(self) -> CommandLine:
        """The parsed command line. It is parsed on first use."""
        from claude_memory.guards.shell import bash, powershell

        if self.is_powershell:
            line = powershell.parse_powershell(self.text)
        else:
            line = bash.parse_bash(self.text)
        if line.redirects:
            _attach_message_file_contents(line)
        return line


def _attach_message_file_contents(line: CommandLine) -> None:
    """Give `git commit -F note` and the like, as input, the text that an earlier part of the line wrote to the file."""
    for invocation in line.invocations:
        for path in invocation.message_files:
            for write in line.redirects:
                if write.path == path and write.position < invocation.position and write.content:
                    invocation.inputs.append(write.content)
