import json
import time

from support import day

from claude_memory.store.session import MAX_SESSIONS


def test_the_inbox_stays_small(user):
    (identifier,) = user.seed("Use pnpm instead of npm")
    sessions = user.store / "inbox/sessions"
    sessions.mkdir(parents=True)
    for number in range(MAX_SESSIONS + 1):
        (sessions / str(number)).touch()
    (user.store / "inbox/events.jsonl").write_text(
        (json.dumps({"at": day(0), "accessed": [identifier]}) + "\n") * 5000 + '{"torn'
    )
    user.hook("SessionStart", source="startup")
    user.hook("SessionEnd")
    deadline = time.monotonic() + 20  # A process that outlives the hook folds the events in.
    while [path.name for path in (user.store / "inbox").iterdir()] != ["sessions"]:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    user.run("stats")  # Waits for its lock.
    assert len(list(sessions.iterdir())) < MAX_SESSIONS
    assert user.stored()[identifier]["accessCount"] == 5000


def test_a_search_of_a_large_store_leaves_its_count_for_the_next_command(user):
    padding = [{"pattern": f"Filler {number}", "why": "x" * 9000} for number in range(130)]
    identifier, *_ = user.seed("Sign release tags", *padding)
    user.run("query", "release")
    user.run("query", "release")
    assert not user.stored()[identifier].get("accessCount")
    assert user.json("show", identifier)["pattern"]["accessCount"] == user.stored()[identifier]["accessCount"] == 2
