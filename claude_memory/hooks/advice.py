"""Remembered notes for a prompt, a failure or a file. Each agent of a session gets each note once."""

from claude_memory.core.memory import Memory
from claude_memory.hooks.call import Answer, Call
from claude_memory.index.catalog import Catalog
from claude_memory.recall import delivery
from claude_memory.text import plain

# Past 10,000 UTF-16 units the client swaps the text for a preview.
_MAX_BYTES = 8_000
_MAX_NOTES = 30


def untold(call: Call, memories: list[Memory]) -> list[Memory]:
    return [memory for memory in memories if call.told + memory.id not in call.session.flags]


def give(call: Call, catalog: Catalog, title: str, matched: list[Memory], **counts: int) -> Answer:
    fresh = untold(call, matched)
    lines = _fitting(delivery.lines(catalog, fresh[:_MAX_NOTES])) if fresh else []
    omitted = len(fresh) - len(lines)
    closing = [f"Left out for size: {plain.count(omitted, 'note')}. Search with `claude-memory query TEXT`."]
    text = delivery.framed([title, *lines, *(closing if omitted else [])]) if fresh else ""
    call.note([memory.id for memory in matched], [memory.id for memory in fresh[: len(lines)]], text, **counts)
    return Answer(context=text)


def _fitting(lines: list[str]) -> list[str]:
    """Cut at a whole note."""
    kept: list[str] = []
    room = _MAX_BYTES
    for line in lines:
        room -= len(line.encode(errors="replace")) + 1
        if room < 0 and kept:
            break
        kept.append(plain.line(line, _MAX_BYTES // 2))
    return kept
