"""The entry point. Start-up is most of the latency, so hooks, `query` and `mine` never load the CLI's libraries."""

import contextlib
import gc
import os
import sys

from claude_memory import ALIASES, __version__


def main() -> None:
    """Run the command given on the command line, and exit the process with the command's exit code."""
    _remove_pythonpath_from_sys_path()
    arguments = _normalize_arguments(sys.argv[1:])

    is_long_running = arguments[0] in ("serve", "web")
    if not is_long_running:
        # A short-lived process makes next to no cycles, and looking for them is a tenth of its time.
        gc.set_threshold(100_000, 50, 100)
    # pydantic would otherwise read every installed package's metadata, looking for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")

    exit_code = _run_command(arguments)

    for stream in (sys.stdout, sys.stderr):
        if stream:
            with contextlib.suppress(OSError):
                stream.flush()
    # Tearing the interpreter down takes as long as a search, and all that matters has been closed.
    os._exit(exit_code)


def _remove_pythonpath_from_sys_path() -> None:
    """Remove PYTHONPATH's folders from `sys.path`, unless this package was itself imported from one of them.

    PYTHONPATH is meant for the project's own Python, and may hold other versions of our libraries.
    """
    pythonpath = os.environ.get("PYTHONPATH")
    if not pythonpath:
        return

    pythonpath_folders = {os.path.abspath(folder) for folder in pythonpath.split(os.pathsep)}
    package_folder = os.path.dirname(os.path.abspath(__file__))
    if os.path.dirname(package_folder) not in pythonpath_folders:
        sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) not in pythonpath_folders]


def _normalize_arguments(arguments: list[str]) -> list[str]:
    """Return the arguments with shorthands expanded: no command is `status`, `help X` is `X --help`, and aliases."""
    if arguments in ([], ["--json"]):
        is_shell_completion = "_CLAUDE_MEMORY_COMPLETE" in os.environ
        if is_shell_completion:
            return ["--help-all"]
        return ["status", *arguments]

    command, *command_arguments = arguments
    if command != "help":
        return [ALIASES.get(command, command), *command_arguments]
    if command_arguments:
        return [*_normalize_arguments(command_arguments), "--help"]
    return ["--help"]


def _run_command(arguments: list[str]) -> int:
    """Run a command and return its exit code. Hooks and a simple `query` or `mine` bypass the full CLI."""
    command, *command_arguments = arguments
    if command == "hook" and "--help" not in arguments:
        from claude_memory.hooks import dispatch

        dispatch.run_hook(_parse_client_name(arguments))
        return 0

    if arguments == ["--version"]:
        print(f"claude-memory {__version__}")
        return 0

    from claude_memory.cli import output

    if command == "query":
        from claude_memory.cli import fast_query

        request = fast_query.parse_query_arguments(command_arguments)
        if request:
            return output.run_and_report_errors(lambda: fast_query.run_query(*request), arguments)

    if command == "mine" and not any(word.startswith("-") for word in arguments):
        from claude_memory.cli import fast_mine

        return output.run_and_report_errors(lambda: fast_mine.run_mine(command_arguments), arguments)

    from claude_memory.cli import app

    return output.run_and_report_errors(lambda: app.run_command_line(arguments), arguments)


def _parse_client_name(arguments: list[str]) -> str:
    """Return the value of `--client NAME` or `--client=NAME`, or else of the variable CLAUDE_MEMORY_CLIENT."""
    command_line = " ".join(arguments).replace("=", " ")
    words_after_option = command_line.partition("--client ")[2].split()
    if words_after_option:
        return words_after_option[0].lower()
    return os.environ.get("CLAUDE_MEMORY_CLIENT", "")


if __name__ == "__main__":
    main()
