"""Every command holds the lock whenever it opens one of the store's files."""

import sys

import pytest
from invariants import every_door

WATCHED = """
import fcntl, os, sys
store = os.path.expanduser("~/.claude/memory/")
def watch(event, arguments):
    path = str(arguments[0]) if event == "open" else ""
    if path.startswith(store) and not path[len(store):].startswith(("lock", "cache", "inbox", "reflect.lock")):
        probe = os.open(store + "lock", os.O_RDWR)
        try:
            fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.write(2, f"UNLOCKED {path}\\n".encode())
        except OSError:
            pass
        os.close(probe)
sys.addaudithook(watch)
from claude_memory.__main__ import main
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="uses flock")
@pytest.mark.parametrize("name", every_door.NAMES)
def test_command(user, name):
    user.repository()
    user.session("Never force push").hook()
    identifier = user.rule("Sign tags", "--guard-command", "git tag")
    user.run("config", "hooks_off", "fixes")
    for arguments in every_door.invocations(name, [identifier]):
        done = user.shell(sys.executable, "-c", WATCHED, *arguments, code=None)
        assert "UNLOCKED" not in done.stderr, arguments
