"""Learns a turn's bare orders as it ends. Most turns have none, and those load no more than this."""

from claude_memory.core import clock
from claude_memory.hooks.call import Call
from claude_memory.index.diary import Diary, Listing
from claude_memory.store.entry import Line, moment
from claude_memory.text import orders

_HEARD = "heard "


def from_new_words(call: Call) -> None:
    diary = Diary(call.store)
    for listed in diary.of_session(call.session_id)[:1]:
        prompts = diary.read_whole(listed.name).prompts
        if new := [line for line in prompts if orders.read(line.text) and _is_new(call, line)]:
            _learn(call, diary, listed, new)
            call.session.add([_HEARD + line.mark for line in new])


def _is_new(call: Call, line: Line) -> bool:
    # A session that is resumed much later is not said all over again.
    return _HEARD + line.mark not in call.session.flags and clock.days_since(moment(line.at) or clock.stamp()) <= 1


def _learn(call: Call, diary: Diary, listed: Listing, lines: list[Line]) -> None:
    from claude_memory.changes.change import Change
    from claude_memory.learn import bare_orders

    with Change(call.store, "learn") as change:
        learned = [bare_orders.learn(change, diary, listed, line, is_live=True) for line in lines]
    for saved in learned:
        if saved and saved.outcome != "unchanged":
            call.session.note_saved(saved.pattern["id"], saved.outcome)
