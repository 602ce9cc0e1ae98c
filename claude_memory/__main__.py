"""The entry point. Start-up is most of the latency, so hooks, `query` and `mine` never load the CLI's libraries."""

import contextlib
import gc
import os
import sys

from claude_memory import ALIASES, __version__


def _spelt_out(arguments: list[str]) -> list[str]:
    is_completing = "_CLAUDE_MEMORY_COMPLETE" in os.environ
    if arguments in ([], ["--json"]):
        return ["--help-all"] if is_completing else ["status", *arguments]
    if arguments[0] == "help":
        return [*_spelt_out(arguments[1:]), "--help"] if arguments[1:] else ["--help"]
    return [ALIASES.get(arguments[0], arguments[0]), *arguments[1:]]


def _ignore_pythonpath() -> None:
    """It is meant for the project's own Python, and may hold other versions of our libraries. Unless we lie in it."""
    added = {os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
    if os.environ.get("PYTHONPATH") and os.path.dirname(os.path.dirname(os.path.abspath(__file__))) not in added:
        sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) not in added]


def main() -> None:
    _ignore_pythonpath()
    arguments = _spelt_out(sys.argv[1:])
    if arguments[:1] not in (["serve"], ["web"]):
        # A short-lived process makes next to no cycles, and looking for them is a tenth of its time.
        gc.set_threshold(100_000, 50, 100)
    # pydantic would otherwise read every installed package's metadata, looking for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    code = _run(arguments)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with contextlib.suppress(OSError):
            stream.flush()
    # Tearing the interpreter down takes as long as a search, and all that matters has been closed.
    os._exit(code)


def _run(arguments: list[str]) -> int:
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from claude_memory.hooks import dispatch

        named = " ".join(arguments).replace("=", " ").partition("--client ")[2].split()
        dispatch.run(named[0].lower() if named else os.environ.get("CLAUDE_MEMORY_CLIENT", ""))
        return 0
    if arguments == ["--version"]:
        print(f"claude-memory {__version__}")
        return 0
    from claude_memory.cli import output

    if arguments[:1] == ["query"]:
        from claude_memory.cli import fast_query

        if request := fast_query.parse(arguments[1:]):
            return output.guarded(lambda: fast_query.run(*request), arguments)
    if arguments[:1] == ["mine"] and not any(word.startswith("-") for word in arguments):
        from claude_memory.cli import fast_mine

        return output.guarded(lambda: fast_mine.run(arguments[1:]), arguments)
    from claude_memory.cli import app

    return output.guarded(lambda: app.run(arguments), arguments)


if __name__ == "__main__":
    main()
