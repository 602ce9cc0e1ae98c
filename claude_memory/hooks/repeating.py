"""Sends the brief again once the conversation has grown so far that it may have faded."""

from __future__ import annotations

import os

from claude_memory.store.session import Hook

_NEVER = 10**9


def note_sent(hook: Hook) -> None:
    hook.session.drop("briefed")
    hook.session.add("briefed", str(_size(hook)))


def _is_due(hook: Hook) -> bool:
    every, sent = hook.store.settings["brief_again_tokens"], hook.session.values("briefed")
    if "early" in sent:
        from claude_memory.store import sync_folder

        return sync_folder.has_synced(hook.store)
    sent_at = max(map(int, filter(str.isdigit, sent)), default=0)
    # A token takes a byte at least, which spares most calls the reading. But some clients compact with no word to us.
    may_have_compacted = hook.event.kind == "prompt" and not hook.store.client.starts_again_after_compaction
    if not may_have_compacted and not (every and _size(hook) - sent_at >= every):
        return False
    return hook.store.client.transcripts.growth(hook.event.transcript, sent_at) >= (every or _NEVER)


def brief_if_due(hook: Hook) -> str:
    store = hook.store
    if hook.event.agent or not store.is_on("brief") or not _is_due(hook):
        return ""
    from claude_memory.recall import brief
    from claude_memory.store.index import repair

    # With the rules of the instruction files, which have faded as far.
    composed = repair.run(
        store, lambda _: brief.compose(store, hook.event.session, resumed=True, reads_claude_md=False)
    )
    hook.tell_again()
    hook.count(composed.used, composed.ids, composed.text)
    note_sent(hook)
    return composed.text


def _size(hook: Hook) -> int:
    return os.path.getsize(hook.event.transcript) if os.path.isfile(hook.event.transcript) else 0
