"""Remembered notes for a prompt, a failure or a file. Each agent of a session gets each note once."""

from collections.abc import Sequence

from claude_memory.core.events import HookAnswer
from claude_memory.core.memory import Memory
from claude_memory.recall import delivery, relevance
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.session import Hook
from claude_memory.text import plain, terms

# Past 10,000 UTF-16 units the client swaps the text for a preview.
_MAX_BYTES = 8_000
_MAX_NOTES = 30
_MAX_NOTES_FOR_PROMPT = 3
_MAX_FIX_CANDIDATES = 6
_MAX_FIXES = 2

# How much of a failed call is searched for.
_COMMAND_CHARACTERS = 500
_ERROR_START_CHARACTERS = 500
_ERROR_END_CHARACTERS = 700


def recall_for_prompt(hook: Hook, prompt: str) -> HookAnswer:
    """Return an answer that gives the agent the remembered notes that are relevant to the user's prompt."""
    catalog = Catalog(hook.store)
    memories = [match.memory for match in relevance.find_relevant_patterns(catalog, prompt, _MAX_NOTES_FOR_PROMPT)]
    if _not_yet_delivered(hook, memories):
        already_in_context = delivery.read_already_loaded(hook.store, with_instructions=False)
        memories = [memory for memory in memories if memory not in already_in_context]

    title = "Notes remembered from earlier sessions. Follow those that apply; the current request comes first."
    return deliver_notes(hook, catalog, title, memories, prompts=1, recalls=int(bool(memories)))


def recall_for_failure(hook: Hook) -> HookAnswer:
    """Return an answer that gives the agent the remembered notes that may fix the command that has just failed."""
    catalog = Catalog(hook.store)
    error = hook.event.error
    if len(error) >= _ERROR_START_CHARACTERS + _ERROR_END_CHARACTERS:
        error = f"{error[:_ERROR_START_CHARACTERS]} {error[-_ERROR_END_CHARACTERS:]}"
    matches = relevance.find_relevant_patterns(
        catalog, f"{hook.call.command[:_COMMAND_CHARACTERS]} {error}", _MAX_FIX_CANDIDATES
    )

    # Sharing only the command's words makes a pattern advice on the command, not a fix for this error.
    error_terms = set(terms.meaningful_terms(error))
    fixes = [match.memory for match in matches if error_terms.intersection(match.shared)]

    title = "A remembered note may be the known fix for this failure:"
    return deliver_notes(hook, catalog, title, fixes[:_MAX_FIXES])


def deliver_notes(
    hook: Hook, catalog: Catalog, title: str, memories: list[Memory], closing_lines: Sequence[str] = (), **counts: int
) -> HookAnswer:
    """Return an answer that lists, under a title, those memories that the agent has not been sent yet.

    All the memories are recorded as used, and the listed ones as delivered. `counts` are further statistics to record.
    """
    new_memories = _not_yet_delivered(hook, memories)
    note_lines = []
    text = ""
    if new_memories:
        note_lines = _lines_within_size_limit(delivery.format_recalled_patterns(catalog, new_memories[:_MAX_NOTES]))
        lines = [title, *note_lines]
        omitted_count = len(new_memories) - len(note_lines)
        if omitted_count:
            omitted = plain.format_count(omitted_count, "note")
            lines.append(f"Left out for size: {omitted}. Search with `claude-memory query TEXT`.")
        text = delivery.wrap_in_memory_tag([*lines, *closing_lines])

    used_ids = [memory.id for memory in memories]
    delivered_ids = [memory.id for memory in new_memories[: len(note_lines)]]
    hook.record_usage(text, used_ids=used_ids, delivered_ids=delivered_ids, **counts)
    return HookAnswer(context=text)


def _not_yet_delivered(hook: Hook, memories: list[Memory]) -> list[Memory]:
    """Return the memories that have not been sent to the hook's agent in this session."""
    return [memory for memory in memories if not hook.session.was_delivered(hook.event.agent, memory.id)]


def _lines_within_size_limit(lines: list[str]) -> list[str]:
    """Return the first lines that together fit in _MAX_BYTES, and always at least one. A very long line is cut."""
    kept_lines: list[str] = []
    bytes_left = _MAX_BYTES
    for line in lines:
        bytes_left -= len(line.encode(errors="replace")) + 1
        if bytes_left < 0 and kept_lines:
            break
        kept_lines.append(plain.one_line(line, _MAX_BYTES // 2))
    return kept_lines
