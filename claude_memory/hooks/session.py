"""When a session or a subagent starts: the brief."""

import contextlib

from claude_memory.core.errors import Busy
from claude_memory.core.events import Answer
from claude_memory.hooks import notices, repeating
from claude_memory.recall import brief
from claude_memory.store import inbox
from claude_memory.store.session import Hook


def session_start(hook: Hook) -> Answer:
    start = hook.event.start
    _recover(hook)
    if start in ("compacted", "cleared"):
        hook.tell_again()
    elif start == "new":
        hook.session.prune_others()
    if inbox.put_off_so_far(hook.store):
        from claude_memory.hooks import turn

        turn.catch_up(hook.store)
    notice = "" if start == "compacted" else notices.at_start(hook)
    repeating.note_sent(hook)
    return Answer(_brief(hook, subagent=False), notice=notice)


def subagent_start(hook: Hook) -> Answer:
    _recover(hook)
    return Answer(_brief(hook, subagent=True))


def _recover(hook: Hook) -> None:
    """Taking the lock finishes what a crash cut short. The brief would otherwise mix the two states."""
    if hook.store.is_mid_change:
        with contextlib.suppress(Busy), hook.store:
            pass


def _brief(hook: Hook, subagent: bool) -> str:
    store, event = hook.store, hook.event
    if not store.is_on("brief"):
        return ""
    composed = brief.compose(
        store,
        event.session,
        resumed=event.start in ("compacted", "resumed"),
        subagent=subagent,
        reads_claude_md=store.client.instructions.are_loaded(event.agent_type if subagent else None, store.root),
    )
    hook.count(composed.used, composed.ids, composed.text, sessions=int(event.start in ("new", "cleared")))
    return composed.text
