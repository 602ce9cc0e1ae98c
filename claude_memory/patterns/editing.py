"""The operations that edit, retire and supersede patterns, and the results that they return."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from claude_memory.core import clock
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import Memory, is_users_own, mark_endorsed, timestamps_for_new_version
from claude_memory.core.models import Pattern
from claude_memory.patterns import links, typed_paths
from claude_memory.patterns.adding import clean_text
from claude_memory.rules import rule_storage, scopes
from claude_memory.rules.publish import publish_changed
from claude_memory.store.change import Change
from claude_memory.store.receipt import Receipt, RuleMove, make_receipt
from claude_memory.store.store import Store
from claude_memory.text import conflicts, globs, shared_words, stances

# For these fields the user may type just the start of an id.
_ID_LIST_FIELDS = ("triggered_by", "caused", "relates_to")
# For these the user may type a weekday, or an offset such as +30d.
_DEADLINE_FIELDS = ("review_by", "due", "until")
_FIELDS_THAT_CANNOT_BE_CLEARED = (
    "id", "pattern", "category", "confidence", "occurrences", "active", "project", "status", "inferred", "doubt",
    "adopted", "endorsed", "shared_with", "promoted_at",
)  # fmt: skip


class Edited(NamedTuple):
    """The result of editing one pattern."""

    pattern: Memory
    receipt: Receipt


class EditedPatterns(NamedTuple):
    """The result of an operation on one or more patterns."""

    pattern: Memory  # the first that was named
    others: list[Memory]
    receipt: Receipt


class Superseded(NamedTuple):
    """The result of superseding a pattern."""

    pattern: Memory  # the one that now holds
    superseded: Memory
    receipt: Receipt


def resolve_typed_fields(change: Change, typed_fields: Fields) -> Fields:
    """Convert typed fields to their stored form: full ids, dates for offsets, and paths from the repository's root."""
    fields = dict(typed_fields)
    for name, value in typed_fields.items():
        if value is None:
            continue
        if name in _ID_LIST_FIELDS:
            fields[name] = [change.catalog.resolve(typed_id).id for typed_id in value]
        elif name in _DEADLINE_FIELDS:
            fields[name] = clock.parse_deadline(value)
        elif name == "paths":
            fields[name] = typed_paths.resolve_rule_paths(change.store, value) or None
    return fields


def _read_edit_result(change: Change, pattern_id: str, moves: list[RuleMove]) -> Edited:
    """Read a pattern back after a change has ended, and return it with the change's receipt."""
    # An agent that has made a pattern private can no longer look it up, but knows what it says.
    (memory,) = change.catalog.get_including_hidden([pattern_id])
    return Edited(memory, make_receipt(change, moves))


def read_edit_results(change: Change, pattern_ids: list[str], moves: list[RuleMove]) -> EditedPatterns:
    """Read one or more patterns back after a change has ended, and return them with the change's receipt."""
    first, *others = [_read_edit_result(change, pattern_id, moves) for pattern_id in pattern_ids]
    return EditedPatterns(first.pattern, [edited.pattern for edited in others], first.receipt)


def edit(store: Store, identifier: str, fields: Fields, action: str = "edit") -> Edited:
    """Set fields of one pattern. A field set to None is removed. `action` names the change in the history."""
    result = edit_several(store, [identifier], fields, action=action)
    return Edited(result.pattern, result.receipt)


def edit_several(
    store: Store,
    identifiers: list[str],
    fields: Fields,
    scope: str | None = None,
    action: str = "edit",
    alongside: Sequence[str] = (),
) -> EditedPatterns:
    """Set the same fields on several patterns as one change, and regenerate the blocks that show them.

    `scope`, "global" or "project", moves them. `alongside` names rules that they are declared not to contradict.
    New paths replace the old ones, unless they only exclude, in which case they are added.
    """
    with Change(store, action) as change:
        pattern_ids = dict.fromkeys(change.catalog.resolve(identifier).id for identifier in identifiers)
        edited_ids = []
        for pattern_id in pattern_ids:
            for other_identifier in alongside:
                links.mark_as_compatible(change, pattern_id, change.catalog.resolve(other_identifier).id)

            pattern = rule_storage.load_pattern(change, pattern_id)
            if not change.store.actor.has_user_authority:
                _refuse_changing_users_meaning(pattern, fields)
            elif fields.get("active") and not pattern["active"]:
                pattern = mark_endorsed(pattern)  # A user who restores a teammate's rule wants it.
            if scope:
                pattern = scopes.move_to_scope(change, pattern, scope)

            new_fields = _keep_paths_when_only_excluding(pattern, resolve_typed_fields(change, fields))
            edited_ids.append(save_with_fields(change, pattern, new_fields)["id"])
        moves = publish_changed(change)
    return read_edit_results(change, edited_ids, moves)


def _keep_paths_when_only_excluding(pattern: Pattern, new_fields: Fields) -> Fields:
    """Return the new fields, with the pattern's present paths put before the new paths if those all exclude."""
    new_paths = new_fields.get("paths")
    if not new_paths or globs.positive_globs(new_paths):
        return new_fields

    narrowed_paths = list(dict.fromkeys([*pattern.get("paths", ()), *new_paths]))
    if not globs.may_overlap(narrowed_paths, []):
        raise BadInput(f"That excludes all of {pattern['id'][:8]}'s paths. Nothing was saved. To end it, forget it.")
    return new_fields | {"paths": narrowed_paths}


def set_limits(store: Store, identifier: str, paths: list[str], until: str) -> Edited:
    """Replace a pattern's paths and last day. An empty value removes that limit."""
    with Change(store, "edit") as change:
        pattern = rule_storage.load_pattern(change, identifier)
        # The paths that it already has are in their stored form, and must not be resolved again.
        kept_paths = [path for path in paths if path in pattern.get("paths", ())]
        new_paths = typed_paths.resolve_rule_paths(store, [path for path in paths if path not in kept_paths])
        last_day = None
        if until:
            last_day = clock.parse_deadline(until)

        save_with_fields(change, pattern, {"paths": (kept_paths + new_paths) or None, "until": last_day})
        moves = publish_changed(change)
    return _read_edit_result(change, pattern["id"], moves)


def _refuse_changing_users_meaning(pattern: Pattern, new_fields: Fields) -> None:
    """Raise BadInput if an agent's edit makes the user's own pattern say something else. It may only reword it."""
    if not is_users_own(pattern):
        return

    quotes = [sighting["quote"] for sighting in pattern.get("sightings", ()) if "quote" in sighting]
    users_texts = [pattern["pattern"], *quotes]
    new_text = new_fields.get("pattern") or pattern["pattern"]
    new_text_and_reason = f"{new_text} {new_fields.get('why')}"

    is_unrelated = not any(shared_words.shares_distinctive_word(new_text, users_text) for users_text in users_texts)
    is_opposite = conflicts.are_clearly_opposed(
        stances.parse_stance(new_text), stances.parse_stance(pattern["pattern"])
    )
    if (
        is_unrelated
        or is_opposite
        or shared_words.has_url_not_typed_by_user(new_text_and_reason, " ".join(users_texts))
    ):
        raise BadInput(
            "The new wording does not follow from what the user said. Nothing was saved. "
            "Keep their key words, or ask them and add --yes."
        )


def save_with_fields(change: Change, pattern: Pattern, fields: Fields) -> Pattern:
    """Save a pattern with these fields set, and return it. The fields are in their stored form; None removes one."""
    updated = _set_fields(pattern, fields)

    old_text = pattern["pattern"]
    new_text = updated["pattern"]
    was_quoted = any("quote" in sighting for sighting in pattern.get("sightings", ()))
    if new_text != old_text and was_quoted:
        if not conflicts.are_clearly_opposed(stances.parse_stance(old_text), stances.parse_stance(new_text)):
            # The user may say it in the old words again, and that must count as a repeat.
            updated["wordings"] = list(dict.fromkeys([*updated.get("wordings", ()), old_text]))

    if any(updated.get(name) != pattern.get(name) for name in ("pattern", "guard", "active")):
        updated |= timestamps_for_new_version(pattern)

    stored = rule_storage.save_pattern(change, cast(Pattern, updated))
    if stored.get("private") and rule_storage.rules_files_holding(change, stored):
        raise BadInput(f"A shared rule can't be private. First run `claude-memory demote {stored['id'][:8]}`.")
    return stored


def _set_fields(pattern: Pattern, fields: Fields) -> Fields:
    """Return a copy of the pattern with these fields set, or removed if None. Raise if one can't be removed."""
    updated: Fields = dict(pattern)
    for name, value in fields.items():
        if value is None:
            is_unknown = name not in Pattern.__annotations__ and name not in updated
            if is_unknown or name in _FIELDS_THAT_CANNOT_BE_CLEARED:
                raise BadInput(
                    f"{name!r} is not a field that can be cleared. `claude-memory show ID --json` lists the fields."
                )
            updated.pop(name, None)
        elif name == "pattern":
            updated[name] = clean_text(value)
        else:
            updated[name] = value
    return updated


def forget(store: Store, *identifiers: str) -> EditedPatterns:
    """Retire these patterns, and remove them from any rules file and block."""
    with Change(store, "forget") as change:
        patterns_by_id = rule_storage.load_patterns_by_id(change, identifiers)
        for pattern in patterns_by_id.values():
            rule_storage.retire(change, pattern)
        moves = publish_changed(change)
    return read_edit_results(change, list(patterns_by_id), moves)


def supersede(store: Store, old_id: str, new_id: str | None) -> Superseded:
    """Make the new pattern replace the old one, or become an exception to it if the new one is narrower."""
    with Change(store, "supersede") as change:
        old = rule_storage.load_pattern(change, old_id)
        if not new_id:
            raise BadInput("Name the successor: `claude-memory supersede OLD NEW`.")
        new = rule_storage.load_pattern(change, new_id)

        moves = links.replace_or_make_exception(change, old["id"], new["id"])
        moves += publish_changed(change)
    return Superseded(change.catalog.resolve(new["id"]), change.catalog.resolve(old["id"]), make_receipt(change, moves))


def revert_supersede(store: Store, superseded_id: str) -> Superseded:
    """Put a superseded pattern back in force, and retire the pattern that replaced it or was an exception to it."""
    with Change(store, "supersede") as change:
        original = rule_storage.load_pattern(change, superseded_id)
        successor = rule_storage.load_pattern(change, _find_successor_id(change, original))
        if original["active"]:
            # The successor was only an exception, so it took no place in a rules file to give back.
            rule_storage.retire(change, successor)
            moves = []
        else:
            moves = links.replace_pattern(change, old=successor, new=original)
        moves += publish_changed(change)

    catalog = change.catalog
    return Superseded(catalog.resolve(original["id"]), catalog.resolve(successor["id"]), make_receipt(change, moves))


def _find_successor_id(change: Change, pattern: Pattern) -> str:
    """Return the id of the rule that superseded this pattern, so that `supersede --revert` can undo that.

    To supersede a pattern either replaces it or makes an exception to it. Raise BadInput unless one rule did so.
    """
    if "superseded_by" in pattern:
        successor = change.stored_pattern(pattern["superseded_by"])
        if successor and "superseded_by" in successor:
            short_id = successor["id"][:8]
            raise BadInput(
                f"Its successor {short_id} was replaced too. First run `claude-memory supersede {short_id} --revert`."
            )
        return pattern["superseded_by"]

    exception_ids = sorted(set(change.catalog.resolve(pattern["id"]).exception_ids))
    if not exception_ids:
        raise BadInput(f"{pattern['id'][:8]} was not superseded here, so there is nothing to revert.")
    if len(exception_ids) > 1:
        short_ids = ", ".join(exception_id[:8] for exception_id in exception_ids)
        raise BadInput(f"{pattern['id'][:8]} has several exceptions here: {short_ids}. Forget the one that should end.")
    return exception_ids[0]
