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

_READ_INPUT = {"--batch", "--stdin", "fast-import"}


def install() -> None:
    from pip._vendor.distlib.scripts import ScriptMaker

    maker = ScriptMaker(None, sysconfig.get_path("scripts"))
    maker.clobber, maker.variants = True, {""}
    maker.make("git = wine_git:main")


def _on_host(word: str) -> str:
    if not (found := re.fullmatch(r"(--[\w-]+=)?([A-Za-z]:[\\/].*)", word)):
        return word
    convert = ctypes.cdll.kernel32.wine_get_unix_file_name
    convert.restype = ctypes.c_char_p
    return (found[1] or "") + convert(ctypes.c_wchar_p(found[2])).decode()


def run(arguments: list[str], given: bytes, cwd: str, env: dict[str, str]) -> tuple[int, bytes, bytes]:
    settings = {name: value for name, value in env.items() if name.startswith(("GIT_", "XDG_"))}
    settings |= {"HOME": env["USERPROFILE"], "PATH": "/usr/local/bin:/usr/bin:/bin"}
    assignments = [f"{name}={_on_host(value)}" for name, value in settings.items()]
    git = shlex.join(["/usr/bin/env", "-i", "-C", _on_host(cwd), *assignments, "git", *map(_on_host, arguments)])
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        script = f"cd {shlex.quote(_on_host(name))}\n{git} <in >out 2>err\necho $? >ending\n/bin/mv ending code\n"
        (folder / "script").write_bytes(script.encode())
        (folder / "in").write_bytes(given)
        # Wine starts a host program but gives no handle to wait on, so its end shows as a file.
        _winapi.CreateProcess(r"Z:\bin\sh", f'sh "{_on_host(name)}/script"', None, None, False, 0, None, None, None)
        while not (folder / "code").exists():
            time.sleep(0.005)
        return int((folder / "code").read_text()), (folder / "out").read_bytes(), (folder / "err").read_bytes()


def main() -> int:
    given = sys.stdin.buffer.read() if _READ_INPUT & set(sys.argv) else b""
    code, output, errors = run(sys.argv[1:], given, os.getcwd(), dict(os.environ))
    sys.stdout.buffer.write(output)
    sys.stderr.buffer.write(errors)
    return code
