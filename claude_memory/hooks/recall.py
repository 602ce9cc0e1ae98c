"""Recall for a prompt, and the known fix for a failure."""

from claude_memory.claude_code import transcripts
from claude_memory.guards.progress import Progress
from claude_memory.hooks import advice, asked, results, sites
from claude_memory.hooks.call import Answer, Call
from claude_memory.index.catalog import Catalog
from claude_memory.recall import already_said, delivery, relevance
from claude_memory.text import terms

MAX_RECALLED = 3


def for_prompt(call: Call) -> Answer | None:
    prompt = transcripts.typed_text(call.text("prompt"))
    if prompt:
        Progress(call.session).end_turn()  # Stop does not fire after Esc.
    if prompt and call.store.is_on("guards"):
        asked.note(call, prompt)
    if prompt.startswith("/") and "/" not in prompt.split()[0][1:]:
        prompt = prompt.partition(" ")[2]
    if not prompt or not call.store.is_on("recall"):
        return None
    catalog = Catalog(call.store)
    memories = delivery.consistent(
        catalog, [match.memory for match in relevance.matches(catalog, prompt, MAX_RECALLED)]
    )
    if advice.untold(call, memories):
        said = already_said.read(call.store, instructions=False)
        memories = [memory for memory in memories if memory not in said]
    title = "Notes remembered from earlier sessions. Follow those that apply; the current request comes first."
    return advice.give(call, catalog, title, memories, prompts=1, recalls=int(bool(memories)))


def for_failure(call: Call) -> Answer | None:
    if call.store.is_on("guards"):
        results.note(sites.of(call, call.tool_call.command), call.tool_call)
    command, error = str(call.input.get("command") or "")[:500], call.text("error")
    if call.payload.get("is_interrupt") or not command or not call.store.is_on("fixes"):
        return None
    error = error.partition("\n")[2] if error.startswith("Exit code") else error
    error = error if len(error) < 1200 else f"{error[:500]} {error[-700:]}"
    catalog = Catalog(call.store)
    found = relevance.matches(catalog, f"{command} {error}", 2 * MAX_RECALLED)
    # Sharing only the command's words makes a pattern advice on the command, not a fix for this error.
    in_error = set(terms.of_query(error))
    memories = delivery.consistent(catalog, [match.memory for match in found if in_error.intersection(match.shared)])[
        :2
    ]
    return advice.give(call, catalog, "A remembered note may be the known fix for this failure:", memories)
