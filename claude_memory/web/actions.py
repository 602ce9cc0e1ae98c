"""What each button does. Each calls the operation that the CLI calls."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from werkzeug.datastructures import MultiDict

from claude_memory.audit import curate
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import guards_of, stored_guards
from claude_memory.core.models import Guard
from claude_memory.guards import guarding
from claude_memory.guards.progress import digest
from claude_memory.patterns import editing, evidence, muting
from claude_memory.rules import promotion
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store
from claude_memory.upkeep.undo import undo

Form = MultiDict[str, str]


class Action(NamedTuple):
    title: str
    run: Callable[[Store, Form], Receipt]
    shows_trial: bool = False


def selected(form: Form) -> list[str]:
    return list(json.loads(form["listed"])) if "every" in form else form.getlist("id")


def guard_key(guard: Guard) -> str:
    """Names one of a pattern's guards, whatever another tab has since done to the others."""
    return digest(json.dumps(guard, sort_keys=True))


def _edit(store: Store, form: Form, scope: str | None = None, **fields: Any) -> Receipt:
    return editing.edit_several(store, selected(form), fields, scope).receipt


def _reword(store: Store, form: Form) -> Receipt:
    catalog = Catalog(store)
    memory = catalog.resolve(form["id"])
    if form.get("was", memory.text).split() != memory.text.split():
        raise BadInput(f'It was reworded meanwhile, to "{memory.text}". Press Reword again to replace that.')
    if any(one.is_active and one.id != memory.id for one in catalog.worded(form["text"], store.scopes)):
        raise BadInput("Another rule here already says that. Forget one of the two instead.")
    return _edit(store, form, pattern=form["text"])


def _end(store: Store, form: Form) -> Receipt:
    if not form.get("until"):
        raise BadInput("Choose a date first.")
    return _edit(store, form, until=form["until"])


def _limit(store: Store, form: Form) -> Receipt:
    paths = list(filter(None, map(str.strip, form["places"].splitlines())))
    return editing.set_limits(store, form["id"], paths, form["until"]).receipt


def _keep_both(store: Store, form: Form) -> Receipt:
    return editing.edit_several(store, [form["id"]], {}, alongside=[form["over"]]).receipt


def _mute(store: Store, form: Form) -> Receipt:
    paths = [place] if (place := form.get("place", "").strip()) else []
    return muting.mute(store, selected(form), paths, form.get("until", "")).receipt


def _guard(store: Store, form: Form) -> Receipt:
    given: dict[str, Any] = {"content": text} if (text := form.get("content", "").strip()) else {}
    for name in ("command", "paths", "requires"):
        # A comma within braces belongs to a glob.
        parts = re.split(r",(?![^{]*\})" if name == "paths" else r",(?=\s|$)|^([\w.-]+),", form.get(name, ""))
        given |= {name: values} if (values := [part.strip() for part in parts if part and part.strip()]) else {}
    if not given:
        raise BadInput("Say what to guard: a command, a path or some text.")
    return guarding.set_guard(store, form["id"], given | {"mode": form["mode"]}, adds=True).receipt


def _change_guard(store: Store, form: Form, mode: Any) -> Receipt:
    """With no mode, removes it."""
    current = guards_of(Catalog(store).resolve(form["id"]).fields)
    if form["guard"] not in map(guard_key, current):
        raise BadInput("That guard was changed meanwhile. These are its guards now.")
    changed: list[Guard] = [one | {"mode": mode} if guard_key(one) == form["guard"] else one for one in current]
    kept = [one for one in changed if one["mode"]]
    return editing.edit(store, form["id"], {"guard": stored_guards([], kept) or None}, "guard").receipt


def _suggested_guard(store: Store, form: Form) -> Receipt:
    guard = curate.suggested_guard(Catalog(store).resolve(form["id"]).text)
    if not guard:
        raise BadInput("Its wording has changed, and no longer suggests a guard. Set one on its page.")
    return guarding.set_guard(store, form["id"], dict(guard)).receipt


ACTIONS = {
    "promote": Action("Promoted.", lambda store, form: promotion.promote(store, [form["id"]])),
    "global": Action("Made global.", lambda store, form: promotion.promote(store, [form["id"]], to_global=True)),
    "demote": Action("Demoted.", lambda store, form: promotion.demote(store, [form["id"]])),
    "forget": Action("Retired.", lambda store, form: editing.forget(store, *selected(form)).receipt),
    "everywhere": Action("Now for every project.", lambda store, form: _edit(store, form, "global")),
    "here": Action("Now only for this project.", lambda store, form: _edit(store, form, "project")),
    "mute": Action("Muted for you, in this project.", _mute),
    "unmute": Action("No longer muted.", lambda store, form: muting.unmute(store, selected(form)).receipt),
    "until": Action("End date set.", _end),
    "limit": Action("Limits saved.", _limit),
    "restore": Action("Restored.", lambda store, form: _edit(store, form, active=True, superseded_by=None)),
    "reword": Action("Reworded.", _reword),
    "postpone": Action("Kept for 90 more days.", lambda store, form: _edit(store, form, review_by="+90d")),
    "confirm": Action(
        "Confirmed.", lambda store, form: evidence.verify(store, [form["id"]], "user_confirmation").receipt
    ),
    "decline": Action("Left as it is.", lambda store, form: curate.decline(store, form["id"], form["offer"]).receipt),
    "prefer": Action("Settled.", lambda store, form: editing.supersede(store, form["over"], form["id"]).receipt),
    "both": Action("Both hold.", _keep_both),
    "guard": Action("Guarded.", _guard, shows_trial=True),
    "strength": Action("Guard changed.", lambda store, form: _change_guard(store, form, form["mode"]), True),
    "suggested-guard": Action("Guarded.", _suggested_guard, shows_trial=True),
    "unguard": Action("Guard removed.", lambda store, form: _change_guard(store, form, None)),
    "undo": Action("Undone.", lambda store, form: undo(store, form["id"]).receipt),
}
