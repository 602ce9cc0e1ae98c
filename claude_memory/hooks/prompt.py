"""When the user sends a prompt: a new turn begins, and notes that bear on it are recalled."""

from claude_memory.core.events import Answer
from claude_memory.guards import live
from claude_memory.hooks import repeating
from claude_memory.recall import advice, delivery
from claude_memory.store.session import Hook
from claude_memory.text import english, orders

_READ_CHARACTERS = 4_000
_SAVE_IF_LASTING = delivery.framed(
    [
        "This prompt may hold a standing order, and nothing has saved it. If the user means it to last beyond this "
        "task, save it with `claude-memory add-pattern`, quoting their sentence. Otherwise save nothing."
    ]
)


def prompt(hook: Hook) -> Answer | None:
    text = hook.event.prompt
    if not text:
        return None
    hook.session.end_turn()  # No hook ends a turn that the user interrupts.
    if text.startswith(("/", "$")):
        from claude_memory.clients import prompts

        if prompts.asks_to_change_rules(text):
            hook.session.add("turn delegated", "")
    if hook.store.is_on("guards"):
        live.note_prompt(hook)
    if brief := repeating.brief_if_due(hook):
        return Answer(brief)  # With recall's notes too, it could pass the client's limit.
    reminder = _SAVE_IF_LASTING if _may_be_an_order(hook, text) else ""
    if text.startswith("/") and "/" not in text.split()[0][1:]:
        text = text.partition(" ")[2]
    notes = advice.for_prompt(hook, text).context if text and hook.store.is_on("recall") else ""
    return Answer("\n".join(filter(None, [notes, reminder])))


def _may_be_an_order(hook: Hook, text: str) -> bool:
    store = hook.store
    if not orders.may_hold_one(text) or not store.is_on("learn") or not store.records_here:
        return False
    if hook.event.agent or store.is_scripted(hook.event.scripted_by):
        return False
    return any(map(orders.read, english.sentences(text[:_READ_CHARACTERS])))
