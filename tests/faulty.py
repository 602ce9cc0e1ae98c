"""Runs a command with a crash or a full disk at a chosen step of its writing."""

import errno
import itertools
import json
import os
import shutil
import signal
import sys
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from support import AGENT, User, snapshot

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


def run(user, command, fault, step=0, after="", **options):
    return user.shell(sys.executable, __file__, fault, step, after, *command, code=None, **options)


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


class Writer(NamedTuple):
    command: list[str]
    stdin: str = ""
    env: dict[str, str] | None = None
    # What follows in any case, and must bring the work to its end. Without one, the work is done wholly or not at all.
    sequel: Callable[[], object] | None = None
    others: tuple[User, ...] = ()


def stop_hook(user, session):
    payload = {"hook_event_name": "Stop", "session_id": session.id, "transcript_path": str(session.path)}
    return Writer(["hook"], json.dumps(payload | {"cwd": str(user.cwd)}), sequel=lambda: session.hook("SessionEnd"))


def capturing(user):
    return stop_hook(user, user.session("From now on, run the linter before you commit", on=2))


def applying(user):
    user.session("use the logger not print", on=2).hook()
    page = user.json("reflect", "--for-claude", env=AGENT)
    leads = [lead["id"] for lead in page["leads"] if "logger" in lead["text"]]
    lessons = json.dumps([{"text": "Use the logger, not print", "leads": leads}])
    return Writer(["reflect", "--apply", "-", "--page", page["page"]], lessons, AGENT)


def syncing(user):
    remote, laptop = user.home.with_name("remote.git"), User(user.home.with_name("laptop"))
    user.git("init", "-q", "--bare", remote)
    for one in (user, laptop):
        one.run("sync-store", remote)
    for one in (laptop, user):
        one.add("Pin versions")
        one.add(f"Back up the {one.home.name}" if one is laptop else "Write the changelog")
    laptop.run("sync-store")
    return Writer(["sync-store"], sequel=lambda: [one.run("sync-store") for one in (user, laptop)], others=(laptop,))


def in_project(user):
    folder = user.repository()
    user.rule("Use pnpm here", "--project")
    user.session("Look at the basket", on=2).hook()
    return folder


def relocating(user):
    old = in_project(user)
    user.cwd = old.rename(user.home / "moved")
    return Writer(["relocate", str(old)])


def gaining_a_remote(user):
    in_project(user)
    user.git("remote", "add", "origin", "git@example.invalid:team/shop.git")
    return capturing(user)


WRITERS = {
    "capturing": capturing,
    "reflect --apply": applying,
    "relocate": relocating,
    "gaining a remote": gaining_a_remote,
    "sync-store": syncing,
}


def meaning(user):
    """What the store holds, without its random ids."""
    patterns = [
        (one["pattern"], one.get("project", ""), one["occurrences"], one["active"]) for one in user.stored().values()
    ]
    rules = [(one["rule"], one.get("project", "")) for one in json.loads(user.rules_file.read_bytes())["rules"]]
    entries = [
        [line for line in path.read_text().splitlines() if line.startswith(("- ", "**Project", "**Repository"))]
        for path in (user.store / "diary").glob("*.md")
    ]
    return sorted(patterns), sorted(rules), sorted(entries)


def writer_at_each_step(user, scene, fault):
    """After the fault come only the writer's sequel and the start of a new session."""
    prepare(user)
    writer, world = scene(user), user.home.parent
    saved = world.with_name(f"{world.name}-saved")
    shutil.copytree(world, saved)

    def state():
        return [meaning(one) for one in (user, *writer.others)]

    def attempt(step):
        # A checkout is known by the birth of its .git, so that stays where it is.
        for part in (user.config, *(one.config for one in writer.others), *world.glob("*.git")):
            shutil.rmtree(part)
            shutil.copytree(saved / part.relative_to(world), part)
        done = run(user, writer.command, fault, step, stdin=writer.stdin, env=writer.env)
        if writer.sequel:
            writer.sequel()
        told = user.hook("SessionStart", session="later", source="startup").get("additionalContext", "")
        assert user.claude_md.read_bytes().startswith(USERS_TEXT)
        return done, state(), "Use pnpm here" in told

    before = state()
    _, *after = attempt(0)
    assert after[0] != before, "the writer wrote nothing"
    outcomes = Counter()
    for step in itertools.count(1):
        done, *found = attempt(step)
        is_undone = found[0] == before and done.returncode and not writer.sequel
        outcome = "after" if found == after else "before" if is_undone else "wrong"
        if outcome == "wrong":
            print(f"{scene.__name__}, {fault} at step {step}: {found} and not {after}", file=sys.stderr, flush=True)
        elif done.returncode == 0 and INJECTED not in done.stderr:
            return outcomes
        assert done.returncode or INJECTED in done.stderr, "it goes wrong with no fault"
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
