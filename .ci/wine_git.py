"""Stands in for git.exe under Wine, by running the host's git. That git cannot start Windows programs."""

import _winapi
import ctypes
import os
import re
import shlex
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

# git reads its standard input only if it is given one of these.
_ARGUMENTS_THAT_READ_STDIN = {"--batch", "--stdin", "fast-import"}
# A Windows path with a drive letter, alone or as the value of an option.
_WINDOWS_PATH_ARGUMENT = r"(?P<option>--[\w-]+=)?(?P<path>[A-Za-z]:[\\/].*)"


def install() -> None:
    """Create a git.exe in Python's scripts folder that runs this module's `main`."""
    from pip._vendor.distlib.scripts import ScriptMaker

    maker = ScriptMaker(None, sysconfig.get_path("scripts"))
    maker.clobber = True
    maker.variants = {""}  # Make only git.exe, and no copy with Python's version in its name.
    maker.make("git = wine_git:main")


def _to_host_path(argument: str) -> str:
    """Convert a Windows path, alone or after "--option=", to the host's Unix path. Return other text unchanged."""
    match = re.fullmatch(_WINDOWS_PATH_ARGUMENT, argument)
    if not match:
        return argument

    get_unix_file_name = ctypes.cdll.kernel32.wine_get_unix_file_name
    get_unix_file_name.restype = ctypes.c_char_p
    host_path = get_unix_file_name(ctypes.c_wchar_p(match["path"])).decode()
    return (match["option"] or "") + host_path


def _host_git_command_line(arguments: list[str], cwd: str, env: dict[str, str]) -> str:
    """Return the shell command that runs the host's git in `cwd`, with host paths and only git's own variables."""
    variables = {name: value for name, value in env.items() if name.startswith(("GIT_", "XDG_"))}
    variables |= {"HOME": env["USERPROFILE"], "PATH": "/usr/local/bin:/usr/bin:/bin"}
    assignments = [f"{name}={_to_host_path(value)}" for name, value in variables.items()]
    host_arguments = [_to_host_path(argument) for argument in arguments]
    return shlex.join(["/usr/bin/env", "-i", "-C", _to_host_path(cwd), *assignments, "git", *host_arguments])


def run_host_git(arguments: list[str], stdin: bytes, cwd: str, env: dict[str, str]) -> tuple[int, bytes, bytes]:
    """Run the host's git from inside Wine, and return its exit code, its stdout and its stderr."""
    git_command = _host_git_command_line(arguments, cwd, env)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder_name:
        folder = Path(folder_name)
        host_folder = _to_host_path(folder_name)
        # The exit code is renamed into place, so that it is never read half written.
        script = f"cd {shlex.quote(host_folder)}\n{git_command} <in >out 2>err\necho $? >ending\n/bin/mv ending code\n"
        (folder / "script").write_bytes(script.encode())
        (folder / "in").write_bytes(stdin)

        # Wine starts a host program but gives no handle to wait on, so this waits for the exit code's file.
        _winapi.CreateProcess(r"Z:\bin\sh", f'sh "{host_folder}/script"', None, None, False, 0, None, None, None)
        while not (folder / "code").exists():
            time.sleep(0.005)

        exit_code = int((folder / "code").read_text())
        return exit_code, (folder / "out").read_bytes(), (folder / "err").read_bytes()


def main() -> int:
    """Act as git.exe: pass this process's arguments and input to the host's git, and relay its output and exit code."""
    stdin = b""
    if not _ARGUMENTS_THAT_READ_STDIN.isdisjoint(sys.argv):
        stdin = sys.stdin.buffer.read()

    exit_code, stdout, stderr = run_host_git(sys.argv[1:], stdin, os.getcwd(), dict(os.environ))
    sys.stdout.buffer.write(stdout)
    sys.stderr.buffer.write(stderr)
    return exit_code
