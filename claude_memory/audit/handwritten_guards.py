"""Backtests and saves the guards that are proposed for hand-written lines of instruction files.

A proposal only names a line by its id. The rule's words always come from the file, and never from the model.
"""

from typing import NamedTuple

from claude_memory.audit import drift, handwritten
from claude_memory.audit.handwritten import HandwrittenLine
from claude_memory.core import known_projects, records
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import add_or_replace_guards, folder_of_instruction_file, guards_of
from claude_memory.core.models import Guard, Pattern
from claude_memory.core.reach import Reach
from claude_memory.guards import guard_editing, replay
from claude_memory.learn import categories
from claude_memory.patterns import editing
from claude_memory.store.change import Change
from claude_memory.store.store import Store
from claude_memory.text import yaml_parser

_REPLAYED_DAYS = 30


class ProposedGuard(NamedTuple):
    line: HandwrittenLine
    guards: list[Guard]


class ProposalBacktest(NamedTuple):
    """The guards proposed for a line, and what they would have done in past sessions."""

    line: HandwrittenLine
    guards: list[Guard]
    past: replay.ReplaySummary


class ProposalBacktests(NamedTuple):
    trials: list[ProposalBacktest]
    days: int | None  # how far back sessions were replayed, or None if all of them were


class GuardedLine(NamedTuple):
    id: str  # of the pattern that holds the guards
    line: HandwrittenLine
    guards: list[Guard]


class SavedProposals(NamedTuple):
    enforced: list[GuardedLine]
    files: list[str]


def backtest_proposals(store: Store, batch: str) -> ProposalBacktests:
    """Replay recent sessions against a YAML or JSON list of proposed guards, without saving them.

    If no recent session is found, all sessions are replayed. The guards that fire most often come first.
    """
    proposals = _parse_proposals(store, batch, for_saving=False)
    watches = {line.id: _watched_rule(store, line, guards) for line, guards in proposals}

    days: int | None = _REPLAYED_DAYS
    summaries = replay.summarize_replay(store, watches, since=drift.date_days_ago(_REPLAYED_DAYS))
    if not any(summary.sessions for summary in summaries.values()):
        days = None
        summaries = replay.summarize_replay(store, watches)

    trials = [ProposalBacktest(line, guards, summaries[line.id]) for line, guards in proposals]
    return ProposalBacktests(sorted(trials, key=lambda trial: -trial.past.fired), days)


def save_proposals(store: Store, batch: str) -> SavedProposals:
    """Save a YAML or JSON list of proposed guards, each on the pattern for its hand-written line, in one change."""
    proposals = _parse_proposals(store, batch, for_saving=True)
    with Change(store, "curate") as change:
        guarded_lines = [_save_proposal(change, proposal) for proposal in proposals]
    return SavedProposals(guarded_lines, change.written_paths)


def _watched_rule(store: Store, line: HandwrittenLine, guards: list[Guard]) -> replay.WatchedRule:
    """Return a line's guards ready for a replay: limited to its projects, and to the folder of its file."""
    if folder_of_instruction_file(line.file):
        guards = list(map(Reach(line.paths).attach_to_guard, guards))
    if not line.project:
        return replay.WatchedRule(guards, projects=())
    return replay.WatchedRule(guards, tuple(scope for scope in store.scopes if scope))


def _save_proposal(change: Change, proposal: ProposedGuard) -> GuardedLine:
    """Put the proposed guards on the pattern for a hand-written line, creating that pattern if there is none."""
    line, guards = proposal
    fields: Fields = {"written_in": line.file, "guard": add_or_replace_guards([], guards)}
    if line.paths:
        fields["paths"] = line.paths

    pattern = _find_pattern_for_line(change, line) or _new_pattern_for_line(line)
    saved_pattern = editing.save_with_fields(change, pattern, fields)
    return GuardedLine(saved_pattern["id"], line, guards)


def _find_pattern_for_line(change: Change, line: HandwrittenLine) -> Pattern | None:
    """Return the pattern in force that says the same as a hand-written line, with the line's exact text, or None.

    A pattern that is in a rules file is not used, since changing it would rewrite the block.
    """
    project_names = known_projects.load().all_names(line.project or "")
    duplicates = change.catalog.find_with_same_wording(line.text, project_names)
    usable = [memory for memory in duplicates if memory.is_in_force and not memory.is_rule]
    if not usable:
        return None

    pattern = change.stored_pattern(usable[0].id)
    if not pattern:
        return None
    return pattern | {"pattern": line.text}


def _new_pattern_for_line(line: HandwrittenLine) -> Pattern:
    """Return a new, unsaved preference with the text and the project of a hand-written line."""
    pattern = records.new_pattern(line.text)
    pattern["kind"] = "preference"
    pattern["category"] = categories.guess_category(line.text)
    if line.project:
        pattern["project"] = line.project
    return pattern


def _parse_proposals(store: Store, batch: str, *, for_saving: bool) -> list[ProposedGuard]:
    """Parse and validate a YAML or JSON list of proposed guards for hand-written lines.

    One BadInput names every invalid item, so that a single retry is enough.
    """
    lines_by_id = {line.id: line for line in handwritten.read_lines(store).lines}
    proposals: dict[str, ProposedGuard] = {}
    errors = []
    for position, item in enumerate(_parse_yaml_list(batch), 1):
        try:
            line, guards = _parse_proposal(store, lines_by_id, item)
            if line.id in proposals:
                raise BadInput("That line is given twice. Give it once, with a list of guards.")
            if for_saving:
                guards = _prepare_guards_for_saving(store, guards)
            proposals[line.id] = ProposedGuard(line, guards)
        except BadInput as error:
            reason = str(error).replace(" Nothing was saved.", "")
            errors.append(f"{_item_label(position, item)}: {reason}")

    if errors:
        raise BadInput("\n".join([*errors, "Nothing was saved; send the whole list again."]))
    return list(proposals.values())


def _prepare_guards_for_saving(store: Store, guards: list[Guard]) -> list[Guard]:
    """Return guards in the form that may be stored. Raise BadInput for an ask or deny guard that lacks consent."""
    guard_editing.refuse_strict_guards_without_consent(store, guards)
    storable_guards, _warning = guard_editing.prepare_guards_for_storage(guards, store.actor.is_agent)
    return guards_of({"guard": storable_guards})


def _parse_yaml_list(text: str) -> list[object]:
    """Parse YAML or JSON that holds a list. Raise BadInput for anything else."""
    try:
        document = yaml_parser.parse_json_or_yaml(text)
    except ValueError as error:
        raise BadInput(f"This is not YAML: {error}. Put such a value in single quotes. Nothing was saved.") from None
    if not isinstance(document, list):
        raise BadInput("Give a list of items, each with `line` and `guard`. Nothing was saved.")
    return document


def _item_label(position: int, item: object) -> str:
    """Return the words that name an item of the list in an error message, such as "Item 2 (line 3fa9c1e)"."""
    if isinstance(item, dict) and item.get("line"):
        return f"Item {position} (line {item['line']})"
    return f"Item {position}"


def _parse_proposal(store: Store, lines_by_id: dict[str, HandwrittenLine], item: object) -> ProposedGuard:
    """Validate one item with the keys `line` and `guard`, and return the line that it names with its guards."""
    if not isinstance(item, dict) or set(item) != {"line", "guard"}:
        raise BadInput("Give `line` and `guard`, and nothing else. The text is taken from the file.")

    line = lines_by_id.get(str(item["line"]))
    if not line:
        raise BadInput("No line has that id. It may have been edited; `claude-memory curate --dry-run` lists them.")

    raw_guards = item["guard"]
    if not isinstance(raw_guards, list):
        raw_guards = [raw_guards]
    if not raw_guards or not all(isinstance(guard, dict) and guard for guard in raw_guards):
        raise BadInput("`guard` holds a guard's fields, or a list of such guards.")

    guard_fields = [_with_default_paths(_with_parsed_booleans(guard), line.paths) for guard in raw_guards]
    valid_guards = guard_editing.validate_guards(store, guard_fields)
    return ProposedGuard(line, guards_of({"guard": valid_guards}))


def _with_parsed_booleans(guard: Fields) -> Fields:
    """Return a guard with the strings "true" and "false" in its boolean fields turned into booleans."""
    parsed_guard = dict(guard)
    for field in ("new_files", "committed_files", "code_only", "once"):
        if guard.get(field) in ("true", "false"):
            parsed_guard[field] = guard[field] == "true"
    return parsed_guard


def _with_default_paths(guard: Fields, line_paths: list[str]) -> Fields:
    """Return a guard limited to its line's paths, if the guard is about file edits and has no paths of its own."""
    if "on" in guard:
        is_about_edits = "requires" in guard or not guard.keys() & {"content", "lacks"}
    else:
        is_about_edits = "command" not in guard and "tool" not in guard

    if line_paths and is_about_edits:
        return {"paths": line_paths} | guard
    return guard
