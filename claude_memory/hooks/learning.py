"""Learns from a turn as it ends. Most turns teach nothing, and those load no more than this."""

from claude_memory.core import clock
from claude_memory.hooks.call import Call
from claude_memory.index.diary import Diary, Listing
from claude_memory.store.entry import Line, moment
from claude_memory.text import signs

_HEARD = "heard "


def from_new_words(call: Call) -> None:
    diary = Diary(call.store)
    for listed in diary.of_session(call.session_id)[:1]:
        words = diary.read_whole(listed.name).words
        heard = max(map(int, call.session.under(_HEARD)), default=None)
        if heard is None:
            # A session that is resumed much later is not said all over again.
            heard = sum(clock.days_since(moment(line.at) or clock.stamp()) > 1 for line in words)
        if any(signs.may_instruct(line.text) or signs.may_withdraw(line.text) for line in words[heard:]):
            _learn(call, diary, listed, words, heard)
        call.session.add([f"{_HEARD}{len(words)}"])


def _learn(call: Call, diary: Diary, listed: Listing, words: list[Line], heard: int) -> None:
    from claude_memory.learn import instructions

    withdrawn = [words[at - 1] for at in range(max(heard, 1), len(words)) if instructions.takes_back(words[at].text)]
    if not withdrawn and not any(instructions.lasting(line.text) for line in words[heard:]):
        return
    from claude_memory.changes.change import Change
    from claude_memory.learn import plainly
    from claude_memory.rules.publish import publish_changed

    with Change(call.store, "learn") as change:
        retired = [one for line in withdrawn for one in plainly.take_back(change, diary, listed, line)]
        learned = plainly.learn(change, diary, listed, words[heard:], is_live=True)
        publish_changed(change)
    for identifier in retired:
        call.session.announce("withdrawn", identifier)
    for saved in learned:
        if saved.outcome != "unchanged":
            call.session.announce(saved.outcome, saved.pattern["id"])
