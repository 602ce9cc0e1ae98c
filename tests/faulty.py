"""Runs a command with a crash or a full disk at a chosen step of its writing."""

import errno
import itertools
import json
import os
import shutil
import signal
import sys
from collections import Counter

from support import snapshot

USERS_TEXT = b"\xef\xbb\xbf# Mine\r\nnot UTF-8: \xff\r\n"
INJECTED = "a fault was injected"
COMMANDS = {
    "promote": ["promote", "b"],
    "add-pattern": ["add-pattern", "Write the changelog"],
    "sync-rules": ["sync-rules"],
    "supersede": ["supersede", "a", "b"],
    "forget": ["forget", "a"],
    "undo": ["undo"],
    "reflect": ["reflect"],
    "diary add": ["diary", "add", "note.md"],
    "import": ["import", "note.md"],
    "purge": ["forget", "a", "--purge", "--yes"],
    "compact": ["compact", "--older-than", "0"],
}


def prepare(user):
    user.seed({"id": "a", "pattern": "Sign tags"}, {"id": "b", "pattern": "Pin versions"})
    user.claude_md.write_bytes(USERS_TEXT)
    (user.home / "note.md").write_text("## Preferences\n- Keep commits small\n")
    user.run("diary", "add", "note.md")
    user.run("promote", "a")
    user.on_day(2)


def run(user, command, fault, step=0, after=""):
    return user.shell(sys.executable, __file__, fault, step, after, *command, code=None)


def shape(user):
    """Ids are random, so a finished change is known by the sizes of its files."""
    return sorted(
        (os.path.dirname(name), len(data) if ".gz" not in name else 0) for name, data in snapshot(user.home).items()
    )


def at_each_step(user, command, fault):
    prepare(user)
    saved = user.home.with_name("saved")
    shutil.copytree(user.home, saved)
    before = snapshot(user.home)
    user.run(*command)
    after, outcomes = shape(user), Counter()
    for step in itertools.count(1):
        shutil.rmtree(user.home)
        shutil.copytree(saved, user.home)
        done = run(user, command, fault, step)
        user.run("query", "tags", "--no-track")
        outcome = "before" if snapshot(user.home) == before else "after"
        assert outcome == "before" or shape(user) == after, (step, done)
        assert outcome == "after" or done.returncode, "an acknowledged write was lost"
        assert outcome == "before" or "othing was saved" not in done.stderr
        assert user.claude_md.read_bytes().startswith(USERS_TEXT)
        listed = json.loads(user.run("list-patterns", "--json").stdout)["patterns"]
        assert {one["id"]: one["active"] for one in listed} == {
            key: one["active"] for key, one in user.stored().items()
        }
        # A fault in writing the cache does not fail the command, so success alone does not mean that no step is left.
        if done.returncode == 0 and INJECTED not in done.stderr:
            return outcomes
        outcomes[outcome] += 1
    raise AssertionError


def main(fault, step, after, *command):
    steps = itertools.count(1)

    def wrap(name):
        real = getattr(os, name)

        def call(*arguments, **options):
            result = real(*arguments, **options) if fault == "kill" else None
            if next(steps) == int(step) or (after and str(arguments[-1]).endswith(after)):
                if fault == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                print(INJECTED, file=sys.stderr, flush=True)
                raise OSError(errno.ENOSPC, "No space left on device")
            return result if fault == "kill" else real(*arguments, **options)

        setattr(os, name, call)

    for name in ("fsync", "replace", "remove", "open") if fault == "kill" else ("fsync", "replace"):
        wrap(name)
    from claude_memory import __main__ as entry

    sys.argv = ["claude-memory", *command]
    entry.main()


if __name__ == "__main__":
    main(*sys.argv[1:])
