"""Finds the rules that another may contradict. That only raises a question, and never decides what holds."""

import re

from claude_memory.core.memory import Memory, are_settled, excepted_by, guards_of, listed, may_both_apply
from claude_memory.core.models import Guard
from claude_memory.guards import content
from claude_memory.guards.asking import Request, asks
from claude_memory.store.index import derived, full_text
from claude_memory.store.index.catalog import Catalog, Clash
from claude_memory.text import english, globs, plain, terms

_MENTIONS_TRIED = 20
_QUOTED = 200
# With any of these, a guard lets some uses through, so to name its subject is no contradiction.
_CONDITIONS = {"requires", "lacks", "unless", "unless_asked", "branch", "new_files", "tool", "on"}
# A code span, or a word with punctuation inside it or a slash after it.
_CODE = re.compile(r"`([^`]+)`|([\w*.-]*\w[./_][\w*./-]*[\w*/]|[\w.-]+/)")


def rivals_of(catalog: Catalog, new: Memory) -> list[Memory]:
    """By opposed wording, or because the guard of one stops what the other names."""
    found = catalog.opposing(new.text, new.id)
    required = [command for guard in guards_of(new.fields) for command in listed(guard.get("requires"))]
    found += [old for old in catalog.guarding(" ".join([new.text, *required])) if _stops_what_is_named(old, new)]
    for guard in _bans(new):
        for word in derived.guarded_words(guard):
            mentioning = full_text.found(catalog, terms.of_query(word), _MENTIONS_TRIED)
            found += [old for old in mentioning if old.is_in_force and _stops_what_is_named(new, old)]
    distinct = {old.id: old for old in found if old.id != new.id}
    return [old for old in distinct.values() if _are_unsettled(catalog, old, new)]


def open_questions(catalog: Catalog) -> list[Clash]:
    """The pairs here that may contradict each other, and of which nobody has said how they stand."""
    opposed = {frozenset((clash.earlier.id, clash.later.id)): clash for clash in catalog.clashes()}
    found = {key: pair for key, pair in opposed.items() if _are_unsettled(catalog, pair.earlier, pair.later)}
    for later in catalog.questioned():
        for earlier in catalog.listed(later.fields.get("may_contradict", ())):
            key = frozenset((earlier.id, later.id))
            is_raised_by_a_guard = _stops_what_is_named(earlier, later) or _stops_what_is_named(later, earlier)
            if earlier.winner and earlier.winner.id == later.id and key in opposed:
                found[key] = Clash(earlier, later, is_clear=True)  # An upgrade made the link.
            elif is_raised_by_a_guard and _are_unsettled(catalog, earlier, later):
                found.setdefault(key, Clash(earlier, later, is_clear=False))
    return list(found.values())


def if_confirmed(catalog: Catalog, waiting: Memory) -> list[str]:
    """What a lesson in doubt would do to other rules, for the user to read before they confirm it."""
    if "doubt" not in waiting.fields:
        return []
    named = [rule for rule in catalog.memories(excepted_by(waiting.fields)) if rule.is_current]
    rivals = [rule for rule in catalog.memories(waiting.fields.get("may_contradict", ())) if rule.is_in_force]
    clauses = []
    for rule in named:
        guard = ", and so would its guard" if "guard" in rule.fields else ""
        clauses.append(f'"{plain.line(rule.text, _QUOTED)}" would give way to it{guard}')
    return clauses + [f'"{plain.line(rule.text, _QUOTED)}" would still hold' for rule in rivals]


def _are_unsettled(catalog: Catalog, old: Memory, new: Memory) -> bool:
    return catalog.share_a_project(old, new) and may_both_apply(old, new) and not are_settled(old.fields, new.fields)


def _bans(memory: Memory) -> list[Guard]:
    return [guard for guard in memory.guards if guard["mode"] != "remind" and not guard.keys() & _CONDITIONS]


def _stops_what_is_named(guarded: Memory, naming: Memory) -> bool:
    for guard in _bans(guarded):
        if "command" not in guard:
            if _stops_named_code(guard, naming.text):
                return True
        elif "content" not in guard and any(_calls_for(naming, command) for command in listed(guard["command"])):
            return True
    return False


def _calls_for(memory: Memory, command: str) -> bool:
    guards = guards_of(memory.fields)
    words = command.split()
    for required in (required for guard in guards for required in listed(guard.get("requires"))):
        if required.split()[: len(words)] == words:
            return True
    if any(command in listed(guard.get("command")) for guard in guards):
        return False  # It guards that command too.
    return asks(memory.text, Request.for_command(command))


def _stops_named_code(guard: Guard, text: str) -> bool:
    wanted = english.read(text).wanted.lower()
    named = [code for pair in _CODE.findall(text) for code in pair if code and code.lower().strip("/") in wanted]
    if "content" not in guard:
        return any(globs.matches(guard["paths"], f"{code.rstrip('/')}/-") for code in named)
    try:
        return any(content.offends(guard, [code, f"{code}()"]) for code in named)
    except TimeoutError:
        return False
