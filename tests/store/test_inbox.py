import json
import time


def test_a_search_of_a_large_store_leaves_its_count_for_the_next_command(user):
    padding = [{"pattern": f"Filler {number}", "why": "x" * 9000} for number in range(130)]
    identifier, *_ = user.seed("Sign release tags", *padding)
    user.run("query", "release")
    user.run("query", "release")
    assert not user.stored()[identifier].get("accessCount")
    assert user.json("show", identifier)["pattern"]["accessCount"] == user.stored()[identifier]["accessCount"] == 2


def test_a_full_inbox_is_folded_in_after_the_session_ends(user):
    identifier = user.add("Sign release tags")
    (user.store / "inbox").mkdir(exist_ok=True)
    event = json.dumps({"at": "2027-01-01T00:00:00Z", "accessed": [identifier]}) + "\n"
    (user.store / "inbox/events.jsonl").write_text(event * 4000)
    user.session("Hello").hook("SessionEnd")
    deadline = time.monotonic() + 20
    while user.stored()[identifier]["accessCount"] != 4000:
        assert time.monotonic() < deadline
        time.sleep(0.05)
