"""A pytest plugin that spares Wine most process starts, each of which takes about a second there.

It replaces `subprocess.run`. The replacement calls the host's git directly, and runs claude-memory in a worker: a
Windows process that runs this file, and is used again. A worker loads our own modules anew for each run, and keeps only
the libraries.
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

_original_run = subprocess.run
_SUPPORTED_OPTIONS = {"input", "capture_output", "timeout", "cwd", "env", "check", "stdin"}
_idle_workers: list[subprocess.Popen] = []


def _run_without_new_process(command, **options) -> subprocess.CompletedProcess:
    """Stand in for `subprocess.run`: run claude-memory in a worker, git on the host, and anything else as usual."""
    if isinstance(command, str) or not command or not _are_options_supported(options):
        return _original_run(command, **options)

    argv = [str(argument) for argument in command]
    program_name = Path(argv[0]).name
    stdin = options.get("input") or b""
    cwd = os.path.abspath(options.get("cwd") or ".")
    env = dict(options.get("env") or os.environ)

    # Python reads its own variables only as it starts, which a worker has already done.
    has_python_variables = any(name.startswith("PYTHON") for name in env)
    is_git_on_path = os.path.dirname(sys.executable) in env.get("PATH", "")
    if program_name == "claude-memory.exe" and not has_python_variables:
        exit_code, stdout, stderr = _run_in_worker(argv, stdin, cwd, env)
    elif program_name == "git" and is_git_on_path:
        exit_code, stdout, stderr = wine_git.run_host_git(argv[1:], stdin, cwd, env)
    else:
        return _original_run(command, **options)

    result = subprocess.CompletedProcess(command, exit_code, stdout, stderr)
    if options.get("check"):
        result.check_returncode()
    return result


def _are_options_supported(options: dict) -> bool:
    """True if these options of `subprocess.run` capture the output as bytes, and need no process of their own."""
    if not options.keys() <= _SUPPORTED_OPTIONS or not options.get("capture_output"):
        return False
    return options.get("stdin") in (None, subprocess.DEVNULL)


def _run_in_worker(argv: list[str], stdin: bytes, cwd: str, env: dict[str, str]) -> tuple[int, bytes, bytes]:
    """Run claude-memory in an idle worker process, or in a new one. Return its exit code, stdout and stderr."""
    try:
        worker = _idle_workers.pop()
    except IndexError:
        pipe = subprocess.PIPE
        worker = subprocess.Popen(
            [sys.executable, __file__], cwd=tempfile.gettempdir(), stdin=pipe, stdout=pipe, stderr=pipe
        )

    pickle.dump((argv, stdin, cwd, env), worker.stdin)
    worker.stdin.flush()
    response = pickle.load(worker.stdout)
    _idle_workers.append(worker)
    return response


class _CachingImporter:
    """An import finder and loader that finds and reads each claude_memory module once, however often it is imported."""

    def __init__(self) -> None:
        self._specs = {}  # by module name; None for a module that does not exist
        self._code_objects = {}  # by module name

    def find_spec(self, name, path, target=None):
        """Return the cached import spec of a claude_memory module, or None for any other module."""
        if not name.startswith("claude_memory"):
            return None

        if name not in self._specs:
            spec = importlib.machinery.PathFinder.find_spec(name, path)
            if spec:
                self._code_objects[name] = spec.loader.get_code(name)
                spec.loader = self
            self._specs[name] = spec
        return self._specs[name]

    def create_module(self, spec):
        """Return None, which has Python create the module object as usual."""
        return

    def exec_module(self, module):
        """Run the module's cached code in its namespace."""
        exec(self._code_objects[module.__name__], vars(module))


def _run_claude_memory_main() -> int:
    """Import and run claude-memory's entry point in this process, and return the exit code that it would have had."""
    try:
        importlib.import_module("claude_memory.__main__").main()
    except SystemExit as exit_request:
        return exit_request.code or 0
    except Exception:
        traceback.print_exc()
    return 1


def _redirect_standard_streams(stream_files: list, stdin: bytes, encoding: str) -> None:
    """Point this process's stdin, stdout and stderr at three files: the first holds `stdin`, the others nothing."""
    for descriptor, (file, content) in enumerate(zip(stream_files, (stdin, b"", b""), strict=True)):
        file.seek(0)
        file.truncate()
        file.write(content)
        file.seek(0)
        os.dup2(file.fileno(), descriptor)

    sys.stdin = open(0, encoding=encoding, closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", encoding=encoding, closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", encoding=encoding, closefd=False)  # noqa: SIM115


def _unload_claude_memory_modules() -> None:
    """Remove claude_memory's modules from this process, so that the next run starts with none of their state."""
    module_names = [name for name in sys.modules if name.startswith("claude_memory")]
    for name in module_names:
        del sys.modules[name]
    gc.collect()


def _read_from_start(file) -> bytes:
    file.seek(0)
    return file.read()


def _serve_as_worker() -> None:
    """Run claude-memory once for each pickled request on stdin, and write its exit code and output to stdout."""
    # These copies keep the pipes to pytest, since each run redirects the standard streams.
    requests = open(os.dup(0), "rb")  # noqa: SIM115
    responses = open(os.dup(1), "wb")  # noqa: SIM115
    os._exit = sys.exit  # A run that ends with os._exit must not end the worker.
    encoding = locale.getencoding()
    import_paths = sys.path[1:]  # without this script's folder
    sys.meta_path.insert(0, _CachingImporter())
    stream_files = [tempfile.TemporaryFile(buffering=0) for _ in range(3)]  # noqa: SIM115
    _, stdout_file, stderr_file = stream_files

    while requests.peek():
        sys.argv, stdin, cwd, env = pickle.load(requests)
        _redirect_standard_streams(stream_files, stdin, encoding)
        os.environ.clear()
        os.environ.update({name: str(value) for name, value in env.items()})
        os.chdir(cwd)
        sys.path[:] = import_paths

        exit_code = _run_claude_memory_main()
        sys.stdout.flush()
        sys.stderr.flush()

        # Windows would not let a test move a folder that is still in use.
        os.chdir(os.path.dirname(sys.executable))
        _unload_claude_memory_modules()
        pickle.dump((exit_code, _read_from_start(stdout_file), _read_from_start(stderr_file)), responses)
        responses.flush()


subprocess.run = _run_without_new_process
if __name__ == "__main__":
    _serve_as_worker()
