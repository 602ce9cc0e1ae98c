from claude_memory import clients
from claude_memory.core import actor
from claude_memory.store import history
from claude_memory.store.store import Store


def test_history_is_read_backwards_across_blocks(user, monkeypatch):
    ids = [user.add(text) for text in ("Sign tags", "Pin versions")]
    monkeypatch.setattr(history, "_BLOCK_BYTES", 7)
    assert [
        record["patterns"][0]["id"]
        for record in history.read_newest_first(Store(actor.current_person(), clients.current_client()))
    ] == ids[::-1]
