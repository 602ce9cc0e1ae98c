"""Recall for a prompt, and the known fix for a failure."""

from __future__ import annotations

from claude_memory.claude_code import transcripts
from claude_memory.recall import already_said, delivery, relevance
from claude_memory.store.catalog import Catalog
from claude_memory.text import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.hooks.call import Answer, Call

MAX_RECALLED = 3


def recall(call: Call) -> Answer | None:
    prompt = transcripts.typed_text(call.text("prompt"))
    if prompt.startswith("/") and "/" not in prompt.split()[0][1:]:
        prompt = prompt.partition(" ")[2]
    if not prompt or not call.store.is_on("recall"):
        return None
    catalog = Catalog(call.store)
    views = delivery.consistent(catalog, [match.view for match in relevance.matches(catalog, prompt, MAX_RECALLED)])
    if call.untold(views):
        said = already_said.read(call.store, instructions=False)
        views = [view for view in views if view not in said]
    title = "Notes remembered from earlier sessions. Follow those that apply; the current request comes first."
    return call.advise(title, views, prompts=1, recalls=int(bool(views)))


def known_fix(call: Call) -> Answer | None:
    command, error = str(call.input.get("command") or "")[:500], call.text("error")
    if call.payload.get("is_interrupt") or not command or not call.store.is_on("fixes"):
        return None
    error = error.partition("\n")[2] if error.startswith("Exit code") else error
    error = error if len(error) < 1200 else f"{error[:500]} {error[-700:]}"
    found = relevance.matches(Catalog(call.store), f"{command} {error}", 2 * MAX_RECALLED)
    # Sharing only the command's words makes a pattern advice on the command, not a fix for this error.
    in_error = set(terms.of_query(error))
    views = [match.view for match in found if in_error.intersection(match.shared)][:2]
    return call.advise("A remembered note may be the known fix for this failure:", views)
