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


def install() -> None:
    from pip._vendor.distlib.scripts import ScriptMaker

    maker = ScriptMaker(None, sysconfig.get_path("scripts"))
    maker.clobber, maker.variants = True, {""}
    maker.make("git = wine_git:main")


def _on_host(word: str) -> str:
    if not re.match(r"[A-Za-z]:[\\/]", word):
        return word
    convert = ctypes.cdll.kernel32.wine_get_unix_file_name
    convert.restype = ctypes.c_char_p
    return convert(ctypes.c_wchar_p(word)).decode()


def main() -> int:
    settings = {name: value for name, value in os.environ.items() if name.startswith("GIT_")}
    settings |= {"HOME": os.environ["USERPROFILE"], "PATH": "/usr/local/bin:/usr/bin:/bin"}
    assignments = [f"{name}={_on_host(value)}" for name, value in settings.items()]
    git = shlex.join(
        ["/usr/bin/env", "-i", "-C", _on_host(os.getcwd()), *assignments, "git", *map(_on_host, sys.argv[1:])]
    )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        script = os.path.join(folder, "script")
        with open(script, "w", encoding="utf-8", newline="\n") as file:
            file.write(f"cd {shlex.quote(_on_host(folder))}\n{git} </dev/null >out 2>err\n")
            file.write("echo $? >ending\n/bin/mv ending code\n")
        # Wine starts a host program but gives no handle to wait on, so its end shows as a file.
        _winapi.CreateProcess(r"Z:\bin\sh", f'sh "{_on_host(script)}"', None, None, False, 0, None, None, None)
        while not os.path.exists(os.path.join(folder, "code")):
            time.sleep(0.005)
        for name, stream in (("out", sys.stdout), ("err", sys.stderr)):
            with open(os.path.join(folder, name), "rb") as output:
                stream.buffer.write(output.read())
        with open(os.path.join(folder, "code")) as code:
            return int(code.read())
