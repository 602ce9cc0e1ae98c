"""Runs a form's action once, and returns to its page with the receipt."""

import hashlib
import re
import threading
from urllib.parse import parse_qsl, urlencode

from flask import abort, redirect, request
from werkzeug import Response

from claude_memory.core import projects
from claude_memory.guards import replay
from claude_memory.store import history
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.upkeep import opening
from claude_memory.web import chosen_project, rendering
from claude_memory.web.actions import ACTIONS, Action
from claude_memory.web.rendering import site

_one_at_a_time = threading.Lock()


@site.post("/act")
def act() -> Response:
    action = ACTIONS.get(request.form.get("action", ""))
    if not action or not request.form.get("id"):
        abort(400, "Unknown action.")
    # A double click sends the same form twice. The second gets the receipt of the first, with its Undo.
    key = hashlib.sha256(repr(sorted(request.form.items())).encode()).hexdigest()[:16]
    with _one_at_a_time:
        if "visit" not in request.form or key not in rendering.kept_receipts():
            rendering.keep_receipt(key, opening.run(chosen_project.chosen(), lambda store: _run(store, action)))
    return redirect(_back(key), 303)


def _run(store: Store, action: Action) -> rendering.Done:
    # Under one lock, so that the change offered for undoing is this one.
    with store:
        before = _latest_change(store)
        receipt = action.run(store, request.form)
        after = _latest_change(store)
    change = after if after != before else None
    memory = Catalog(store).get(request.form["id"])
    return rendering.Done(
        title=action.title if change or receipt.files else "Nothing to change.",
        pattern=chosen_project.as_at_home(store, [memory])[0] if memory else None,
        moves=receipt.moves,
        files=[path for path in receipt.files if not projects.is_within(path, store.home)],
        trial=replay.try_new_guard(store, memory) if memory and action.shows_trial else None,
        change=change,
    )


def _latest_change(store: Store) -> str | None:
    return next((record["change"] for record in history.newest_first(store)), None)


def _back(key: str) -> str:
    path, _, query = request.form.get("back", "").partition("?")
    is_ours = re.fullmatch(r"/|(/[\w.-]+)+", path)
    return f"{path if is_ours else '/review'}?{urlencode(dict(parse_qsl(query)) | {'did': key})}"
