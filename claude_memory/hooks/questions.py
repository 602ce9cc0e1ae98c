"""The one question for the user about a save that is in doubt, or that would do more than add to this project."""

from __future__ import annotations

import time
from collections.abc import Iterator

from claude_memory.core import known_projects, reach
from claude_memory.core.errors import Refusal
from claude_memory.core.memory import FIRM_MODES, Memory, is_narrower
from claude_memory.diary import capture
from claude_memory.diary.diary import Diary
from claude_memory.guards import exceptions
from claude_memory.guards.watchlist import Watchlist
from claude_memory.learn import quotes
from claude_memory.light_typing import Any
from claude_memory.store.index import repair
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.session import Hook
from claude_memory.text import conflicts, plain, reversal, shared_words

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
_CHANGING_NO_FIELD = ("--quote", "--same-as", "--supersedes", "--global", "--project", "--yes", "--json")
_ABOUT_IT = 0.5  # of the old note's telling words
_CAPTURE_SECONDS = 2.0
_QUOTED = 300


def about(hook: Hook, words: list[str]) -> str:
    """One line, or nothing. `words` are the arguments of `add-pattern` or `verify`."""
    if words[0] == "verify" and "--yes" not in words:
        return ""
    return repair.run(hook.store, lambda _: (_on_verify if words[0] == "verify" else _on_save)(hook, words))


def _values(words: list[str], option: str) -> list[str]:
    return [value for name, value in zip(words, words[1:], strict=False) if name == option]


def _is_option(word: str) -> bool:
    return word.startswith("--") and " " not in word


def _positional(words: list[str]) -> list[str]:
    pairs = zip(words, words[1:], strict=False)
    return [word for before, word in pairs if not _is_option(word) and (before in FLAGS or not _is_option(before))]


def _quoted(text: str) -> str:
    return f'"{plain.line(text, _QUOTED)}"'


def _found(catalog: Catalog, name: str) -> Memory | None:
    try:
        return catalog.resolve(name)
    except Refusal:
        return None


def _on_verify(hook: Hook, words: list[str]) -> str:
    named = [_found(Catalog(hook.store), name) for name in _positional(words)]
    claims = [_quoted(memory.text) for memory in named if memory and not memory.is_users_own]
    return f"Put {' and '.join(claims)} in force as your own word?" if claims else ""


def _on_save(hook: Hook, words: list[str]) -> str:
    catalog, text = Catalog(hook.store), "".join(_positional(words)[:1])
    quote = _quote(hook, text, words)
    is_global = "--global" in words or not hook.store.project_key
    reasons = list(_changes(hook, catalog, text, quote, words))
    if quote and quote.doubt and (reasons or not _is_in_force(catalog, text)):
        reasons.insert(0, f"It is from {_quoted(quote.text)}, but {quote.doubt}.")
    if not (reasons or is_global or "--yes" in words):
        return ""
    reasons += _permitted_by_consent(hook, catalog, text, words, is_global)
    modes = [mode.strip().lower() for mode in _values(words, "--guard-mode")]
    reasons += [f"Its guard will {mode} every time." for mode in modes if mode in FIRM_MODES]
    return " ".join([f"Remember {_quoted(text)}{' for every project' if is_global else ''}?", *reasons])


def _permitted_by_consent(hook: Hook, catalog: Catalog, text: str, words: list[str], is_global: bool) -> Iterator[str]:
    """A yes lets the save do these too, so the question names them."""
    same = [*catalog.worded(text, hook.store.scopes), *(_found(catalog, name) for name in _values(words, "--same-as"))]
    options = [word for word in dict.fromkeys(words) if _is_option(word) and word not in _CHANGING_NO_FIELD]
    for memory in same[:1] if options else ():
        if memory and memory.is_in_force:
            yield f"It changes {_quoted(memory.text)}, {_standing(hook, memory)}, by {', '.join(options)}."
    for other in catalog.opposing(text) if is_global else ():
        yield f"It goes against {_quoted(other.text)}, {_standing(hook, other)}."


def _is_in_force(catalog: Catalog, text: str) -> bool:
    return any(memory.is_in_force for memory in catalog.worded(text, catalog.store.scopes))


def _quote(hook: Hook, text: str, words: list[str]) -> quotes.Quote | None:
    """If this misses a doubt, the save finds it, and keeps the lesson as a claim."""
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


def _changes(hook: Hook, catalog: Catalog, text: str, quote: quotes.Quote | None, words: list[str]) -> Iterator[str]:
    named = list(filter(None, (_found(catalog, name) for name in _values(words, "--supersedes"))))
    draft = _draft(hook, text, words, named)
    for old in named:
        is_about_it = _gives_way(old, text, quote) or (quote and exceptions.among([draft], old))
        if not (old.is_note_of(_here(hook)) and is_about_it):
            verb = "is an exception to" if is_narrower(draft.fields, old.fields) else "replaces"
            yield f"It {verb} {_quoted(old.text)}, {_standing(hook, old)}."
    for wide in _set_aside(hook, catalog, draft) if quote and not named else ():
        yield f"It is an exception to {_quoted(wide.text)}, {_standing(hook, wide)}."
    for same in filter(None, (_found(catalog, name) for name in _values(words, "--same-as"))):
        if same.project and same.project not in hook.store.scopes:
            yield f"It changes {_quoted(same.text)}, {_standing(hook, same)}."


def _draft(hook: Hook, text: str, words: list[str], replaced: list[Memory]) -> Memory:
    """The pattern that the call would save, as far as its reach goes."""
    project = replaced[0].project if replaced and "--project" not in words else hook.store.project_key
    fields: dict[str, Any] = {
        "project": "--global" not in words and project,
        "paths": reach.from_root(hook.store.root, _values(words, "--path")),
        "until": "--until" in words and "9999-12-31",
        "guard": [
            {"mode": "pause", "command": command} for command in _values(words, "--guard-command") if command.strip()
        ],
    }
    given: Any = {name: value for name, value in fields.items() if value}
    return Memory({"id": "", "pattern": text, "active": True} | given)


def _set_aside(hook: Hook, catalog: Catalog, draft: Memory) -> list[Memory]:
    """The rules that would give way to it: in its folder, or a global one in this project."""
    if "paths" in draft.fields:
        wider = [one for one in Watchlist(hook.store).memories() if not one.is_note_of(_here(hook))]
        return [one for one in wider if hook.store.may_show(one) and exceptions.among([draft], one)]
    rules = [one for one in catalog.opposing(draft.text) if one.is_rule and not one.is_local and not one.firm_guards]
    stance = conflicts.stance(draft.text)
    return [one for one in rules if draft.is_local and conflicts.opposed(stance, conflicts.stance(one.text))]


def _gives_way(old: Memory, text: str, quote: quotes.Quote | None) -> bool:
    """The words must be about the old note. Its guard goes only with a change of mind, and not with a rewording."""
    if not old.is_users_own or conflicts.clash(conflicts.stance(text), conflicts.stance(old.text)):
        return True
    if not quote or not shared_words.shares_a_telling_word(old.text, quote.text):
        return False
    shared = shared_words.shared_terms(old.text, f"{text} {quote.text}")
    is_about_it = len(shared) >= _ABOUT_IT * len(shared_words.telling_terms(old.text))
    return is_about_it and (
        not old.guards or reversal.reverses(text, old.text) or reversal.turns_against(quote.text, old.text)
    )


def _here(hook: Hook) -> list[str]:
    return known_projects.load().names(hook.store.project_key) if hook.store.project_key else []


def _standing(hook: Hook, memory: Memory) -> str:
    if memory.is_checked_in:
        return "a rule of this repository"
    if memory.project not in _here(hook):
        return f"which holds in {memory.project or 'every project'}"
    return "a rule of yours" if memory.is_rule else "with its guard" if memory.guards else "a note of yours"
