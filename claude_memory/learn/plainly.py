"""Learns the instructions that can't be misread, with no model."""

from collections.abc import Iterator
from typing import Any

from claude_memory.changes.change import Change
from claude_memory.index.diary import Diary, Listing
from claude_memory.learn import checks, instructions, remember, saving
from claude_memory.learn.instructions import Instruction
from claude_memory.patterns import adding, editing
from claude_memory.store.entry import Line, moment
from claude_memory.store.tombstones import PURGED, Tombstones


def learn(
    change: Change, diary: Diary, listed: Listing, words: list[Line], is_live: bool = False
) -> list[saving.Saved]:
    """What is said live also brings back a pattern that was retired."""
    learned, tombstones = [], Tombstones(change.store)
    for line, instruction in _not_taken_back(words):
        seen = remember.sighting(diary, listed)
        seen.quote, seen.at, seen.revives = instruction.sentence, moment(line.at) or seen.at, is_live
        is_private = diary.veil.hides(line.text, listed.name, listed.session)
        if is_private or PURGED in instruction.text or tombstones.cover(instruction.text, seen.at):
            continue
        project = remember.project_of(listed, line)
        if change.store.excludes(project):
            continue
        if saved := _save(change, instruction, None if instruction.everywhere else project, seen):
            learned.append(saved)
    return learned


def _not_taken_back(words: list[Line]) -> Iterator[tuple[Line, Instruction]]:
    for line, following in zip(words, [*words[1:], None], strict=False):
        if not (following and instructions.takes_back(following.text)):
            yield from ((line, instruction) for instruction in instructions.lasting(line.text))


def _save(change: Change, instruction: Instruction, project: str | None, seen: adding.Seen) -> saving.Saved | None:
    text = adding.clean_text(instruction.text)
    taken = [memory for memory in saving.citing(change, seen) if saving.quotes_the_same(memory, seen)]
    if any(memory.is_active or not seen.revives for memory in taken):
        return None  # Claude has saved this sentence, perhaps in better words.
    known = change.catalog.get(adding.find_same(change, text, project) or "")
    fields: dict[str, Any] = {} if known else {"kind": "preference", "category": instructions.category(text)}
    if not known and (guard := checks.guard_for(text)):
        fields["guard"] = guard
    return saving.save(change, text, project, seen, fields)


def take_back(change: Change, diary: Diary, listed: Listing, line: Line) -> list[str]:
    """Retires what this prompt alone taught, and restores what that replaced. Returns the ids."""
    retired = []
    for memory in saving.citing(change, remember.sighting(diary, listed)):
        sightings = memory.fields.get("sightings", [])
        is_its_only_word = len(sightings) == 1 and saving.is_quoted_from(sightings[0], line)
        pattern = change.stored(memory.id)
        if pattern and memory.is_active and is_its_only_word and not memory.firm_guards and not memory.is_checked_in:
            editing.withdraw(change, pattern)
            retired.append(memory.id)
    return retired
