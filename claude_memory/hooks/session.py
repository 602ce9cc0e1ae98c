"""Handles the start of a session or of a subagent, by sending the brief."""

import contextlib

from claude_memory.core.errors import Busy
from claude_memory.core.events import HookAnswer
from claude_memory.hooks import notices, repeat_brief
from claude_memory.recall import brief
from claude_memory.store import inbox
from claude_memory.store.session import Hook, prune_old_sessions


def handle_session_start(hook: Hook) -> HookAnswer:
    """Tidy up after earlier sessions, and return the brief for the agent with any notice for the user."""
    _finish_interrupted_change(hook)

    start_kind = hook.event.start
    if start_kind in ("compacted", "cleared"):
        hook.session.forget_all_deliveries(hook.event.agent)
    elif start_kind == "new":
        prune_old_sessions(hook.store)

    if inbox.deferred_captures(hook.store):
        from claude_memory.hooks import turn

        turn.run_deferred_captures(hook.store)

    notice = ""
    if start_kind != "compacted":
        notice = notices.session_start_notice(hook)

    repeat_brief.record_brief_sent(hook)
    return HookAnswer(context=_compose_brief(hook, for_subagent=False), notice=notice)


def handle_subagent_start(hook: Hook) -> HookAnswer:
    """Return the brief for a subagent that is starting."""
    _finish_interrupted_change(hook)
    return HookAnswer(context=_compose_brief(hook, for_subagent=True))


def _finish_interrupted_change(hook: Hook) -> None:
    """Finish or undo a change to the store that a crash cut short, so that the brief does not mix two states."""
    if hook.store.has_unfinished_change:
        # Taking the store's lock does the recovery.
        with contextlib.suppress(Busy), hook.store:
            pass


def _compose_brief(hook: Hook, *, for_subagent: bool) -> str:
    """Return the text of the brief, and record its patterns as delivered. Return "" if briefs are turned off."""
    store = hook.store
    event = hook.event
    if not store.is_hook_enabled("brief"):
        return ""

    agent_type = event.agent_type if for_subagent else None
    composed = brief.compose_brief(
        store,
        event.session,
        resumed=event.start in ("compacted", "resumed"),
        subagent=for_subagent,
        reads_claude_md=store.client.instructions.are_loaded(agent_type, store.root),
    )

    is_new_session = event.start in ("new", "cleared")
    hook.record_usage(
        composed.text, used_ids=composed.used_ids, delivered_ids=composed.ids, sessions=int(is_new_session)
    )
    return composed.text
