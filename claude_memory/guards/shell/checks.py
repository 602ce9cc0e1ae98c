"""Finds where a parsed command line runs a required check, also behind a wrapper that no table names.

Any program is taken to run the words at the end of its arguments, unless it is known to do something else with them.
That is too loose for finding a banned command, where a mistake would stop a harmless call.
"""

from claude_memory.guards.shell import bash, matching, skim, wrappers
from claude_memory.guards.shell.line import CommandLine, Invocation
from claude_memory.guards.shell.spellings import COMMANDS_WITH_SUBCOMMANDS

_PROGRAMS_THAT_RUN_NO_ARGUMENT = frozenset(
    "echo printf git gh which whereis where type command hash alias man help test [ ls find stat file wc cd pushd "
    "mkdir touch rm cp mv ln chmod tee kill pkill pgrep killall ps curl wget claude-memory get-command write-output "
    "write-host realpath readlink dirname basename du apt-cache pip-compile pipdeptree pytest jest vitest".split()
).union(skim.FILE_SHOWING_PROGRAMS, skim.FILE_SEARCHING_PROGRAMS)
_SUBCOMMANDS_THAT_RUN = ("exec", "run", "x")
# After one of these, a check's name is that of a package.
_SUBCOMMANDS_ABOUT_PACKAGES = frozenset(
    "install create add remove uninstall update upgrade show info list search which why use require".split()
)
_OPTIONS_THAT_DETACH = ("-d", "--detach")
_MAX_WRAPPER_WORDS = 40


def find_runs(line: CommandLine, required_command: str) -> list[Invocation]:
    """Return the invocations that run the check: the check itself, or else the program that it is an argument of."""
    runs = [run for run in line.invocations if matching.really_runs(run, required_command)]

    # Of a command with known wrappers, only the innermost program is left to examine.
    positions_with_run = {run.position for run in runs}
    for invocation in line.innermost_invocations:
        if invocation.position not in positions_with_run and _runs_check_in_arguments(invocation, required_command):
            runs.append(invocation)
    return runs


def _runs_check_in_arguments(invocation: Invocation, required_command: str) -> bool:
    """True if the invocation's arguments end with the check, as words or as one quoted script."""
    words = invocation.words
    if invocation.act.command[0] in _PROGRAMS_THAT_RUN_NO_ARGUMENT or wrappers.find_inline_script(words):
        return False

    may_run_next_word = invocation.act.command[0] not in COMMANDS_WITH_SUBCOMMANDS
    for index, word in enumerate(words[1:_MAX_WRAPPER_WORDS], 1):
        if word in _OPTIONS_THAT_DETACH:
            return False
        if may_run_next_word and _starts_with_check(words[index:], required_command):
            return True
        if word in _SUBCOMMANDS_ABOUT_PACKAGES:
            return False
        if word in _PROGRAMS_THAT_RUN_NO_ARGUMENT and word != "test":  # That is more often a container's name.
            return False
        if word in _SUBCOMMANDS_THAT_RUN:
            may_run_next_word = True
    return False


def _starts_with_check(words: list[str], required_command: str) -> bool:
    """True if these words are a run of the check, or are one script that succeeds only if the check does."""
    if len(words) == 1 and " " in words[0]:
        # The text may be a sentence, so only known wrappers count in it.
        runs = bash.parse_bash(words[0]).invocations
        return any(run.decides_status and matching.really_runs(run, required_command) for run in runs)
    # `tests/mypy` is an argument, while `.venv/bin/mypy` and `./gradlew` are programs.
    folder = words[0].rpartition("/")[0]
    if folder not in ("", ".") and not folder.endswith("bin") and "/" not in required_command.split()[0]:
        return False
    candidates = CommandLine().add_command(words, [], after=(), decides_status=True)
    return any(matching.really_runs(candidate, required_command) for candidate in candidates)
