"""The MCP tools. Each calls the same operation as the CLI, and answers in as few tokens as possible.

A tool's name, parameters and docstring are sent to the model as the tool's description.
"""

# ruff: noqa: B006 - list defaults are never changed, and give a plainer schema than optional lists

import json
import os
from collections.abc import Callable
from typing import Any, Literal

from mcp.server.mcpserver.exceptions import ToolError

from claude_memory import clients
from claude_memory.audit import drift as drift_audit
from claude_memory.audit import preflight as preflight_audit
from claude_memory.core import actor, clock, finding, json_data, period
from claude_memory.core.errors import ASK_USER_HINT, BadInput, Refusal
from claude_memory.core.json_data import JsonObject
from claude_memory.core.memory import Memory, as_string_list, explain_doubt_to_agent
from claude_memory.core.models import EvidenceKind
from claude_memory.diary import notes
from claude_memory.guards import guard_editing
from claude_memory.learn import remember as remembering
from claude_memory.patterns import editing, evidence, listing, muting, todos
from claude_memory.recall import brief as briefing
from claude_memory.recall import diary_search, search
from claude_memory.store import change
from claude_memory.store.index.filters import MemoryFilter
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import opening

Severity = Literal["", "low", "medium", "high", "critical"]
# Not `Fields` or `JsonObject`: at run time those hold light_typing's stand-in for Any, which changes the tool's schema.
GuardArgument = dict[str, Any]
# This replaces the advice to add --yes, which an MCP client can't do.
_USER_ONLY_ADVICE = "Nothing was saved. The user can do it with `claude-memory` in a shell, or on its web page."
_MAX_ITEMS = 25
_SERVER_RUN_ID = f"mcp-{os.urandom(6).hex()}"


def _session_id(store: Store) -> str:
    """Return the client's session id. For a client without sessions, make one from this server run, day and project."""
    return store.client.current_session_id() or f"{_SERVER_RUN_ID}-{clock.utc_today()}-{store.project_digest}"


def _run_tool(operation: Callable[[Store], JsonObject | str], project_folder: str, *, writes: bool = False) -> str:
    """Run a tool's operation on the project's store, and return its result as text or compact JSON.

    A refusal is raised as a ToolError. If the tool `writes`, the error says that nothing was saved.
    """
    try:
        if project_folder and not os.path.isdir(project_folder):
            raise BadInput(f"The project folder {project_folder} does not exist. Give its full path, or leave it out.")
        client = clients.current_client()
        store = Store(actor.MCP_CLIENT, client, project_folder or client.launch_folder())
        result = opening.run_with_upkeep(store, operation)
    except Refusal as error:
        message = str(error).replace(ASK_USER_HINT, _USER_ONLY_ADVICE)
        if writes and "nothing was saved" not in message.lower():
            message = f"Nothing was saved. {message}"
        raise ToolError(message) from None

    if isinstance(result, str):
        return result
    compact_json = json.dumps(json_data.to_json_data(result), ensure_ascii=False, separators=(",", ":"))
    return compact_json.encode(errors="replace").decode()  # A lone surrogate can't be sent as UTF-8.


def _drop_empty(**values: Any) -> JsonObject:
    """Return the keyword arguments as a dict, without those that are empty, zero or None."""
    return {name: value for name, value in values.items() if value}


def _summarize_pattern(memory: Memory) -> JsonObject:
    """Return a pattern's short id, its text with its limits, and how far it is to be trusted."""
    return {
        "id": memory.short_id,
        "text": plain.one_line(memory.text_with_limits, 300),
        "standing": memory.standing_text,
    }


def _summarize_todo(todo: Memory) -> JsonObject:
    fields = todo.fields
    details = _drop_empty(owner=fields.get("owner"), severity=fields.get("severity"), due=fields.get("due"))
    return {"id": todo.short_id, "text": plain.one_line(todo.text, 300), **details}


def _summarize_receipt(receipt: Receipt) -> JsonObject:
    """Return a change's effect, in words, and its remarks. Either key is left out if it would be empty."""
    effect = [difference.describe() for difference in receipt.effect]
    return _drop_empty(effect=effect, remarks=list(receipt.remarks))


def brief(project: str = "") -> str:
    """The user's rules, open todos and last session. `project` in any tool is a repository's path."""

    def compose_brief(store: Store) -> str:
        in_claude_code = bool(store.client.current_session_id())
        session_brief = briefing.compose_brief(
            store, _session_id(store), reads_claude_md=in_claude_code, asks_to_save=False
        )
        return session_brief.text or "Nothing is remembered for here yet."

    return _run_tool(compose_brief, project)


def query(
    text: str = "",
    id: str = "",
    limit: int = 5,
    project: str = "",
    diary: bool = False,
    since: str = "",
    until: str = "",
) -> str:
    """Search memory. `id` gives one hit in full; `diary` adds past sessions (dates or 7d)."""

    def load_pattern_in_full(store: Store) -> JsonObject:
        detail = listing.pattern_detail(store, id)
        return detail._asdict() | {"standing": detail.pattern.standing_text}

    def search_patterns_and_diary(store: Store) -> JsonObject:
        max_results = max(1, min(limit, _MAX_ITEMS))
        memories = search.search_patterns(store, text, max_results)

        diary_answer: JsonObject = {}
        if diary or since or until:
            hits = diary_search.search_diary(store, text, max_results, period=period.parse_period(since, until))
            memories = diary_search.drop_weak_pattern_matches(hits, memories, text)
            diary_answer["entries"] = [
                {"entry": hit.where.entry, "session": hit.where.session, "exchange": hit.exchange} for hit in hits
            ]

        if not store.is_read_only:
            change.record_access(store, [memory.id for memory in memories])
        return {"results": [_summarize_pattern(memory) for memory in memories], **diary_answer}

    if id:
        return _run_tool(load_pattern_in_full, project)
    return _run_tool(search_patterns_and_diary, project)


def remember(
    text: str,
    quote: str = "",
    kind: Literal["", "preference", "lesson", "decision", "fact", "workflow"] = "",
    why: str = "",
    cues: list[str] = [],
    alternatives: list[str] = [],
    severity: Severity = "",
    same_as: str = "",
    supersedes: str | list[str] = "",
    alongside: str | list[str] = "",
    everywhere: bool = False,
    paths: list[str] = [],
    until: str = "",
    guard: GuardArgument | list[GuardArgument] = {},
    project: str = "",
) -> str:
    """Save one imperative line. It is an unverified claim unless `quote` is found in the user's own words.

    `paths` (globs; ! excludes) and `until` (its last day) limit it.
    `supersedes`: a rule that it replaces, or is an exception to. `alongside`: one that only looks opposed.
    `guard` checks it, as in {"mode": "pause", "command": "npm"}. It is about a command, a tool, edits, or
    on: "finish". Narrow it with paths, new_files, committed_files, content, lacks, code_only, unless, branch or
    unless_asked. It requires (perhaps once) a command or "Edit GLOB". With content or lacks, give examples in stops
    and allows.
    """

    def save_lesson(store: Store) -> JsonObject:
        fields = _drop_empty(
            kind=kind, why=why, cues=cues, alternatives=alternatives, severity=severity, paths=paths, until=until
        )
        if guard:
            fields["guard"] = guard_editing.validate_guards(store, guard)
        scope = None
        if everywhere:
            scope = "global"

        lesson = remembering.Lesson(
            text,
            fields,
            scope=scope,
            source=_session_id(store),
            quote=quote or None,
            claim=not quote,
            same_as=same_as or None,
            supersedes=as_string_list(supersedes or None),
            alongside=as_string_list(alongside or None),
        )
        return _summarize_saved_lesson(remembering.remember(store, lesson))

    return _run_tool(save_lesson, project, writes=True)


def _summarize_saved_lesson(result: remembering.RememberResult) -> JsonObject:
    """Return the answer of the `remember` tool: the saved pattern, related patterns, and why it is not in force."""
    memory = result.pattern
    answer: JsonObject = {"outcome": result.outcome, "saved": _summarize_pattern(memory)}

    patterns_by_relation = _drop_empty(
        similar=result.similar, conflicts=result.conflicts, replaced=result.replaced, exception_to=result.exception_to
    )
    for relation, related_patterns in patterns_by_relation.items():
        answer[relation] = [_summarize_pattern(related) for related in related_patterns]

    if result.guard_warning:
        answer["warning"] = result.guard_warning
    if result.quote_found is not None:
        answer["quote_found"] = result.quote_found

    doubt = memory.fields.get("doubt")
    if result.conflicts:
        answer["not_in_force"] = (
            "It may contradict those in `conflicts`. Call again with each one's id in `supersedes`, if this "
            "replaces it or is an exception to it, or in `alongside`, if both hold."
        )
    elif memory.is_expired_or_overridden:
        answer["not_in_force"] = memory.off_reason_text
    elif doubt:
        confirm_command = finding.format_confirm_command(memory.short_id)
        answer["not_in_force"] = f"{explain_doubt_to_agent(doubt)}. The user can confirm it: {confirm_command}"

    if result.left_alone:
        answer["left_alone"] = result.left_alone
    return answer | _summarize_receipt(result.receipt)


def verify(id: str, evidence_kind: EvidenceKind, link: str, project: str = "") -> str:
    """Add evidence that you saw. `link` is the commit, command, address, or for user_confirmation their words."""

    def add_evidence(store: Store) -> JsonObject:
        if not link.strip():
            raise BadInput("Say in `link` what you saw.")
        result = evidence.verify(store, [id], evidence_kind, link)
        return {"saved": _summarize_pattern(result.pattern)}

    return _run_tool(add_evidence, project, writes=True)


def supersede(old: str, new: str, project: str = "") -> str:
    """Replace pattern `old` with pattern `new`, by id."""

    def replace_pattern(store: Store) -> JsonObject:
        result = editing.supersede(store, old, new)
        if result.pattern.is_delivered:
            state = "in_force"
        else:
            state = "not_in_force"
        return {state: _summarize_pattern(result.pattern)} | _summarize_receipt(result.receipt)

    return _run_tool(replace_pattern, project, writes=True)


def limit(
    id: str,
    action: Literal["mute", "unmute", "edit"],
    paths: list[str] = [],
    until: str = "",
    scope: Literal["", "global", "project"] = "",
    project: str = "",
) -> str:
    """When the user asks: mute a rule for them here, or edit where and until when it holds."""

    def mute_or_edit_limits(store: Store) -> JsonObject:
        if action == "edit":
            result = editing.edit_several(store, [id], _drop_empty(paths=paths, until=until), scope or None)
        elif action == "mute":
            result = muting.mute(store, [id], paths, until)
        else:
            result = muting.unmute(store, [id])

        answer = {"saved": _summarize_pattern(result.pattern), "project": result.pattern.project}
        return answer | _summarize_receipt(result.receipt)

    return _run_tool(mute_or_edit_limits, project, writes=True)


def preflight(task: str, project: str = "") -> str:
    """Past lessons and decisions that bear on a task, with a risk level."""

    def assess_task_risk(store: Store) -> JsonObject:
        assessment = preflight_audit.assess_risk(store, task)
        matches = []
        for match in assessment.matches:
            details = _drop_empty(risk=match.risk, matched=match.matched, why=match.memory.fields.get("why"))
            matches.append(_summarize_pattern(match.memory) | details)
        return {"level": assessment.level, "score": assessment.score, "matches": matches}

    return _run_tool(assess_task_risk, project)


def diary(markdown: str, project: str = "") -> str:
    """Add notes to this session's diary entry. Put bullets under ## Preferences, ## Decisions or ## Lessons."""

    def add_diary_notes(store: Store) -> JsonObject:
        result = notes.add_notes(store, markdown, _session_id(store), by_claude=True)
        return {"outcome": result.outcome, "saved_to": result.entry}

    return _run_tool(add_diary_notes, project, writes=True)


def checkpoint(
    task: str = "",
    done: list[str] = [],
    next: str = "",
    files: list[str] = [],
    finished: bool = False,
    project: str = "",
) -> str:
    """Save where the work stands. With no arguments, read it."""

    def save_or_read_checkpoint(store: Store) -> JsonObject:
        # Some clients give no session id. One is made up for them, but only when a task begins.
        session_id = store.client.current_session_id()
        if task:
            session_id = _session_id(store)
        result = notes.update_checkpoint(store, session_id, task, done, next, files, finished)
        return {"checkpoint": result.checkpoint}

    return _run_tool(save_or_read_checkpoint, project, writes=True)


def todo(
    action: Literal["list", "add", "close", "drop"],
    text: str = "",
    id: str = "",
    owner: str = "",
    severity: Severity = "",
    due: str = "",
    project: str = "",
) -> str:
    """Open items. add takes `text`; close and drop take `id`. `due` is a date or +7d."""

    def list_open_todos(store: Store) -> JsonObject:
        open_todos = listing.list_patterns(store, MemoryFilter(kind="todo", active_only=True))
        return {"todos": [_summarize_todo(open_todo) for open_todo in open_todos]}

    def add_or_finish_todo(store: Store) -> JsonObject:
        if action == "add":
            result = todos.add(store, text, store.project_key, _drop_empty(owner=owner, severity=severity, due=due))
        elif action == "close":
            result = todos.finish(store, id, "closed")
        else:
            result = todos.finish(store, id, "dropped")
        return {"outcome": result.outcome, "saved": _summarize_todo(result.todo)}

    if action == "list":
        return _run_tool(list_open_todos, project)
    return _run_tool(add_or_finish_todo, project, writes=True)


def drift(project: str = "") -> str:
    """Memory that may be out of date, each with its fix."""

    def list_drift_findings(store: Store) -> JsonObject:
        findings = drift_audit.find_drift(store)
        answer: JsonObject = {"findings": [_drop_empty(**finding._asdict()) for finding in findings[:_MAX_ITEMS]]}
        if len(findings) > _MAX_ITEMS:
            answer["more"] = len(findings) - _MAX_ITEMS
        return answer

    return _run_tool(list_drift_findings, project)


ALL_TOOLS: tuple[Callable[..., str], ...] = (
    brief,
    query,
    remember,
    verify,
    supersede,
    limit,
    preflight,
    diary,
    checkpoint,
    todo,
    drift,
)
