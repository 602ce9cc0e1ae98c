"""What each button does. Each action calls the same operation as the CLI, with the values of the submitted form."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from werkzeug.datastructures import MultiDict

from claude_memory.audit import curate, receipts
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import Memory, add_or_replace_guards, guards_of
from claude_memory.core.models import Guard
from claude_memory.guards import guard_editing
from claude_memory.patterns import editing, evidence, muting
from claude_memory.rules import promotion
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.receipt import Receipt
from claude_memory.store.session import digest
from claude_memory.store.store import Store
from claude_memory.upkeep.undo import undo

Form = MultiDict[str, str]

# A comma that is not inside braces, where it belongs to a glob such as `*.{js,ts}`.
_GLOB_SEPARATOR = r",(?![^{]*\})"
# A comma before a space or at the end, or a comma after the first word, as in `npm,yarn`. The group keeps that word.
# Any other comma is part of an argument.
_COMMAND_SEPARATOR = r",(?=\s|$)|^([\w.-]+),"
# The guard fields that are typed as comma-separated lists.
_SEPARATORS_BY_GUARD_FIELD = {
    "command": _COMMAND_SEPARATOR,
    "paths": _GLOB_SEPARATOR,
    "branch": _GLOB_SEPARATOR,
    "requires": _COMMAND_SEPARATOR,
}
_GUARD_CHECKBOXES = ("new_files", "committed_files", "code_only")
# The choices of when a guard is checked, other than before a command or an edit.
_FIELDS_BY_GUARD_MOMENT: dict[str, Fields] = {"read": {"tool": "Read"}, "finish": {"on": "finish"}}


class ButtonAction(NamedTuple):
    success_message: str  # or "" to use the first heading of the receipt, as the CLI words it
    run: Callable[[Store, Form], Receipt]
    shows_guard_trial: bool = False  # whether to show how often the guard would have fired in past sessions
    # Words each rule that the button acted on. With None, the rules are listed under their moves.
    subject: Callable[[Memory, str], receipts.Subject] | None = receipts.changed_subject


def selected_ids(form: Form) -> list[str]:
    """Return the ids that a form applies to: all listed rows if "All on this page" is ticked, else its `id`s."""
    if "every" in form:
        return list(json.loads(form["listed"]))
    return form.getlist("id")


def guard_key(guard: Guard) -> str:
    """Return a hash that identifies one of a pattern's guards, even if another tab has since changed the others."""
    return digest(json.dumps(guard, sort_keys=True))


def _edit_selected_patterns(store: Store, form: Form, scope: str | None = None, **fields: Any) -> Receipt:
    """Set these fields on each pattern that the form selects, and move the patterns to `scope` if it is given."""
    return editing.edit_several(store, selected_ids(form), fields, scope).receipt


def _reword_pattern(store: Store, form: Form) -> Receipt:
    """Change a pattern's text, unless the text was changed after the page loaded or the new text is a duplicate."""
    catalog = Catalog(store)
    memory = catalog.resolve(form["id"])
    text_on_page = form.get("was", memory.text)
    if text_on_page.split() != memory.text.split():
        raise BadInput(f'It was reworded meanwhile, to "{memory.text}". Press Reword again to replace that.')

    for duplicate in catalog.find_with_same_wording(form["text"], store.scopes):
        if duplicate.is_active and duplicate.id != memory.id:
            raise BadInput("Another rule here already says that. Forget one of the two instead.")
    return _edit_selected_patterns(store, form, pattern=form["text"])


def _set_end_date(store: Store, form: Form) -> Receipt:
    if not form.get("until"):
        raise BadInput("Choose a date first.")
    return _edit_selected_patterns(store, form, until=form["until"])


def _set_paths_and_end_date(store: Store, form: Form) -> Receipt:
    paths = [line.strip() for line in form["places"].splitlines() if line.strip()]
    return editing.set_limits(store, form["id"], paths, form["until"]).receipt


def _mute_selected_patterns(store: Store, form: Form) -> Receipt:
    paths = []
    typed_path = form.get("place", "").strip()
    if typed_path:
        paths.append(typed_path)
    return muting.mute(store, selected_ids(form), paths, form.get("until", "")).receipt


def _confirm_claim(store: Store, form: Form) -> Receipt:
    return evidence.verify(store, [form["id"]], "user_confirmation").receipt


def _keep_both_rules(store: Store, form: Form) -> Receipt:
    """Record that two rules which seemed to contradict each other, the form's `id` and `over`, both hold."""
    return editing.edit_several(store, [form["id"]], {}, alongside=[form["over"]]).receipt


def _add_guard(store: Store, form: Form) -> Receipt:
    """Add the guard that the form describes to a pattern, and keep the pattern's other guards."""
    guard_fields: Fields = {}
    content = form.get("content", "").strip()
    if content:
        guard_fields["content"] = content
    for field, separator in _SEPARATORS_BY_GUARD_FIELD.items():
        parts = re.split(separator, form.get(field, ""))
        values = [part.strip() for part in parts if part and part.strip()]
        if values:
            guard_fields[field] = values

    guard_fields |= {field: True for field in _GUARD_CHECKBOXES if form.get(field)}
    guard_fields |= _FIELDS_BY_GUARD_MOMENT.get(form.get("moment", ""), {})

    if not guard_fields.keys() & {"command", "paths", "content", "requires"}:
        raise BadInput("Say what to guard: a command, a path or some text.")
    return guard_editing.set_guard(store, form["id"], guard_fields | {"mode": form["mode"]}, adds=True).receipt


def _set_suggested_guard(store: Store, form: Form) -> Receipt:
    """Give a pattern the guard that its wording suggests."""
    memory = Catalog(store).resolve(form["id"])
    guard = curate.suggested_guard(memory.text)
    if not guard:
        raise BadInput("Its wording has changed, and no longer suggests a guard. Set one on its page.")
    return guard_editing.set_guard(store, form["id"], dict(guard)).receipt


def _change_or_remove_guard(store: Store, form: Form, new_mode: Any) -> Receipt:
    """Set the mode of the one guard that the form names, or remove that guard if `new_mode` is empty."""
    memory = Catalog(store).resolve(form["id"])
    current_guards = guards_of(memory.fields)
    if form["guard"] not in [guard_key(guard) for guard in current_guards]:
        raise BadInput("That guard was changed meanwhile. These are its guards now.")

    new_guards: list[Guard] = []
    for guard in current_guards:
        if guard_key(guard) != form["guard"]:
            new_guards.append(guard)
        elif new_mode:
            new_guards.append(guard | {"mode": new_mode})
    return editing.edit(store, form["id"], {"guard": add_or_replace_guards([], new_guards) or None}, "guard").receipt


# By the `action` value that the button submits.
ACTIONS = {
    "promote": ButtonAction("", lambda store, form: promotion.promote(store, [form["id"]]), subject=None),
    "global": ButtonAction(
        "", lambda store, form: promotion.promote(store, [form["id"]], to_global=True), subject=None
    ),
    "demote": ButtonAction("", lambda store, form: promotion.demote(store, [form["id"]]), subject=None),
    "forget": ButtonAction(
        "", lambda store, form: editing.forget(store, *selected_ids(form)).receipt, subject=receipts.forgotten_subject
    ),
    "everywhere": ButtonAction(
        "Now for every project.", lambda store, form: _edit_selected_patterns(store, form, scope="global")
    ),
    "here": ButtonAction(
        "Now only for this project.", lambda store, form: _edit_selected_patterns(store, form, scope="project")
    ),
    "mute": ButtonAction("", _mute_selected_patterns, subject=receipts.muted_subject),
    "unmute": ButtonAction(
        "", lambda store, form: muting.unmute(store, selected_ids(form)).receipt, subject=receipts.muted_subject
    ),
    "until": ButtonAction("End date set.", _set_end_date),
    "limit": ButtonAction("Limits saved.", _set_paths_and_end_date),
    "restore": ButtonAction(
        "Restored.", lambda store, form: _edit_selected_patterns(store, form, active=True, superseded_by=None)
    ),
    "reword": ButtonAction("Reworded.", _reword_pattern),
    "postpone": ButtonAction(
        "Kept for 90 more days.", lambda store, form: _edit_selected_patterns(store, form, review_by="+90d")
    ),
    "confirm": ButtonAction("Confirmed.", _confirm_claim),
    "decline": ButtonAction(
        "Left as it is.", lambda store, form: curate.decline_offer(store, form["id"], form["offer"]).receipt
    ),
    "prefer": ButtonAction("Settled.", lambda store, form: editing.supersede(store, form["over"], form["id"]).receipt),
    "both": ButtonAction("Both hold.", _keep_both_rules),
    "guard": ButtonAction("Guarded.", _add_guard, shows_guard_trial=True, subject=receipts.guarded_subject),
    "strength": ButtonAction(
        "Guard changed.",
        lambda store, form: _change_or_remove_guard(store, form, new_mode=form["mode"]),
        shows_guard_trial=True,
        subject=receipts.guarded_subject,
    ),
    "suggested-guard": ButtonAction(
        "Guarded.", _set_suggested_guard, shows_guard_trial=True, subject=receipts.guarded_subject
    ),
    "unguard": ButtonAction("Guard removed.", lambda store, form: _change_or_remove_guard(store, form, new_mode=None)),
    "undo": ButtonAction("Undone.", lambda store, form: undo(store, form["id"]).receipt),
}
