"""A pytest plugin that spares Wine most process starts, each of which takes about a second there.

`subprocess.run` calls the host's git directly, and runs the program in a Windows process that is used again. Our own
modules are loaded anew each time, and only the libraries stay.
"""

import gc
import importlib.machinery
import locale
import os
import pickle
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import wine_git

_really_run = subprocess.run
_PLAIN_OPTIONS = {"input", "capture_output", "timeout", "cwd", "env", "check", "stdin"}
_idle = []


def _run(command, **options):
    words = [] if isinstance(command, str) else list(map(str, command))
    name, env = Path(words[0]).name if words else "", dict(options.get("env") or os.environ)
    is_plain = options.keys() <= _PLAIN_OPTIONS and options.get("capture_output")
    is_plain = is_plain and options.get("stdin") in (None, subprocess.DEVNULL)
    is_ours = name == "claude-memory.exe" and not any(variable.startswith("PYTHON") for variable in env)
    has_git = name == "git" and os.path.dirname(sys.executable) in env.get("PATH", "")
    if not is_plain or not (is_ours or has_git):
        return _really_run(command, **options)
    call = options.get("input") or b"", os.path.abspath(options.get("cwd") or "."), env
    done = subprocess.CompletedProcess(command, *(_ask(words, *call) if is_ours else wine_git.run(words[1:], *call)))
    if options.get("check"):
        done.check_returncode()
    return done


def _ask(*call):
    try:
        worker = _idle.pop()
    except IndexError:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        worker = subprocess.Popen([sys.executable, __file__], cwd=tempfile.gettempdir(), **pipes)
    pickle.dump(call, worker.stdin)
    worker.stdin.flush()
    answer = pickle.load(worker.stdout)
    _idle.append(worker)
    return answer


class _Remembered:
    """Finds and reads each of our modules once."""

    def __init__(self):
        self._found = {}

    def find_spec(self, name, path, target=None):
        if not name.startswith("claude_memory"):
            return None
        if name not in self._found:
            spec = importlib.machinery.PathFinder.find_spec(name, path)
            self._found[name] = spec and (spec, spec.loader.get_code(name))
            if spec:
                spec.loader = self
        return self._found[name] and self._found[name][0]

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        exec(self._found[module.__name__][1], vars(module))


def _exit_code():
    try:
        importlib.import_module("claude_memory.__main__").main()
    except SystemExit as stop:
        return stop.code or 0
    except Exception:
        traceback.print_exc()
    return 1


def _serve():
    calls, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os._exit, encoding, paths = sys.exit, locale.getencoding(), sys.path[1:]
    sys.meta_path.insert(0, _Remembered())
    streams = [tempfile.TemporaryFile(buffering=0) for _ in range(3)]  # noqa: SIM115
    while calls.peek():
        sys.argv, given, cwd, env = pickle.load(calls)
        for number, (name, file) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
            file.seek(0)
            file.truncate()
            file.write(b"" if number else given)
            file.seek(0)
            os.dup2(file.fileno(), number)
            setattr(sys, name, open(number, "w" if number else "r", encoding=encoding, closefd=False))  # noqa: SIM115
        os.environ.clear()
        os.environ.update({name: str(value) for name, value in env.items()})
        os.chdir(cwd)
        sys.path[:] = paths
        code = _exit_code()
        sys.stdout.flush()
        sys.stderr.flush()
        # Windows would not let a test move a folder that is still in use.
        os.chdir(os.path.dirname(sys.executable))
        for name in [name for name in sys.modules if name.startswith("claude_memory")]:
            del sys.modules[name]
        gc.collect()
        pickle.dump((code, *(file.seek(0) or file.read() for file in streams[1:])), answers)
        answers.flush()


subprocess.run = _run
if __name__ == "__main__":
    _serve()
