"""Sends the brief again once the conversation has grown so much that the agent may have lost sight of it."""

from __future__ import annotations

import os

from claude_memory.store.session import Hook

# The growth that a client reports for a transcript that was cut by compaction is at least this.
_TOKENS_MEANING_COMPACTED = 10**9


def compose_brief_if_due(hook: Hook) -> str:
    """Return the brief, and record it as sent, if it is time to send it to the main agent again. Else return ""."""
    store = hook.store
    if hook.event.agent or not store.is_hook_enabled("brief") or not _is_brief_due(hook):
        return ""

    from claude_memory.recall import brief
    from claude_memory.store.index import database

    # It includes the rules of the instruction files, which lie just as far back in the conversation.
    composed = database.run_with_repair(
        store, lambda _: brief.compose_brief(store, hook.event.session, resumed=True, reads_claude_md=False)
    )

    hook.session.forget_all_deliveries(hook.event.agent)
    hook.record_usage(composed.text, used_ids=composed.used_ids, delivered_ids=composed.ids)
    record_brief_sent(hook)
    return composed.text


def record_brief_sent(hook: Hook) -> None:
    """Record in the session that the brief was sent at the transcript's current size."""
    hook.session.record_brief_sent(_transcript_bytes(hook))


def _is_brief_due(hook: Hook) -> bool:
    """True if, since the last brief, the conversation has grown enough or been compacted, or a first sync has ended."""
    interval_tokens = hook.store.settings["brief_again_tokens"]  # 0 means never
    if hook.session.brief_preceded_first_sync:
        from claude_memory.store import sync_folder

        return sync_folder.has_synced(hook.store)

    client = hook.store.client
    bytes_at_last_brief = hook.session.transcript_bytes_at_last_brief
    # Some clients compact without telling any hook.
    may_have_compacted = hook.event.kind == "prompt" and not client.starts_again_after_compaction
    if not may_have_compacted:
        # A token takes at least a byte, so the file's size spares most calls reading the transcript.
        if not interval_tokens or _transcript_bytes(hook) - bytes_at_last_brief < interval_tokens:
            return False

    new_tokens = client.transcripts.tokens_added_since(hook.event.transcript, bytes_at_last_brief)
    return new_tokens >= (interval_tokens or _TOKENS_MEANING_COMPACTED)


def _transcript_bytes(hook: Hook) -> int:
    """Return the size of the session's transcript file, or 0 if there is none."""
    if not os.path.isfile(hook.event.transcript):
        return 0
    return os.path.getsize(hook.event.transcript)
