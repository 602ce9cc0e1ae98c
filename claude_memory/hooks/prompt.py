"""When the user sends a prompt: a new turn begins, and notes that bear on it are recalled."""

from claude_memory.core.events import Answer
from claude_memory.guards import live
from claude_memory.hooks import repeating
from claude_memory.recall import advice
from claude_memory.store.session import Hook


def prompt(hook: Hook) -> Answer | None:
    text = hook.event.prompt
    if not text:
        return None
    hook.session.end_turn()  # No hook ends a turn that the user interrupts.
    if hook.store.is_on("guards"):
        live.note_prompt(hook)
    if brief := repeating.brief_if_due(hook):
        return Answer(brief)  # With recall's notes too, it could pass the client's limit.
    if text.startswith("/") and "/" not in text.split()[0][1:]:
        text = text.partition(" ")[2]
    return advice.for_prompt(hook, text) if text and hook.store.is_on("recall") else None
