"""The tools. Each calls what the CLI calls, and answers in as few tokens as will do."""

# ruff: noqa: B006 - list defaults are never changed, and give a plainer schema than optional lists

import json
import os
from collections.abc import Callable
from typing import Any, Literal

from mcp.server.mcpserver.exceptions import ToolError

from claude_memory import clients
from claude_memory.audit import drift as drifting
from claude_memory.audit import preflight as preflighting
from claude_memory.core import actor, clock, finding, json_data, period
from claude_memory.core.errors import ASK_THEM, BadInput, Refusal
from claude_memory.core.memory import Memory, listed
from claude_memory.core.models import EvidenceKind
from claude_memory.diary import notes
from claude_memory.guards import guarding
from claude_memory.learn import remember as remembering
from claude_memory.patterns import editing, evidence, listing, muting, todos
from claude_memory.recall import brief as briefing
from claude_memory.recall import diary_search, search
from claude_memory.store import change
from claude_memory.store.index.filters import Filter
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import opening

Severity = Literal["", "low", "medium", "high", "critical"]
_ONLY_THE_USER = "Nothing was saved. The user can do it with `claude-memory` in a shell, or on its web page."
_MAX_ITEMS = 25
# A client with no sessions of its own gets one for as long as the server runs.
_OWN_SESSION = f"mcp-{os.urandom(6).hex()}"


def _session(store: Store) -> str:
    return store.client.session() or f"{_OWN_SESSION}-{clock.today()}-{store.project_digest}"


def _answer(work: Callable[[Store], Any], project: str, writes: bool = False) -> str:
    try:
        if project and not os.path.isdir(project):
            raise BadInput(f"The project folder {project} does not exist. Give its full path, or leave it out.")
        client = clients.current()
        result = opening.run(Store(actor.MCP_CLIENT, client, project or client.launch_folder()), work)
    except Refusal as error:
        message = str(error).replace(ASK_THEM, _ONLY_THE_USER)
        if writes and "nothing was saved" not in message.lower():
            message = f"Nothing was saved. {message}"
        raise ToolError(message) from None
    if isinstance(result, str):
        return result
    return (
        json.dumps(json_data.plain(result), ensure_ascii=False, separators=(",", ":")).encode(errors="replace").decode()
    )


def _short(memory: Memory) -> dict[str, Any]:
    return {"id": memory.short, "text": plain.line(memory.with_limits, 300), "standing": memory.standing}


def _set(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}


def _effect(receipt: Receipt) -> dict[str, Any]:
    return _set(effect=[difference.in_words() for difference in receipt.effect], remarks=list(receipt.remarks))


def brief(project: str = "") -> str:
    """The user's rules, open todos and last session. `project` in any tool is a repository's path."""

    def work(store: Store) -> str:
        in_claude_code = bool(store.client.session())
        composed = briefing.compose(store, _session(store), reads_claude_md=in_claude_code, asks_to_save=False)
        return composed.text or "Nothing is remembered for here yet."

    return _answer(work, project)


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

    def work(store: Store) -> Any:
        if id:
            detail = listing.detail(store, id)
            return detail._asdict() | {"standing": detail.pattern.standing}
        most = max(1, min(limit, _MAX_ITEMS))
        results = search.search(store, text, most)
        found: dict[str, Any] = {}
        if diary or since or until:
            hits = diary_search.search(store, text, most, period=period.between(since, until))
            results = diary_search.worth_showing_beside(hits, results, text)
            found["entries"] = [
                {"entry": hit.where.entry, "session": hit.where.session, "exchange": hit.exchange} for hit in hits
            ]
        if not store.is_read_only:
            change.record_access(store, [memory.id for memory in results])
        return {"results": list(map(_short, results))} | found

    return _answer(work, project)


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
    guard: dict[str, Any] | list[dict[str, Any]] = {},
    project: str = "",
) -> str:
    """Save one imperative line. It is an unverified claim unless `quote` is found in the user's own words.

    `paths` (globs; ! excludes) and `until` (its last day) limit it.
    `supersedes`: a rule that it replaces, or is an exception to. `alongside`: one that only looks opposed.
    `guard` checks it, as in {"mode": "pause", "command": "npm"}. Its other fields: unless, requires,
    paths, content, lacks, branch, unless_asked, tool, new_files, on, once. With content or lacks, give
    examples in stops and allows.
    """

    def work(store: Store) -> Any:
        fields = _set(
            kind=kind, why=why, cues=cues, alternatives=alternatives, severity=severity, paths=paths, until=until
        )
        if guard:
            fields["guard"] = guarding.checked_guards(store, guard)
        lesson = remembering.Lesson(
            text,
            fields,
            scope="global" if everywhere else None,
            source=_session(store),
            quote=quote or None,
            claim=not quote,
            same_as=same_as or None,
            supersedes=listed(supersedes or None),
            alongside=listed(alongside or None),
        )
        result = remembering.remember(store, lesson)
        answer: dict[str, Any] = {"outcome": result.outcome, "saved": _short(result.pattern)}
        related = _set(
            similar=result.similar,
            conflicts=result.conflicts,
            replaced=result.replaced,
            exception_to=result.exception_to,
        )
        answer |= {name: list(map(_short, memories)) for name, memories in related.items()}
        answer |= _set(warning=result.guard_warning)
        if result.quote_found is not None:
            answer["quote_found"] = result.quote_found
        if result.conflicts:
            answer["not_in_force"] = (
                "It may contradict those in `conflicts`. Call again with each one's id in `supersedes`, if this "
                "replaces it or is an exception to it, or in `alongside`, if both hold."
            )
        elif result.pattern.is_set_aside:
            answer["not_in_force"] = result.pattern.why_off
        elif doubt := result.pattern.fields.get("doubt"):
            answer["not_in_force"] = f"{doubt}. The user can confirm it: {finding.confirming(result.pattern.short)}"
        if result.left_alone:
            answer["left_alone"] = result.left_alone
        return answer | _effect(result.receipt)

    return _answer(work, project, writes=True)


def verify(id: str, evidence_kind: EvidenceKind, link: str, project: str = "") -> str:
    """Add evidence that you saw. `link` is the commit, command, address, or for user_confirmation their words."""

    def work(store: Store) -> Any:
        if not link.strip():
            raise BadInput("Say in `link` what you saw.")
        return {"saved": _short(evidence.verify(store, [id], evidence_kind, link).pattern)}

    return _answer(work, project, writes=True)


def supersede(old: str, new: str, project: str = "") -> str:
    """Replace pattern `old` with pattern `new`, by id."""

    def work(store: Store) -> Any:
        result = editing.supersede(store, old, new)
        outcome = "in_force" if result.pattern.is_told else "not_in_force"
        return {outcome: _short(result.pattern)} | _effect(result.receipt)

    return _answer(work, project, writes=True)


def limit(
    id: str,
    action: Literal["mute", "unmute", "edit"],
    paths: list[str] = [],
    until: str = "",
    scope: Literal["", "global", "project"] = "",
    project: str = "",
) -> str:
    """When the user asks: mute a rule for them here, or edit where and until when it holds."""

    def work(store: Store) -> Any:
        if action == "edit":
            result = editing.edit_several(store, [id], _set(paths=paths, until=until), scope or None)
        else:
            result = muting.mute(store, [id], paths, until) if action == "mute" else muting.unmute(store, [id])
        return {"saved": _short(result.pattern), "project": result.pattern.project} | _effect(result.receipt)

    return _answer(work, project, writes=True)


def preflight(task: str, project: str = "") -> str:
    """Past lessons and decisions that bear on a task, with a risk level."""

    def work(store: Store) -> Any:
        result = preflighting.assess(store, task)
        matches = [
            _short(match.memory) | _set(risk=match.risk, matched=match.matched, why=match.memory.fields.get("why"))
            for match in result.matches
        ]
        return {"level": result.level, "score": result.score, "matches": matches}

    return _answer(work, project)


def diary(markdown: str, project: str = "") -> str:
    """Add notes to this session's diary entry. Put bullets under ## Preferences, ## Decisions or ## Lessons."""

    def work(store: Store) -> Any:
        result = notes.add(store, markdown, _session(store), by_claude=True)
        return {"outcome": result.outcome, "saved_to": result.entry}

    return _answer(work, project, writes=True)


def checkpoint(
    task: str = "",
    done: list[str] = [],
    next: str = "",
    files: list[str] = [],
    finished: bool = False,
    project: str = "",
) -> str:
    """Save where the work stands. With no arguments, read it."""

    def work(store: Store) -> Any:
        # Only a new task starts a session of the server's own.
        session = _session(store) if task else store.client.session()
        return {"checkpoint": notes.checkpoint(store, session, task, done, next, files, finished).checkpoint}

    return _answer(work, project, writes=True)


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

    def short(memory: Memory) -> dict[str, Any]:
        fields = memory.fields
        details = _set(owner=fields.get("owner"), severity=fields.get("severity"), due=fields.get("due"))
        return {"id": memory.short, "text": plain.line(memory.text, 300), **details}

    def work(store: Store) -> Any:
        if action == "list":
            return {"todos": list(map(short, listing.patterns(store, Filter(kind="todo", active_only=True))))}
        if action == "add":
            result = todos.add(store, text, store.project_key, _set(owner=owner, severity=severity, due=due))
        else:
            result = todos.finish(store, id, "closed" if action == "close" else "dropped")
        return {"outcome": result.outcome, "saved": short(result.todo)}

    return _answer(work, project, writes=action != "list")


def drift(project: str = "") -> str:
    """Memory that may be out of date, each with its fix."""

    def work(store: Store) -> Any:
        findings = drifting.find(store)
        shown = [_set(**finding._asdict()) for finding in findings[:_MAX_ITEMS]]
        return {"findings": shown, **_set(more=len(findings[_MAX_ITEMS:]))}

    return _answer(work, project)


ALL: tuple[Callable[..., str], ...] = (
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
