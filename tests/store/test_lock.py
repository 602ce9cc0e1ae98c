"""No acknowledged write is lost, and no user's byte is damaged. benchmarks/faults.py runs these at full size."""

import sys
from concurrent.futures import ThreadPoolExecutor

import filelock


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


def test_a_held_lock_stops_no_hook(user):
    user.run("guard", user.rule("Never force push"), "--mode", "deny", "--command", "git push -f")
    user.seed("The cache is now stale")
    with filelock.FileLock(user.store / "lock"):
        assert user.bash("git push -f")["permissionDecision"] == "deny"
        assert user.session("Hello").hook() == {}
        assert "holding" in user.run("doctor", code=1).stdout
