"""No acknowledged write is lost, and no user's byte is damaged. benchmarks/faults.py runs these at full size."""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import faulty
import filelock
import pytest
from support import BEGIN, PROGRAM, block_of, snapshot

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


def test_parallel_writers_lose_and_refuse_nothing(user):
    script = (
        "import sys; from claude_memory import clients; from claude_memory.core import actor; "
        "from claude_memory.store.store import Store; from claude_memory.learn.remember import Lesson, remember\n"
        "for n in range(25): remember(Store(actor.current_person(), clients.current_client()), "
        "Lesson(f'lesson {sys.argv[1]} {n}' if n % 5 else 'shared'))"
    )
    with ThreadPoolExecutor(9) as pool:
        jobs = [pool.submit(user.shell, sys.executable, "-c", script, worker) for worker in range(8)]
        jobs.append(pool.submit(lambda: [user.run(*command) for command in [("query", "lesson"), ("curate",)] * 3]))
        for job in jobs:
            job.result()
    stored = list(user.stored().values())
    assert len(stored) == 8 * 20 + 1
    assert [one["occurrences"] for one in stored if one["pattern"] == "shared"] == [40]


def test_parallel_diary_entries_never_share_a_name(user):
    with ThreadPoolExecutor(6) as pool:
        names = set(pool.map(lambda number: user.json("diary", "add", stdin=f"note {number}")["entry"], range(6)))
    assert len(names) == 6


@posix_only
@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("command", ["promote", "add-pattern"])
def test_a_fault_at_each_step_leaves_all_or_nothing(user, fault, command):
    outcomes = faulty.at_each_step(user, faulty.COMMANDS[command], fault)
    assert outcomes["before"]
    assert outcomes["after"]


@posix_only
def test_the_first_brief_after_a_killed_relocation_is_whole(user):
    faulty.prepare(user)
    faulty.run(user, faulty.relocating(user).command, "kill", after="journal.committed")
    assert "Use pnpm here" in user.brief()


@posix_only
def test_recovery_keeps_an_edit_made_after_the_crash(user):
    faulty.prepare(user)
    faulty.run(user, faulty.COMMANDS["promote"], "kill", after="journal.committed")
    user.claude_md.write_text("rewritten by hand\n")
    user.run("stats")
    assert user.claude_md.read_text() == "rewritten by hand\n"
    assert not list(user.home.rglob("*.tmp"))
    assert "CLAUDE.md was edited since" in user.run("doctor", code=1).stdout


@posix_only
def test_recovery_outlives_a_cleaned_working_tree(user):
    faulty.prepare(user)
    faulty.run(user, faulty.COMMANDS["promote"], "kill", after="journal.committed")
    (user.config / ".CLAUDE.md.claude-memory.tmp").unlink()
    user.run("stats")
    assert b"Pin versions" in user.claude_md.read_bytes()


@posix_only
def test_a_real_size_limit_changes_nothing(user):
    import resource

    user.seed(*(f"Lesson number {number}" for number in range(300)))
    user.run("stats")
    before = snapshot(user.home)
    done = user.run(
        "sync-rules", code=3, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    )
    assert "Error" in done.stderr
    assert snapshot(user.home) == before


@pytest.mark.parametrize("damage", ["deleted", "garbage", "cut", "holed"])
def test_a_damaged_cache_is_rebuilt(user, damage):
    user.seed(*(f"Lesson number {number}" for number in range(300)), "Sign tags")
    user.run("stats")
    (path,) = (user.store / "cache").glob("*.sqlite")
    data = path.read_bytes()
    path.write_bytes(
        {"garbage": b"x" * 9000, "cut": data[:20_000], "holed": data[:8192] + b"\xff" * (len(data) - 8192)}.get(
            damage, b""
        )
    )
    if damage == "deleted":
        shutil.rmtree(path.parent)
    assert user.json("add-pattern", "sign tags")["pattern"]["occurrences"] == 4


@posix_only
def test_a_read_only_store_still_answers(user):
    user.run("guard", user.rule("Never force push"), "--mode", "deny", "--command", "git push -f")
    user.seed("Sign release tags")
    # root ignores file modes unless it gives that power up.
    prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else []
    if prefix and (not shutil.which("setpriv") or user.shell(*prefix, "true", code=None).returncode):
        pytest.skip("can't drop root's rights")
    user.shell("chmod", "-R", "a-w", user.store)
    try:
        assert "Sign release tags" in user.shell(*prefix, PROGRAM, "query", "tags").stdout
        assert "Permission denied" in user.shell(*prefix, PROGRAM, "add-pattern", "More", code=3).stderr
        payload = json.dumps(
            {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git push -f"}}
        )
        assert '"deny"' in user.shell(*prefix, PROGRAM, "hook", stdin=payload).stdout
        assert "read-only" in user.shell(*prefix, PROGRAM, "doctor", code=1).stdout
    finally:
        user.shell("chmod", "-R", "u+w", user.store)


def test_a_held_lock_stops_no_hook(user):
    user.run("guard", user.rule("Never force push"), "--mode", "deny", "--command", "git push -f")
    user.seed("The cache is now stale")
    with filelock.FileLock(user.store / "lock"):
        assert user.bash("git push -f")["permissionDecision"] == "deny"
        assert user.session("Hello").hook() == {}
        assert "holding" in user.run("doctor", code=1).stdout


def test_a_clock_that_jumps_loses_nothing(user):
    identifier = user.rule("Sign tags")
    for number in (4000, -4000, 0):
        user.on_day(number)
        user.run("curate")
        assert user.found("tags") == ["Sign tags"]
    assert block_of(user.claude_md) == ["Sign tags"]
    assert list(user.stored()) == [identifier]


@posix_only
def test_input_past_a_limit_is_refused_under_a_memory_cap(user):
    import resource

    capped = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))}
    huge = user.home / "huge.md"
    with huge.open("wb") as file:
        file.write(BEGIN.encode())
        file.truncate(2 << 30)
    os.link(huge, user.home / "huge.json")
    identifier = user.add("Sign tags")
    assert "2,000" in user.run("add-pattern", "x" * 2001, code=2, **capped).stderr
    assert "20,000" in user.run("query", "x" * 20_001, code=2, **capped).stderr
    assert "10 MB" in user.run("diary", "add", huge, code=2, **capped).stderr
    assert "10 MB" in user.shell("sh", "-c", "claude-memory diary add < huge.md", code=2, **capped).stderr
    assert "MB" in user.run("import", "huge.json", code=2, **capped).stderr
    user.shell("sh", "-c", "claude-memory hook < huge.md", **capped)
    assert "50 MB" in user.faults()
    os.link(huge, user.claude_md)
    assert "10 MB" in user.run("promote", identifier, code=3, **capped).stderr
    user.rules_file.parent.mkdir(exist_ok=True)
    os.link(huge, user.rules_file)
    assert "100 MB" in user.run("curate", code=3, **capped).stderr


@posix_only
def test_under_a_size_limit_add_pattern_tells_the_truth(user):
    import resource

    user.add("Sign tags")
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))}
    done = user.run("add-pattern", "Pin versions", code=None, **limited)
    assert (done.returncode == 0) == ("Pin versions" in user.texts())
