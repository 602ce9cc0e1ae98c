"""Runs groups of command lines, each in a process of its own, and puts the home back after each group.

Each also reports, as HELD or UNLOCKED, the state of the lock whenever it opens a file of the store.
"""

import fcntl
import json
import os
import shutil
import sys
import tempfile

from claude_memory.__main__ import main
from claude_memory.cli import app

HOME, FOLDER = os.path.expanduser("~"), os.getcwd()
CRASHED = 70
STORE = os.path.join(HOME, ".claude/memory/")


def watch(event, arguments):
    path = str(arguments[0]) if event == "open" else ""
    if path.startswith(STORE) and not path.removeprefix(STORE).startswith(
        ("lock", "cache", "inbox", "reflect.lock", "sync/lock")
    ):
        probe = os.open(STORE + "lock", os.O_RDWR)
        try:
            fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.write(2, f"UNLOCKED {path}\n".encode())
        except OSError:
            os.write(2, b"HELD\n")
        os.close(probe)


def run(arguments, given):
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as output:
        stdin.write(given.encode())
        stdin.seek(0)
        if not (child := os.fork()):
            for file, number in ((stdin, 0), (output, 1), (output, 2)):
                os.dup2(file.fileno(), number)
            os.chdir(FOLDER)
            sys.argv[1:] = arguments
            sys.addaudithook(watch)
            code = CRASHED
            try:
                main()
                code = 0
            except SystemExit as stop:
                code = stop.code
            except Exception:
                sys.excepthook(*sys.exc_info())
            finally:
                sys.stdout.flush()
                os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output.seek(0)
        return arguments, code, output.read().decode()


plan, results = json.load(sys.stdin), []
app.build_typer_app()
with tempfile.TemporaryDirectory() as saved:
    shutil.copytree(HOME, saved, symlinks=True, dirs_exist_ok=True)
    for group in plan:
        results += [run(*step) for step in group]
        shutil.rmtree(HOME)
        shutil.copytree(saved, HOME, symlinks=True)
print(json.dumps(results))
