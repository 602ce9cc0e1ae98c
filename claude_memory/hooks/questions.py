"""Words the question that asks the user to consent to an agent's claude-memory command, by previewing its effect."""

from __future__ import annotations

import json
import os
import sys
import time
from itertools import pairwise

from claude_memory.core import places
from claude_memory.core.errors import Refusal
from claude_memory.core.events import HookAnswer
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.index import database
from claude_memory.store.session import Hook
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.core.effect import Difference, Effect
    from claude_memory.learn.quotes import Quote

# The options of `add-pattern` that take no value.
OPTIONS_WITHOUT_VALUE = (
    "--",
    "--claim",
    "--global",
    "--project",
    "--yes",
    "--json",
    "--help",
    "--help-all",
    "--guard-new-files",
    "--guard-committed-files",
    "--guard-code-only",
    "--guard-once",
)
# Without these a save can do no more than add to this project, which spares most saves the preview.
_OPTIONS_NEEDING_PREVIEW = ("--supersedes", "--alongside", "--same-as", "--global", "--yes")

_CAPTURE_SECONDS = 2.0
_PREVIEW_SECONDS = 20.0
_MAX_QUOTED_CHARACTERS = 300
_MAX_LISTED_DIFFERENCES = 6


def ask_about_save(hook: Hook, arguments: list[str], words: list[str]) -> HookAnswer:
    """Return a question for the user about an `add-pattern` call, or an empty answer if it needs no consent.

    `words` are the arguments with each `--option=value` split in two.
    """
    lesson_text = _first_positional_argument(words)
    quote = database.run_with_repair(hook.store, lambda _: _find_quote_in_session(hook, lesson_text, words))
    is_doubted = bool(quote and quote.doubt)
    is_global = "--global" in words or not hook.store.project_key
    is_doubted_or_global = is_doubted or is_global
    if not is_doubted_or_global and not any(word in _OPTIONS_NEEDING_PREVIEW for word in words):
        return HookAnswer()

    effect = _preview_effect(hook, arguments)
    if "--yes" not in words:
        # The save is refused, known already, or left to wait for a link. In each case a yes would change nothing.
        if effect is None:
            return HookAnswer()
        if quote and not effect.differences:
            return HookAnswer()

        if not is_doubted_or_global and not effect.needs_consent:
            return HookAnswer()

    return HookAnswer(decision="ask", reason=_format_save_question(lesson_text, quote, effect, is_global=is_global))


def _format_save_question(lesson_text: str, quote: Quote | None, effect: Effect | None, *, is_global: bool) -> str:
    """Return the question `Remember "..."?`, then any doubt about its quote, its guards and its other effects."""
    differences = []
    if effect:
        differences = effect.differences
    new_rule = _find_started_rule(differences, lesson_text)

    question = f"Remember {_quote_text(lesson_text)}"
    if is_global:
        question += " for every project"
    if new_rule and new_rule.detail:
        question += f" ({new_rule.detail})"

    sentences = [f"{question}?"]
    if quote and quote.doubt:
        from claude_memory.core.memory import explain_doubt_to_user

        sentences.append(f"You are asked because {explain_doubt_to_user(quote.doubt)}.")
        sentences.append(f"It is from {_quote_text(quote.text)}.")
    if new_rule:
        sentences += _describe_strict_guards(new_rule)
    if effect:
        other_differences = [difference for difference in differences if difference is not new_rule]
        sentences += _describe_changes(other_differences, effect.tracked_files)
    return " ".join(sentences)


def _find_started_rule(differences: list[Difference], rule_text: str) -> Difference | None:
    """Return the difference that says that a rule with this text starts to hold, if there is one."""
    for difference in differences:
        if difference.change == "starts" and difference.rule == plain.one_line(rule_text):
            return difference
    return None


def ask_about_rule_change(hook: Hook, arguments: list[str]) -> HookAnswer:
    """Return a question for the user about a command that changes rules, such as `edit` or `forget`.

    The answer is instead an approval if the user asked for changes in this turn, and empty if no consent is needed.
    """
    effect = _preview_effect(hook, arguments)
    if effect is None:
        return HookAnswer()

    if arguments[0] == "verify" and any(difference.change == "starts" for difference in effect.differences):
        return HookAnswer(decision="ask", reason=_format_confirm_question(effect))
    if not effect.needs_consent:
        return HookAnswer()
    if _has_consent_for_this_turn(hook, effect):
        return HookAnswer(decision="allow", reason="The user asked for changes to their rules.")

    sentences = ["Change your rules?", *_describe_changes(effect.differences, effect.tracked_files)]
    return HookAnswer(decision="ask", reason=" ".join(sentences))


def _format_confirm_question(effect: Effect) -> str:
    """Return the question for `verify`: every rule that would come into force, however many, then its other effects."""
    sentences = ["Confirm this as your own word?"]
    other_differences = []
    for difference in effect.differences:
        if difference.change == "starts":
            sentences.append(_describe_difference(difference))
        else:
            other_differences.append(difference)
    return " ".join(sentences + _describe_changes(other_differences, effect.tracked_files))


def _has_consent_for_this_turn(hook: Hook, effect: Effect) -> bool:
    """True if the user consented to the effect by starting this turn with /rules or /curate.

    That never covers a change to an ask or deny guard, or a call that leaves the sandbox.
    """
    if any(difference.has_strict_guard for difference in effect.differences) or hook.call.leaves_sandbox:
        return False
    return hook.session.turn_may_change_rules.is_set and hook.store.is_hook_enabled("approval")


def _describe_changes(differences: list[Difference], written_files: list[str]) -> list[str]:
    """Return sentences for the most important changes to rules, a count of the others, and the files written.

    Changes to ask or deny guards come first, and none is left out. Then come the others that need consent.
    """
    by_importance = sorted(
        differences, key=lambda difference: (not difference.has_strict_guard, not difference.needs_consent)
    )
    strict_count = sum(difference.has_strict_guard for difference in differences)
    max_listed = max(_MAX_LISTED_DIFFERENCES, strict_count)

    sentences = [_describe_difference(difference) for difference in by_importance[:max_listed]]
    if len(differences) > max_listed:
        sentences.append(f"And {plain.format_count(len(differences) - max_listed, 'more change')}.")
    if written_files:
        sentences.append(f"It will write {', '.join(written_files)}.")
    return sentences


def _describe_difference(difference: Difference) -> str:
    """Return, in words for the user, how a command would change one rule."""
    rule = f"{_quote_text(difference.rule)}, {difference.standing}"
    if difference.cause == "replaced":
        return f"It will replace {rule}."
    if difference.cause == "excepted":
        return f"It will be an exception to {rule}. In {difference.where}, that will {difference.planned_changes}."

    sentences = [f"{difference.describe_planned()}."]
    if difference.change == "starts":
        sentences += _describe_strict_guards(difference)
    return " ".join(sentences)


def _describe_strict_guards(difference: Difference) -> list[str]:
    """Return a sentence for each ask or deny guard that the changed rule would have."""
    return [f"Its guard will {mode} every time." for mode in difference.strict_guard_modes]


def _quote_text(text: str) -> str:
    """Return the text shortened to one line, in double quotes."""
    return f'"{plain.one_line(text, _MAX_QUOTED_CHARACTERS)}"'


def _preview_effect(hook: Hook, arguments: list[str]) -> Effect | None:
    """Return the effect that a claude-memory command would have with the user's consent, or None if it would fail.

    The command itself works that out, in a subprocess that writes nothing, since a hook loads none of its libraries.
    """
    import subprocess

    from claude_memory.core.effect import Effect

    folder = hook.call.cwd
    if not os.path.isdir(folder):
        folder = hook.store.folder

    try:
        process = subprocess.run(
            [sys.executable, "-P", "-m", "claude_memory", *arguments],
            cwd=folder,
            env=os.environ | {places.PREVIEW_VARIABLE: f"{hook.store.client.name}\n{hook.event.session or '-'}"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PREVIEW_SECONDS,
        )
        return Effect.from_json(json.loads(process.stdout)["preview"])
    except (OSError, subprocess.TimeoutExpired, ValueError, KeyError):
        return None


def _find_quote_in_session(hook: Hook, lesson_text: str, words: list[str]) -> Quote | None:
    """Capture this session into the diary, and find the `--quote` of an `add-pattern` call among its prompts.

    The result says whether the lesson is in doubt. If a doubt is missed here, the save finds it and stores a claim.
    """
    from claude_memory.diary import capture
    from claude_memory.diary.diary import Diary
    from claude_memory.learn import quotes

    store = hook.store
    event = hook.event
    quoted_texts = _option_values(words, "--quote")
    if not quoted_texts or "--claim" in words or "--source" in words:
        return None
    if not store.is_capture_enabled:
        return None

    guard_examples = [*_option_values(words, "--guard-stops"), *_option_values(words, "--guard-allows")]
    details = " ".join(word for word in words if word not in (*quoted_texts, *guard_examples))
    has_last_day = "--until" in words

    # The transcript may not hold the latest prompt yet, so a miss is tried again after a wait.
    for wait_seconds in (0, store.client.transcripts.LAG_SECONDS):
        time.sleep(wait_seconds)
        deadline = time.monotonic() + _CAPTURE_SECONDS
        try:
            capture.capture_session(
                store, event.transcript, event.session, is_open=True, deadline=deadline, is_current_session=True
            )
        except Refusal:
            return None

        diary = Diary(store)
        entries = diary.of_session(event.session)
        if entries:
            prompts = quotes.read_session_prompts(diary, entries[0])
            quote = quotes.find_quote(prompts, quoted_texts[-1], lesson_text, details, has_last_day)
            if quote:
                return quote
    return None


def _option_values(words: list[str], option: str) -> list[str]:
    """Return the word that follows each occurrence of the option in a command's words."""
    return [word for previous_word, word in pairwise(words) if previous_word == option]


def _first_positional_argument(words: list[str]) -> str:
    """Return the first word after the command's name that is neither an option nor an option's value, or ""."""
    for previous_word, word in pairwise(words):
        is_option_value = _is_long_option(previous_word) and previous_word not in OPTIONS_WITHOUT_VALUE
        if not _is_long_option(word) and not is_option_value:
            return word
    return ""


def _is_long_option(word: str) -> bool:
    return word.startswith("--") and " " not in word
