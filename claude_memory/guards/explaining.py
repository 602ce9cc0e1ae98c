"""Words what the agent and the user are told when guards fire."""

from __future__ import annotations

import re

from claude_memory.core import guard_fields
from claude_memory.core.memory import STRICT_MODES, Memory
from claude_memory.guards.judge import Verdict
from claude_memory.light_typing import TYPE_CHECKING, Literal
from claude_memory.store.session import Hook
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.guards.fired_guards import FiredGuard

_MAX_RULES_SHOWN = 5
_HEADING_BY_MODE = {
    "deny": "Blocked by {who}'s rule:",
    "ask": "{who}'s rule asks for approval first:",
    "pause": "Paused by {who}'s rule:",
}
# A pause reaches the client as a deny, and the client tells the model never to retry a call that was denied.
_HOW_TO_OVERRIDE_A_PAUSE = (
    "The user has not declined this call: a saved rule paused it. Follow the rule. But if they have asked for this "
    "very thing, even just this once, or the rule does not apply here, make the same call again and it will run."
)
_MAX_MATCHES_SHOWN = 10
_WHAT_TO_DO_AFTER_A_SCRIPT = {
    "deny": "Take that back now, before anything else, and keep the rest of the change.",
    "ask": "That needed the user's approval. Take it back now, and then ask them.",
    "pause": "Take that back now, unless they asked for this very thing or the rule does not apply. If so, say that.",
}
REMINDER_TITLE = "Remembered for this call. If it went against one of these, put that right:"


def explain_stopped_call(hook: Hook, mode: Literal["deny", "ask", "pause"], fired_guards: list[FiredGuard]) -> str:
    lines = _explain_fired_guards(hook, _HEADING_BY_MODE[mode], fired_guards)
    # The agent knows which command it ran, but not which of its files or lines the rule is about.
    lines += list_matches("Matched:", [fired for fired in fired_guards if fired.is_about_files_or_text])
    if mode == "pause":
        lines.append(_HOW_TO_OVERRIDE_A_PAUSE)
    return "\n".join(lines)


def explain_send_back(hook: Hook, fired_guards: list[FiredGuard]) -> str:
    """Return the message that sends the agent back from the end of its turn."""
    second_looks = [fired for fired in fired_guards if guard_fields.is_second_look(fired.guard)]
    others = [fired for fired in fired_guards if fired not in second_looks]
    heading = "Before you finish, {who} has a rule:"

    lines = []
    if others:
        lines += _explain_fired_guards(hook, heading, others)
        lines += list_matches("Because of:", others)
        lines.append("See to it now, or say why it does not apply.")
    if second_looks:
        lines += _explain_fired_guards(hook, heading, second_looks)
        lines += list_matches("Look again at what you changed in:", second_looks)
        lines.append("Check that work against the rule, and mend what breaks it. If nothing does, say so in one line.")
    return "\n".join(lines)


def explain_script_breach(hook: Hook, fired_guards: list[FiredGuard]) -> str:
    """Return the message that tells the agent which rules its script has broken, and what to take back."""
    lines = []
    for mode, what_to_do in _WHAT_TO_DO_AFTER_A_SCRIPT.items():
        fired_in_mode = [fired for fired in fired_guards if fired.mode == mode]
        if fired_in_mode:
            lines += _explain_fired_guards(hook, "Your script has broken {who}'s rule:", fired_in_mode)
            lines += [*list_matches("It wrote:", fired_in_mode), what_to_do]
    lines.append("An edit or an `rm` that leaves a file exactly as it was before the script is let through.")
    return "\n".join(lines)


def script_breach_notice(hook: Hook, fired_guards: list[FiredGuard]) -> str:
    """Return the line that tells the user that a script has broken a rule."""
    first_line = _explain_fired_guards(hook, "a script broke {who}'s rule:", fired_guards)[0]
    return f"claude-memory: {plain.one_line(first_line, 200).rstrip('.')}. The agent was told to take that back."


def list_matches(title: str, fired_guards: list[FiredGuard]) -> list[str]:
    """Return the title and a bullet for each thing that the guards matched, or [] if they matched nothing to show."""
    matches = []
    for fired in fired_guards:
        matches += fired.matches
    texts = list(dict.fromkeys(map(str, matches)))
    if not texts:
        return []

    bullets = [f"- {_as_inert_text(text)}" for text in texts[:_MAX_MATCHES_SHOWN]]
    if len(texts) > _MAX_MATCHES_SHOWN:
        bullets.append(f"- and {len(texts) - _MAX_MATCHES_SHOWN} more")
    return [title, *bullets]


def _as_inert_text(text: str) -> str:
    """Return one line in which `</` ends no tag around the message, and `@name` makes no client attach a file."""
    line = plain.one_line(text).replace("</", "<\\/")
    return re.sub(r"(?<![A-Za-z0-9])@(?=\S)", "(at)", line)


def _explain_fired_guards(hook: Hook, heading_template: str, fired_guards: list[FiredGuard]) -> list[str]:
    """Return the lines that explain a stop: the rules, why they exist, and how to satisfy them.

    The rules come first, since the user sees only the first line. A private rule's text is left out.
    """
    shown_guards = [fired for fired in fired_guards if hook.store.may_show(fired.memory)][:_MAX_RULES_SHOWN]
    if not shown_guards:
        return [f"{_format_heading(heading_template, fired_guards[0].memory)} a private one."]

    rules = [fired.memory for fired in shown_guards]
    lines = [f"{_format_heading(heading_template, rule)} {plain.one_line(rule.text, 600)}" for rule in rules]
    lines += [f"Why: {plain.one_line(rule.fields['why'], 200)}" for rule in rules if "why" in rule.fields]
    for fired in shown_guards:
        lines += [plain.one_line(hint, 400) for hint in _hints_to_satisfy(fired)]
    return list(dict.fromkeys(lines))


def _format_heading(heading_template: str, rule: Memory) -> str:
    """Return the heading, capitalized, with `{who}` replaced by the rule's owner: the user or this repository."""
    if rule.is_worded_by_team:
        return heading_template.format(who="this repository").capitalize()
    return heading_template.format(who="the user").capitalize()


def _hints_to_satisfy(fired: FiredGuard) -> list[str]:
    """Return sentences that tell the agent why the guard could not pass the call, or what would make it pass."""
    guard = fired.guard
    hints = []
    if fired.verdict is Verdict.UNDECIDED:
        hints.append("This call could not be checked against the rule in time.")
    elif fired.verdict is Verdict.LOCATION_UNKNOWN:
        hints.append("The rule holds only in some folders, and this call does not say where it acts.")
    elif guard.get("requires"):
        hints.append(_hint_for_required_check(guard, fired.verdict))

    if "lacks" in guard:
        hints.append(f"The text must match `{guard['lacks']}`.")
    if guard.get("unless_asked"):
        hints.append("It is fine once the user asks for it.")
    return hints


def _hint_for_required_check(guard: Guard, verdict: Verdict) -> str:
    """Return a sentence that tells the agent to run the command, use the tool or make the edit that is required."""
    requirements = guard_fields.requirements_of(guard)
    sentences = []
    if requirements.edit_globs:
        files = " or ".join(f"`{glob}`" for glob in requirements.edit_globs)
        sentences.append(f"It needs a change in {files}, and there is none yet.")
    if requirements.tool_uses:
        sentences.append(f"First use {' or '.join(requirements.tool_uses)}.")
    if requirements.commands:
        sentences.append(_hint_for_required_command(guard, requirements.commands, verdict))
    return " Or else: ".join(sentences)


def _hint_for_required_command(guard: Guard, required_commands: list[str], verdict: Verdict) -> str:
    commands = " or ".join(f"`{command}`" for command in required_commands)
    if verdict is Verdict.CHECK_UNPROVEN:
        return (
            f"The exit code of {commands} was hidden by a pipe or a later command. "
            "Run it again alone, or after `set -o pipefail;` with only && between it and what follows."
        )

    instruction = f"First run {commands}"
    if guard["mode"] in STRICT_MODES:
        instruction += ", with no pipe after it"
    if guard.get("once"):
        return f"{instruction}; it must pass."
    return f"{instruction}; it must pass after the last edit."
