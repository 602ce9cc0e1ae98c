"""The one question for the user about a call of our own program. It says what the call would do."""

from __future__ import annotations

import json
import os
import sys
import time

from claude_memory.core import places
from claude_memory.core.errors import Refusal
from claude_memory.core.events import Answer
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.index import repair
from claude_memory.store.session import Hook
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.core.effect import Difference, Effect
    from claude_memory.learn.quotes import Quote

FLAGS = (
    "--",
    "--claim",
    "--global",
    "--project",
    "--yes",
    "--json",
    "--help",
    "--help-all",
    "--guard-new-files",
    "--guard-once",
)
# Without these a save can do no more than add to this project, which spares most saves the preview.
_MAY_DO_MORE = ("--supersedes", "--alongside", "--same-as", "--global", "--yes")
_CAPTURE_SECONDS, _PREVIEW_SECONDS = 2.0, 20.0
_QUOTED, _NAMED = 300, 6


def about_a_save(hook: Hook, arguments: list[str], words: list[str]) -> Answer:
    """A question, or no decision. `words` are the arguments with each `--option=value` split."""
    text = "".join(_positional(words)[:1])
    quote = repair.run(hook.store, lambda _: _quote(hook, text, words))
    doubt = f"It is from {_quoted(quote.text)}, but {quote.doubt}." if quote and quote.doubt else ""
    is_global = "--global" in words or not hook.store.project_key
    if not (doubt or is_global or any(word in _MAY_DO_MORE for word in words)):
        return Answer()
    effect = _preview(hook, arguments)
    differences = effect.differences if effect else []
    # It is refused, known already, or left to wait for a link. Whichever it is, a yes would change nothing.
    changes_nothing = not differences and (quote or effect is None)
    needs_consent = effect and effect.needs_consent
    if "--yes" not in words and (changes_nothing or not (doubt or is_global or needs_consent)):
        return Answer()
    saved = next((difference for difference in differences if _is_saved_text(difference, text)), None)
    opening = f"Remember {_quoted(text)}{' for every project' if is_global else ''}"
    opening += f" ({saved.detail})?" if saved and saved.detail else "?"
    guards = [f"Its guard will {mode} every time." for mode in (saved.firm_modes if saved else ())]
    others = [difference for difference in differences if difference is not saved]
    return _question(opening, doubt, *guards, *_sentences(others), _files(effect))


def about_a_change(hook: Hook, arguments: list[str]) -> Answer:
    """For any other command that changes rules: a question, an approval if the user asked for it, or no decision."""
    effect = _preview(hook, arguments)
    if not effect:
        return Answer()
    started = [difference for difference in effect.differences if difference.change == "starts"]
    if arguments[0] == "verify" and started:
        opening = f"Put {' and '.join(_quoted(difference.rule) for difference in started)} in force as your own word?"
    elif not effect.needs_consent:
        return Answer()
    elif _has_asked_for(hook, effect):
        return Answer(decision="allow", reason="The user asked for changes to their rules.")
    else:
        opening = "Change your rules?"
    return _question(opening, *_sentences(effect.differences), _files(effect))


def _has_asked_for(hook: Hook, effect: Effect) -> bool:
    """To type /rules or /curate is consent for that turn, except to a change of an ask or deny guard."""
    if any(difference.is_firm for difference in effect.differences) or hook.call.leaves_sandbox:
        return False
    return hook.session.has("turn delegated") and hook.store.is_on("approval")


def _question(*sentences: str) -> Answer:
    return Answer(decision="ask", reason=" ".join(filter(None, sentences)))


def _is_saved_text(difference: Difference, text: str) -> bool:
    return difference.change == "starts" and difference.rule == plain.line(text)


def _sentences(differences: list[Difference]) -> list[str]:
    """What needs consent comes first, and no change to an ask or deny guard is left out."""
    ordered = sorted(differences, key=lambda difference: (not difference.is_firm, not difference.needs_consent))
    named = max(_NAMED, sum(difference.is_firm for difference in differences))
    sentences = [_sentence(difference) for difference in ordered[:named]]
    if ordered[named:]:
        sentences.append(f"And {plain.count(len(ordered) - named, 'more change')}.")
    return sentences


def _sentence(difference: Difference) -> str:
    rule = f"{_quoted(difference.rule)}, {difference.standing}"
    if difference.cause == "replaced":
        return f"It replaces {rule}."
    if difference.cause == "excepted":
        return f"It is an exception to {rule}: in {difference.where}, {difference.detail}."
    guards = "".join(f" Its guard will {mode} every time." for mode in difference.firm_modes)
    return f"{difference.in_words()}.{guards if difference.change == 'starts' else ''}"


def _files(effect: Effect | None) -> str:
    if not effect or not effect.tracked_files:
        return ""
    return f"It writes {', '.join(effect.tracked_files)}."


def _preview(hook: Hook, arguments: list[str]) -> Effect | None:
    """The effect that the call would have with the user's consent. None if it would fail.

    The command itself works that out, in a process of its own, since a hook loads none of its libraries.
    """
    import subprocess

    from claude_memory.core.effect import Effect

    store = hook.store
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "claude_memory", *arguments],
            cwd=hook.call.cwd if os.path.isdir(hook.call.cwd) else store.folder,
            env=os.environ | {places.PREVIEW: f"{store.client.name}\n{hook.event.session or '-'}"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PREVIEW_SECONDS,
        )
        return Effect.from_json(json.loads(done.stdout)["preview"])
    except (OSError, subprocess.TimeoutExpired, ValueError, KeyError):
        return None


def _values(words: list[str], option: str) -> list[str]:
    return [value for name, value in zip(words, words[1:], strict=False) if name == option]


def _is_option(word: str) -> bool:
    return word.startswith("--") and " " not in word


def _positional(words: list[str]) -> list[str]:
    pairs = zip(words, words[1:], strict=False)
    return [word for before, word in pairs if not _is_option(word) and (before in FLAGS or not _is_option(before))]


def _quoted(text: str) -> str:
    return f'"{plain.line(text, _QUOTED)}"'


def _quote(hook: Hook, text: str, words: list[str]) -> Quote | None:
    """If this misses a doubt, the save finds it, and keeps the lesson as a claim."""
    from claude_memory.diary import capture
    from claude_memory.diary.diary import Diary
    from claude_memory.learn import quotes

    given = _values(words, "--quote")
    if not given or "--claim" in words or "--source" in words or not hook.store.records_here:
        return None
    examples = [*_values(words, "--guard-stops"), *_values(words, "--guard-allows")]
    details = " ".join(word for word in words if word not in (*given, *examples))
    for wait in (0, hook.store.client.transcripts.LAG_SECONDS):
        time.sleep(wait)
        try:
            deadline = time.monotonic() + _CAPTURE_SECONDS
            capture.session(hook.store, hook.event.transcript, hook.event.session, True, deadline, is_own=True)
        except Refusal:
            return None
        diary = Diary(hook.store)
        for listed in diary.of_session(hook.event.session)[:1]:
            if found := quotes.find(quotes.prompts_of(diary, listed), given[-1], text, details, "--until" in words):
                return found
    return None
