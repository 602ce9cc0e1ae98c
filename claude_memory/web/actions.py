"""What each button does. Each calls the operation that the CLI calls."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from claude_memory.audit import curate
from claude_memory.core.errors import BadInput
from claude_memory.guards import guarding
from claude_memory.patterns import editing, evidence
from claude_memory.rules import promotion
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store
from claude_memory.upkeep.undo import undo

Form = Mapping[str, str]


class Action(NamedTuple):
    title: str
    run: Callable[[Store, Form], Receipt]
    shows_trial: bool = False


def _edit(store: Store, form: Form, **fields: Any) -> Receipt:
    return editing.edit(store, form["id"], fields).receipt


def _guard(store: Store, form: Form) -> Receipt:
    given: dict[str, Any] = {
        name: value for name in ("command", "paths", "requires", "content") if (value := form.get(name, "").strip())
    }
    if not given:
        raise BadInput("Say what to guard: a command, a path or some text. Nothing was saved.")
    return guarding.set_guard(store, form["id"], given | {"mode": form["mode"]}, adds=True).receipt


def _strength(store: Store, form: Form) -> Receipt:
    return guarding.set_guard(store, form["id"], {"mode": form["mode"]}).receipt


def _suggested_guard(store: Store, form: Form) -> Receipt:
    guard = curate.suggested_guard(Catalog(store).resolve(form["id"]).text)
    if not guard:
        raise BadInput("Its wording has changed, and no longer suggests a guard. Set one on its page.")
    return guarding.set_guard(store, form["id"], dict(guard)).receipt


ACTIONS = {
    "promote": Action("Promoted.", lambda store, form: promotion.promote(store, [form["id"]])),
    "global": Action("Made global.", lambda store, form: promotion.promote(store, [form["id"]], to_global=True)),
    "demote": Action("Demoted.", lambda store, form: promotion.demote(store, [form["id"]])),
    "forget": Action("Retired.", lambda store, form: editing.forget(store, form["id"]).receipt),
    "restore": Action("Restored.", lambda store, form: _edit(store, form, active=True, superseded_by=None)),
    "reword": Action("Reworded.", lambda store, form: _edit(store, form, pattern=form["text"])),
    "postpone": Action("Kept for 90 more days.", lambda store, form: _edit(store, form, review_by="+90d")),
    "confirm": Action(
        "Confirmed.", lambda store, form: evidence.verify(store, [form["id"]], "user_confirmation").receipt
    ),
    "decline": Action("Left as it is.", lambda store, form: curate.decline(store, form["id"], form["offer"]).receipt),
    "prefer": Action("Settled.", lambda store, form: editing.supersede(store, form["over"], form["id"]).receipt),
    "guard": Action("Guarded.", _guard, shows_trial=True),
    "strength": Action("Guard changed.", _strength, shows_trial=True),
    "suggested-guard": Action("Guarded.", _suggested_guard, shows_trial=True),
    "unguard": Action("Guard removed.", lambda store, form: guarding.set_guard(store, form["id"], None).receipt),
    "undo": Action("Undone.", lambda store, form: undo(store, form["id"]).receipt),
}
