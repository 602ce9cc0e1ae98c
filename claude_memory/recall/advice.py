"""Remembered notes for a prompt, a failure or a file. Each agent of a session gets each note once."""

from claude_memory.core.events import Answer
from claude_memory.core.memory import Memory
from claude_memory.recall import delivery, relevance
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.session import Hook
from claude_memory.text import plain, terms

# Past 10,000 UTF-16 units the client swaps the text for a preview.
_MAX_BYTES = 8_000
_MAX_NOTES = 30
_MAX_RECALLED, _MAX_FIXES = 3, 2


def for_prompt(hook: Hook, prompt: str) -> Answer:
    catalog = Catalog(hook.store)
    matches = relevance.matches(catalog, prompt, _MAX_RECALLED)
    memories = [match.memory for match in matches]
    if _untold(hook, memories):
        said = delivery.already_said(hook.store, instructions=False)
        memories = [memory for memory in memories if memory not in said]
    title = "Notes remembered from earlier sessions. Follow those that apply; the current request comes first."
    return give(hook, catalog, title, memories, prompts=1, recalls=int(bool(memories)))


def for_failure(hook: Hook) -> Answer:
    catalog, error = Catalog(hook.store), hook.event.error
    error = error if len(error) < 1200 else f"{error[:500]} {error[-700:]}"
    found = relevance.matches(catalog, f"{hook.call.command[:500]} {error}", 2 * _MAX_RECALLED)
    # Sharing only the command's words makes a pattern advice on the command, not a fix for this error.
    in_error = set(terms.of_query(error))
    fixes = [match.memory for match in found if in_error.intersection(match.shared)]
    return give(hook, catalog, "A remembered note may be the known fix for this failure:", fixes[:_MAX_FIXES])


def _untold(hook: Hook, memories: list[Memory]) -> list[Memory]:
    return [memory for memory in memories if not hook.has_told(memory.id)]


def give(hook: Hook, catalog: Catalog, title: str, matched: list[Memory], **counts: int) -> Answer:
    fresh = _untold(hook, matched)
    lines = _fitting(delivery.lines(catalog, fresh[:_MAX_NOTES])) if fresh else []
    omitted = len(fresh) - len(lines)
    closing = [f"Left out for size: {plain.count(omitted, 'note')}. Search with `claude-memory query TEXT`."]
    text = delivery.framed([title, *lines, *(closing if omitted else [])]) if fresh else ""
    hook.count([memory.id for memory in matched], [memory.id for memory in fresh[: len(lines)]], text, **counts)
    return Answer(context=text)


def _fitting(lines: list[str]) -> list[str]:
    """The notes that fit, cut at a whole note."""
    kept: list[str] = []
    room = _MAX_BYTES
    for line in lines:
        room -= len(line.encode(errors="replace")) + 1
        if room < 0 and kept:
            break
        kept.append(plain.line(line, _MAX_BYTES // 2))
    return kept
