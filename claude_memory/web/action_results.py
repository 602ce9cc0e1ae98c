"""The results of recent button presses, kept in memory so that the page after the redirect can show them."""

from collections.abc import Sequence
from typing import NamedTuple

from flask import current_app

from claude_memory.audit.receipts import ReceiptSection
from claude_memory.core.memory import Memory
from claude_memory.guards.replay import GuardTrial

_MAX_SAVED_RESULTS = 200


class ActionResult(NamedTuple):
    """What a button press did, or why it was refused. templates/receipt.html shows it."""

    title: str
    pattern: Memory | None = None  # set if the action was on exactly one pattern
    sections: Sequence[ReceiptSection] = ()  # each affected rule, once. The title may be the first heading
    files: Sequence[str] = ()  # the files written outside the store
    guard_trial: GuardTrial | None = None
    change_id: str | None = None  # for the Undo button
    remarks: Sequence[str] = ()  # on what was typed
    refused_form: dict[str, str] | None = None  # the submitted values, if the action was refused


def saved_action_results() -> dict[str, ActionResult]:
    """Return the running server's recent action results, each under the hash of the form that was submitted."""
    results: dict[str, ActionResult] = current_app.extensions.setdefault("action_results", {})
    return results


def save_action_result(form_hash: str, result: ActionResult) -> None:
    """Keep the result for a later page to show, and drop the oldest result if there are too many."""
    results = saved_action_results()
    results[form_hash] = result
    if len(results) > _MAX_SAVED_RESULTS:
        oldest_hash = next(iter(results))
        del results[oldest_hash]
