"""The route that every form posts to. It runs the button's action once, and redirects back to the form's page."""

import hashlib
import json
import re
import threading
from urllib.parse import parse_qsl, urlencode

from flask import abort, redirect, request
from werkzeug import Response

from claude_memory.audit import receipts
from claude_memory.core import projects
from claude_memory.core.errors import BadInput, Refusal
from claude_memory.core.memory import Memory
from claude_memory.guards import replay
from claude_memory.store import history
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.upkeep import opening, undo
from claude_memory.web import current_project
from claude_memory.web.action_results import ActionResult, save_action_result, saved_action_results
from claude_memory.web.actions import ACTIONS, ButtonAction, selected_ids
from claude_memory.web.rendering import site

# A sentence, other than the first, that names a `claude-memory` command or an --option.
_COMMAND_LINE_ADVICE = r"(?<=\.) +[^.`]*(?:`claude-memory [^`]*`|\s--\w)[^.]*\."
# A field's name at the start of a validation error, such as "guard.content: ". The group is the letter after it.
_GUARD_FIELD_PREFIX = r"^guard\S*: (\w)"
# A path on this site, such as "/" or "/patterns/1a2b". It can't start with "//", which would name another host.
_LOCAL_PATH = r"/|(/[\w.-]+)+"
_action_lock = threading.Lock()


@site.post("/act")
def submit_form() -> Response:
    """Run the action of the button that was pressed, then redirect to the form's page, which shows the result."""
    action = ACTIONS.get(request.form.get("action", ""))
    has_target = request.form.get("id") or "listed" in request.form
    if not action or not has_target:
        abort(400, "Unknown action.")

    form_hash = _hash_submitted_form()
    with _action_lock:
        # A double click sends the same form twice. The second request shows the result of the first, with its Undo.
        is_double_click = "visit" in request.form and form_hash in saved_action_results()
        if not is_double_click:
            try:
                result = opening.run_with_upkeep(
                    current_project.store_for_request(), lambda store: _run_action(store, action)
                )
            except Refusal as error:
                result = _result_for_refusal(error)
            save_action_result(form_hash, result)
    return redirect(_url_of_originating_page(form_hash), 303)


def _hash_submitted_form() -> str:
    form_as_text = repr(sorted(request.form.items(multi=True)))
    return hashlib.sha256(form_as_text.encode()).hexdigest()[:16]


def _run_action(store: Store, action: ButtonAction) -> ActionResult:
    """Run a button's action with the submitted form, and return what the next page should say about it."""
    ids = selected_ids(request.form)
    if not ids:
        raise BadInput("Tick some rows first.")

    # The store is locked throughout, so that the change which is offered for undoing is this action's own.
    with store:
        previous_change_id = _latest_change_id(store)
        undone_change = None
        if action is ACTIONS["undo"]:
            undone_change = undo.describe_change(store, ids[0])
        receipt = action.run(store, request.form)
        change_id = _latest_change_id(store)
    if change_id == previous_change_id:
        change_id = None

    memories = current_project.reload_from_own_projects(store, Catalog(store).get_many(ids))
    single_pattern = None
    guard_trial = None
    if len(memories) == 1:
        single_pattern = memories[0]
        if action.shows_guard_trial:
            guard_trial = replay.try_new_guard(store, single_pattern)

    if undone_change:
        title = f"Undid {receipts.describe_past_action(undone_change.action, undone_change.setting)}."
        subjects = [receipts.Subject(rule.id, rule.text, title) for rule in undone_change.texts]
    else:
        title = action.success_message
        subjects = _subjects_of_action(store, action, memories)
    if not change_id and not receipt.files:
        title = "Nothing to change."
        subjects = [subject._replace(heading=title) for subject in subjects]

    sections = receipts.summarize(receipt, subjects)
    if not title and sections:
        title = sections[0].heading
    return ActionResult(
        title=title or "Saved.",
        pattern=single_pattern,
        sections=sections,
        files=[path for path in receipt.files if not projects.is_within(path, store.home)],
        guard_trial=guard_trial,
        change_id=change_id,
        remarks=receipt.remarks,
    )


def _subjects_of_action(store: Store, action: ButtonAction, memories: list[Memory]) -> list[receipts.Subject]:
    """Return the rules that a button acted on, each with the heading that it is listed under."""
    if not action.subject:
        return []

    subjects = [action.subject(memory, receipts.describe_place(memory, store.project_key)) for memory in memories]
    if action.success_message:
        # A button's own message names no place, so the lines under it must.
        return [subject._replace(heading=action.success_message, place="") for subject in subjects]
    return subjects


def _latest_change_id(store: Store) -> str | None:
    for record in history.read_newest_first(store):
        change_id: str = record["change"]
        return change_id
    return None


def _result_for_refusal(error: Refusal) -> ActionResult:
    """Return the result of a refused action: the error without its command-line advice, and the values to refill."""
    message = re.sub(_COMMAND_LINE_ADVICE, "", str(error))
    title = re.sub(_GUARD_FIELD_PREFIX, lambda match: match[1].upper(), message)
    submitted_values = {name: value for name, value in request.form.items() if name != "token"}
    return ActionResult(title, refused_form=submitted_values)


def _url_of_originating_page(form_hash: str) -> str:
    """Return the URL of the page that the form was on, with a `did` argument that makes it show the action's result."""
    path, _, query = request.form.get("back", "").partition("?")
    if not re.fullmatch(_LOCAL_PATH, path):
        path = "/review"

    arguments = dict(parse_qsl(query)) | {"did": form_hash}
    url = f"{path}?{urlencode(arguments)}"

    # Scroll to the row above the one that was acted on, which is still there if the action removed that row.
    row_index = _index_of_acted_on_row()
    if row_index:
        url += f"#row-{row_index - 1}"
    return url


def _index_of_acted_on_row() -> int:
    """Return the position in the page's list of the first ticked row, or else of the row whose button was pressed."""
    listed_ids = json.loads(request.form.get("listed", "[]"))
    ticked_ids = request.form.getlist("id")
    for index, listed_id in enumerate(listed_ids):
        if listed_id in ticked_ids:
            return index
    return request.form.get("row", 0, type=int)
