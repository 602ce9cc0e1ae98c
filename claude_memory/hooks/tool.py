"""Handles the events of a tool call: before it runs, after it has run, and when it has failed."""

from claude_memory.core.events import HookAnswer, ToolCall
from claude_memory.guards.guarded_call import GuardedCall
from claude_memory.hooks import repeat_brief
from claude_memory.store.session import Hook

_SAVE_NOTE_REMINDER = (
    "If that note is a correction that the user typed, also save it with `claude-memory add-pattern`, "
    "quoting their sentence. Otherwise do nothing."
)


def handle_before_tool(hook: Hook) -> HookAnswer:
    """Check a tool call against guards. A call of claude-memory that no guard stops may be approved or asked about."""
    call = hook.call
    guarded_call = GuardedCall(hook, call)
    answer = guarded_call.check_before_running()

    if not any(answer):
        # One turn can go on for hours.
        answer = HookAnswer(context=repeat_brief.compose_brief_if_due(hook))
    if answer.context and not hook.store.client.takes_context_before_a_call:
        hook.session.defer_context(answer.context)
        answer = answer._replace(context="")

    if not answer.decision:
        permission = _decide_permission_for_own_program(hook, call)
        if permission is not None:
            return permission._replace(context=answer.context, notice=answer.notice)

    if call.tool.startswith("mcp__"):
        from claude_memory.store import inbox

        inbox.save_session_of_mcp_call(call.tool, call.arguments or {}, hook.event.session)
    elif call.kind in ("shell", "write") and not _needs_hook_after_call(hook, call, guarded_call):
        hook.session.skip_hook_after_call(call, guarded_call.guard_source_paths)
    return answer


def handle_after_tool(hook: Hook) -> HookAnswer:
    """Record a finished call's checks and edits, judge those that a script made, and show what was just learned."""
    context = hook.session.pop_deferred_context()
    if _writes_auto_memory_note(hook, hook.call):
        answer = HookAnswer(context=_remind_once_to_save_note(hook, hook.call.path))
    else:
        answer = GuardedCall(hook, hook.call).check_after_running()
        answer = answer._replace(context=_join_lines(answer.context, context))

    if not _has_notices_to_show(hook):
        return answer

    from claude_memory.hooks import notices
    from claude_memory.store.index import database

    notice = database.run_with_repair(hook.store, lambda _: notices.pop_learned_notice(hook, hook.session.save_notices))
    return answer._replace(notice=_join_lines(answer.notice, notice))


def handle_tool_failed(hook: Hook) -> HookAnswer:
    """Treat a failed call as a finished one for guards, and give the agent any remembered fix for a failed command."""
    answer = GuardedCall(hook, hook.call).check_after_running()
    answer = answer._replace(context=_join_lines(answer.context, hook.session.pop_deferred_context()))
    if hook.call.outcome == "interrupted" or not hook.call.command or not hook.store.is_hook_enabled("fixes"):
        return answer

    from claude_memory.recall import advice

    return answer._replace(context=_join_lines(answer.context, advice.recall_for_failure(hook).context))


def _join_lines(*texts: str) -> str:
    return "\n".join(text for text in texts if text)


def _decide_permission_for_own_program(hook: Hook, call: ToolCall) -> HookAnswer | None:
    """Return the permission answer for a Bash call of claude-memory, or None for any other call."""
    if call.is_powershell or "claude-memory" not in call.command:
        return None
    if not hook.store.is_hook_enabled("approval") and not hook.store.is_hook_enabled("learn"):
        return None

    from claude_memory.hooks import approval

    return approval.decide_permission(hook, call)


def _needs_hook_after_call(hook: Hook, call: ToolCall, guarded_call: GuardedCall) -> bool:
    """True if the hook that runs after this tool call will have something to do."""
    return guarded_call.result_affects_guards or _has_notices_to_show(hook) or _writes_auto_memory_note(hook, call)


def _has_notices_to_show(hook: Hook) -> bool:
    """True if "Learned" notices are pending and the hook is the main agent's. A subagent's notices are never shown."""
    return not hook.event.agent and bool(hook.session.save_notices)


def _writes_auto_memory_note(hook: Hook, call: ToolCall) -> bool:
    """True if the call writes a note in the memory that the client keeps by itself."""
    return call.kind == "write" and hook.store.client.own_memory.is_note(call.path, hook.store.project_folder)


def _remind_once_to_save_note(hook: Hook, note_path: str) -> str:
    """Return a reminder to also save an auto memory note as a pattern, if it may be an unsaved correction. Else "".

    The agent's own note puts nothing in force. The reminder is given once for a note, and once in a turn.
    """
    store = hook.store
    session = hook.session
    if not store.is_capture_enabled or not store.is_hook_enabled("learn"):
        return ""
    if session.ids_saved_this_turn or hook.event.agent:
        return ""
    if not store.client.own_memory.is_feedback(note_path):
        return ""

    is_new_note = session.handled_note_paths.add_if_new(note_path)
    if not is_new_note or session.turn_had_save_reminder.is_set:
        return ""
    session.turn_had_save_reminder.set()
    return _SAVE_NOTE_REMINDER
