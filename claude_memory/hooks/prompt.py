"""Handles a prompt from the user: a new turn begins, and the notes that are relevant to the prompt are recalled."""

from claude_memory.core.events import HookAnswer
from claude_memory.guards import guarded_call
from claude_memory.hooks import repeat_brief
from claude_memory.recall import advice, delivery
from claude_memory.store.session import Hook
from claude_memory.text import english, orders

_MAX_CHARACTERS_SEARCHED_FOR_ORDERS = 4_000
_SAVE_REMINDER = delivery.wrap_in_memory_tag(
    [
        "This prompt may hold a standing order, and nothing has saved it. If the user means it to last beyond this "
        "task, save it with `claude-memory add-pattern`, quoting their sentence. Otherwise save nothing."
    ]
)


def handle_prompt(hook: Hook) -> HookAnswer | None:
    """Start a new turn, and return context for the agent: the brief if due, or else notes and a reminder to save."""
    prompt = hook.event.prompt
    if not prompt:
        return None
    _start_turn(hook, prompt)

    brief = repeat_brief.compose_brief_if_due(hook)
    if brief:
        return HookAnswer(context=brief)  # With recall's notes too, it could pass the client's limit.

    needs_reminder = _needs_save_reminder(hook, prompt)
    contexts = []
    query = _strip_slash_command(prompt)
    if query and hook.store.is_hook_enabled("recall"):
        notes = advice.recall_for_prompt(hook, query).context
        if notes:
            contexts.append(notes)
    if needs_reminder:
        contexts.append(_SAVE_REMINDER)
    return HookAnswer(context="\n".join(contexts))


def _start_turn(hook: Hook, prompt: str) -> None:
    """Clear the previous turn's session state, and record what the new prompt asks for or permits."""
    hook.session.end_turn()  # No hook ends a turn that the user interrupts.

    if prompt.startswith(("/", "$")):
        from claude_memory.clients import prompts

        if prompts.asks_to_change_rules(prompt):
            hook.session.turn_may_change_rules.set()

    if hook.store.is_hook_enabled("guards"):
        guarded_call.record_prompt_for_guards(hook)


def _strip_slash_command(prompt: str) -> str:
    """Return the prompt without a leading command such as `/review`. A leading path such as `/etc/hosts` is kept."""
    if prompt.startswith("/") and "/" not in prompt.split()[0][1:]:
        return prompt.partition(" ")[2]
    return prompt


def _needs_save_reminder(hook: Hook, prompt: str) -> bool:
    """True if a person's prompt seems to hold a standing order, and learning is on, so the agent should save it."""
    if not orders.may_contain_order(prompt):
        return False
    if not hook.store.is_hook_enabled("learn") or not hook.store.is_capture_enabled:
        return False
    if hook.event.agent or hook.is_unattended:
        return False

    sentences = english.split_sentences(prompt[:_MAX_CHARACTERS_SEARCHED_FOR_ORDERS])
    return any(orders.parse_order(sentence) for sentence in sentences)
