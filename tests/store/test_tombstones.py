import json

from helpers.upkeep import SAID, learned, purge

from claude_memory import clients
from claude_memory.core import actor
from claude_memory.store import tombstones
from claude_memory.store.store import Store


def test_tombstones_scrub_an_older_copy_of_an_entry(user):
    session, identifier = learned(user)
    older = session.entry()
    purge(user, identifier)
    stones = tombstones.Tombstones(Store(actor.current_person(), clients.current_client()))
    assert identifier in stones.ids
    assert stones.erase_purged_text(older, "") == session.entry()
    assert stones.erase_purged_text(SAID, "2031") == SAID


def test_a_released_tombstone_file_opens(user):
    user.add("Sign tags")
    released = {"texts": {tombstones.text_digest("Use tabs"): "2030-01-01T00:00:00Z"}, "marks": []}
    (user.store / "purged.json").write_text(json.dumps(released))
    assert (
        tombstones.Tombstones(Store(actor.current_person(), clients.current_client())).erase_purged_text(
            "Hi. Use tabs.", ""
        )
        == "Hi. [purged]"
    )
