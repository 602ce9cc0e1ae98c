"""Runs a form's action once, and returns to its page with the receipt."""

import hashlib
import json
import re
import threading
from urllib.parse import parse_qsl, urlencode

from flask import abort, redirect, request
from werkzeug import Response

from claude_memory.core import projects
from claude_memory.core.errors import BadInput, Refusal
from claude_memory.guards import replay
from claude_memory.store import history
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.upkeep import opening, undo
from claude_memory.web import chosen_project, rendering
from claude_memory.web.actions import ACTIONS, Action, selected
from claude_memory.web.rendering import site

_NAMED = 10
_one_at_a_time = threading.Lock()


@site.post("/act")
def act() -> Response:
    action = ACTIONS.get(request.form.get("action", ""))
    if not action or not (request.form.get("id") or "listed" in request.form):
        abort(400, "Unknown action.")
    # A double click sends the same form twice. The second gets the receipt of the first, with its Undo.
    key = hashlib.sha256(repr(sorted(request.form.items(multi=True))).encode()).hexdigest()[:16]
    with _one_at_a_time:
        if "visit" not in request.form or key not in rendering.kept_receipts():
            try:
                done = opening.run(chosen_project.chosen(), lambda store: _run(store, action))
            except Refusal as error:
                done = _refused(error)
            rendering.keep_receipt(key, done)
    return redirect(_back(key), 303)


def _run(store: Store, action: Action) -> rendering.Done:
    if not (ids := selected(request.form)):
        raise BadInput("Tick some rows first.")
    # Under one lock, so that the change offered for undoing is this one.
    with store:
        before = _latest_change(store)
        undone = undo.described(store, ids[0]) if action is ACTIONS["undo"] else None
        receipt = action.run(store, request.form)
        after = _latest_change(store)
    change = after if after != before else None
    memories = Catalog(store).memories(ids)
    memory = memories[0] if len(memories) == 1 else None
    title = f"Undid: {undone.action} {undone.setting or ''}".strip() + "." if undone else action.title
    texts = [one.text for one in (undone.texts if undone else [] if memory else memories)]
    return rendering.Done(
        title=title if change or receipt.files else "Nothing to change.",
        pattern=chosen_project.as_at_home(store, [memory])[0] if memory else None,
        moves=receipt.moves,
        files=[path for path in receipt.files if not projects.is_within(path, store.home)],
        trial=replay.try_new_guard(store, memory) if memory and action.shows_trial else None,
        change=change,
        texts=texts[:_NAMED] + ([f"and {len(texts) - _NAMED:,} more"] if texts[_NAMED:] else []),
        effect=[*receipt.remarks, *(difference.in_words() for difference in receipt.effect)],
    )


def _refused(error: Refusal) -> rendering.Done:
    """Shown on the form's own page, with what was typed, and without the advice that is meant for a shell."""
    cause = re.sub(r"(?<=\.) +[^.`]*(?:`claude-memory [^`]*`|\s--\w)[^.]*\.", "", str(error))
    typed = {name: value for name, value in request.form.items() if name != "token"}
    return rendering.Done(
        re.sub(r"^guard\S*: (\w)", lambda found: found[1].upper(), cause), None, [], [], None, None, [], typed
    )


def _latest_change(store: Store) -> str | None:
    return next((record["change"] for record in history.newest_first(store)), None)


def _back(key: str) -> str:
    path, _, query = request.form.get("back", "").partition("?")
    is_ours = re.fullmatch(r"/|(/[\w.-]+)+", path)
    return f"{path if is_ours else '/review'}?{urlencode(dict(parse_qsl(query)) | {'did': key})}{_place()}"


def _place() -> str:
    """The row that was acted on, or the one that has taken its place."""
    listed, ticked = json.loads(request.form.get("listed", "[]")), request.form.getlist("id")
    row = next((at for at, one in enumerate(listed) if one in ticked), request.form.get("row", 0, type=int))
    return f"#row-{row - 1}" if row else ""
