"""Before a tool call, after it, and when it fails."""

import json

from claude_memory.core.events import Answer, ToolCall
from claude_memory.guards.live import LiveCall
from claude_memory.hooks import repeating
from claude_memory.store.session import Hook

_SAVE_IT_HERE = (
    "If that note is a correction that the user typed, also save it with `claude-memory add-pattern`, "
    "quoting their sentence. Otherwise do nothing."
)


def before_tool(hook: Hook) -> Answer:
    """Guards speak first. A call of our own program may then be approved, or put to the user."""
    call, store = hook.call, hook.store
    guarded = LiveCall(hook, call)
    answer = guarded.check()
    if not any(answer):
        answer = Answer(repeating.brief_if_due(hook))  # One turn can go on for hours.
    if answer.context and not store.client.takes_context_before_a_call:
        hook.session.add("turn later", json.dumps(answer.context))
        answer = answer._replace(context="")
    is_ours = not call.is_powershell and "claude-memory" in call.command
    if is_ours and not answer.decision and (store.is_on("approval") or store.is_on("learn")):
        from claude_memory.hooks import approval

        if own := approval.answer(hook, call):
            return own._replace(context=answer.context, notice=answer.notice)
    if call.tool.startswith("mcp__"):
        from claude_memory.store import inbox

        inbox.note_mcp_call(call.tool, call.arguments or {}, hook.event.session)
    elif call.kind in ("shell", "write") and not (guarded.result_matters or _has_news(hook) or _is_note(hook, call)):
        hook.session.settle(call, guarded.sources)
    return answer


def after_tool(hook: Hook) -> Answer:
    """Notes passes and edits, and shows the user what was just learned."""
    context = _kept_for_later(hook)
    if _is_note(hook, hook.call):
        context = _on_auto_memory(hook, hook.call.path)
    else:
        LiveCall(hook, hook.call).note_result()
    if not _has_news(hook):
        return Answer(context)
    from claude_memory.hooks import notices
    from claude_memory.store.index import repair

    return Answer(context, notice=repair.run(hook.store, lambda _: notices.news(hook)))


def tool_failed(hook: Hook) -> Answer:
    LiveCall(hook, hook.call).note_result()
    kept = _kept_for_later(hook)
    if hook.call.outcome == "interrupted" or not hook.call.command or not hook.store.is_on("fixes"):
        return Answer(kept)
    from claude_memory.recall import advice

    return Answer(f"{kept}\n{advice.for_failure(hook).context}".strip())


def _kept_for_later(hook: Hook) -> str:
    kept = hook.session.values("turn later")
    hook.session.drop("turn later")
    return "\n".join(map(json.loads, kept))


def _has_news(hook: Hook) -> bool:
    """A subagent's lines are not shown."""
    return not hook.event.agent and bool(hook.session.values("news"))


def _is_note(hook: Hook, call: ToolCall) -> bool:
    return call.kind == "write" and hook.store.client.own_memory.is_note(call.path, hook.store.project_folder)


def _on_auto_memory(hook: Hook, path: str) -> str:
    """Claude's own note puts nothing in force. If it may be a correction that was not saved, Claude is told once."""
    store = hook.store
    is_unsaved = store.records_here and store.is_on("learn") and not hook.session.values("turn saved")
    if not is_unsaved or hook.event.agent or not store.client.own_memory.is_feedback(path):
        return ""
    return _SAVE_IT_HERE if hook.session.is_first("noted", path) and hook.session.is_first("turn noted") else ""
