"""Tries out and saves guards for hand-written lines. The words come from the file, never from the model."""

from typing import Any, NamedTuple

from claude_memory.audit import handwritten
from claude_memory.audit.handwritten import HandwrittenLine
from claude_memory.core import clock, known_projects, records
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import guards_of, stored_guards
from claude_memory.core.models import Guard, Pattern
from claude_memory.guards import guarding, replay
from claude_memory.learn import categories
from claude_memory.patterns import editing
from claude_memory.store.change import Change
from claude_memory.store.store import Store
from claude_memory.text import markdown

REPLAYED_DAYS = 30


class ProposedGuard(NamedTuple):
    line: HandwrittenLine
    guards: list[Guard]


class TriedGuard(NamedTuple):
    line: HandwrittenLine
    guards: list[Guard]
    past: replay.Summary


class Tried(NamedTuple):
    trials: list[TriedGuard]
    days: int | None  # None when all of history was replayed


class Enforced(NamedTuple):
    id: str
    line: HandwrittenLine
    guards: list[Guard]


class SavedGuard(NamedTuple):
    enforced: list[Enforced]
    files: list[str]


def try_out(store: Store, batch: str) -> Tried:
    proposals = _proposals(store, batch, to_save=False)
    watched = {line.id: replay.Watch(guards, _projects(store, line)) for line, guards in proposals}
    since = clock.day_of(clock.now().timestamp() - REPLAYED_DAYS * clock.DAY)
    past = replay.summaries(store, watched, since=since)
    is_recent = any(summary.sessions for summary in past.values())
    if not is_recent:
        past = replay.summaries(store, watched)
    trials = [TriedGuard(line, guards, past[line.id]) for line, guards in proposals]
    return Tried(sorted(trials, key=lambda trial: -trial.past.fired), REPLAYED_DAYS if is_recent else None)


def save(store: Store, batch: str) -> SavedGuard:
    proposals = _proposals(store, batch, to_save=True)
    with Change(store, "curate") as change:
        enforced = [_enforce(change, proposal) for proposal in proposals]
    return SavedGuard(enforced, change.written)


def _projects(store: Store, line: HandwrittenLine) -> tuple[str, ...]:
    return tuple(filter(None, store.scopes)) if line.project else ()


def _enforce(change: Change, proposal: ProposedGuard) -> Enforced:
    line, guards = proposal
    fields: dict[str, Any] = {"written_in": line.file, "guard": stored_guards([], guards)}
    if line.paths:
        fields["paths"] = line.paths
    pattern = editing.apply(change, _known(change, line) or _new(line), fields)
    return Enforced(pattern["id"], line, guards)


def _known(change: Change, line: HandwrittenLine) -> Pattern | None:
    """A rule is never taken over, since changing it would rewrite the block."""
    same = change.catalog.worded(line.text, known_projects.load().names(line.project or ""))
    known = next((memory for memory in same if memory.is_in_force and not memory.is_rule), None)
    pattern = change.stored(known.id) if known else None
    return pattern | {"pattern": line.text} if pattern else None


def _new(line: HandwrittenLine) -> Pattern:
    pattern = records.new_pattern(line.text)
    pattern |= {"kind": "preference", "category": categories.of(line.text)}
    return pattern | {"project": line.project} if line.project else pattern


def _proposals(store: Store, batch: str, to_save: bool) -> list[ProposedGuard]:
    """Every bad item is named at once, so that one more try is enough."""
    lines = {line.id: line for line in handwritten.here(store).lines}
    proposals: dict[str, ProposedGuard] = {}
    faults = []
    for position, item in enumerate(_items(batch), 1):
        try:
            line, guards = _proposal(store, lines, item)
            if line.id in proposals:
                raise BadInput("That line is given twice. Give it once, with a list of guards.")
            if to_save:
                guarding.refuse_firm(store, guards)
                guards = guards_of({"guard": guarding.as_stored(guards, store.actor.is_agent)[0]})
            proposals[line.id] = ProposedGuard(line, guards)
        except BadInput as error:
            faults.append(f"{_name(position, item)}: {str(error).replace(' Nothing was saved.', '')}")
    if faults:
        raise BadInput("\n".join([*faults, "Nothing was saved; send the whole list again."]))
    return list(proposals.values())


def _items(batch: str) -> list[Any]:
    try:
        document = markdown.from_json_or_yaml(batch)
    except ValueError as error:
        raise BadInput(f"This is not YAML: {error}. Put such a value in single quotes. Nothing was saved.") from None
    if not isinstance(document, list):
        raise BadInput("Give a list of items, each with `line` and `guard`. Nothing was saved.")
    return document


def _name(position: int, item: object) -> str:
    line = item.get("line") if isinstance(item, dict) else None
    return f"Item {position} (line {line})" if line else f"Item {position}"


def _proposal(store: Store, lines: dict[str, HandwrittenLine], item: object) -> ProposedGuard:
    if not isinstance(item, dict) or set(item) != {"line", "guard"}:
        raise BadInput("Give `line` and `guard`, and nothing else. The text is taken from the file.")
    line = lines.get(str(item["line"]))
    if not line:
        raise BadInput("No line has that id. It may have been edited; `claude-memory curate --dry-run` lists them.")
    given = item["guard"] if isinstance(item["guard"], list) else [item["guard"]]
    if not given or not all(isinstance(guard, dict) and guard for guard in given):
        raise BadInput("`guard` holds a guard's fields, or a list of such guards.")
    checked = guarding.checked_guards(store, [_within(line.paths, _typed(guard)) for guard in given])
    return ProposedGuard(line, guards_of({"guard": checked}))


def _typed(guard: dict[str, Any]) -> dict[str, Any]:
    """Reads the two fields that are not text."""
    flags = {name: guard[name] == "true" for name in ("new_files", "once") if guard.get(name) in ("true", "false")}
    return guard | flags


def _within(paths: list[str], guard: dict[str, Any]) -> dict[str, Any]:
    """A guard on edits reaches no further than its line, unless it names paths of its own."""
    is_on_edits = "requires" in guard if "on" in guard else not guard.keys() & {"command", "tool"}
    return {"paths": paths} | guard if paths and is_on_edits else guard
