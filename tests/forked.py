"""Starts the program by forking a process that has imported it, since importing is most of a command's time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

_HOOKS = [f"claude_memory.hooks.{name}" for name in ("dispatch", "prompt", "session", "tool", "turn")]
_LIBRARIES = ["filelock", "jsonlines", "markdown_it", "regex", "wcmatch.glob", "yaml"]
_STREAMS = ("stdin", "stdout", "stderr")


def can_run(env):
    """Not if the variables would change how Python starts."""
    is_special = any(name.startswith(("PYTHON", "LC_")) for name in env) or env.get("LANG") != "C.UTF-8"
    return sys.platform == "linux" and not is_special


@cache
def _context():
    commands = Path(__file__).parent.parent.glob("claude_memory/cli/commands/*.py")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        [
            "claude_memory.__main__",
            *(f"claude_memory.cli.commands.{path.stem}" for path in commands),
            *_HOOKS,
            *_LIBRARIES,
        ]
    )
    return context


def run(command, data, cwd, env, timeout):
    try:
        os.getcwd()
    except FileNotFoundError:  # The test has replaced its home, and multiprocessing asks for the folder.
        os.chdir(cwd)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "stdin").write_bytes(data)
        process = _context().Process(target=_main, args=(command, folder, str(cwd), env))
        process.start()
        process.join(timeout)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(command, timeout)
        printed = [Path(folder, name).read_bytes() for name in _STREAMS[1:]]
    return subprocess.CompletedProcess(command, process.exitcode, *printed)


def _main(command, folder, cwd, env):
    from claude_memory.__main__ import main

    for number, name in enumerate(_STREAMS):
        os.dup2(os.open(os.path.join(folder, name), os.O_RDWR | os.O_CREAT), number)
        mode, errors = ("w", "backslashreplace") if number else ("r", "surrogateescape")
        setattr(sys, name, open(number, mode, encoding="utf-8", errors=errors, closefd=False))  # noqa: SIM115
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update({name: str(value) for name, value in env.items()})
    time.tzset()
    sys.argv = command
    main()
