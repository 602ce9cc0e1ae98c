"""Which patterns may reach the model here, which it has already, and how they are worded for it."""

from __future__ import annotations

import os

from claude_memory.core import files, known_projects, reach
from claude_memory.core.memory import Memory
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import plain, statements

_GIT_SECONDS = 0.3


def applies_here(store: Store, memory: Memory) -> bool:
    if not memory.is_active or memory.is_private or memory.is_held_back or memory.fields.get("left_out") == "conflict":
        return False
    if memory.is_off:
        return False
    if not memory.fields.get("tags") or memory.in_block:
        return True
    from claude_memory.core import stacks

    if (name := stacks.project_name(memory.fields)) and name not in _bare_names(store):
        return False
    wanted = stacks.tags_of(memory.fields) if not memory.is_local else None
    return not wanted or not store.checkout or stacks.uses(store.checkout.root, wanted)


def stale(catalog: Catalog, memories: list[Memory]) -> dict[str, str]:
    """Why each of this project's memories is out of date, if it is. git is asked again only after a change."""
    store = catalog.store
    here, reasons, unknown = store.checkout, {}, {}
    mentions = catalog.mentions([memory.id for memory in memories])
    for memory in memories:
        if (
            not here
            or not (named := mentions.get(memory.id))
            or not (memory.is_checked_in or memory.project in known_projects.load().names(here.key))
            or "missing-file" in memory.fields.get("waive", ())
        ):
            continue
        if doubtful := [
            name for name, kind in named if kind != "file" or not os.path.lexists(os.path.join(here.root, name))
        ]:
            watched = (
                os.path.join(here.git_folder, "index"),
                *(os.path.join(here.root, name) for name in ("Makefile", "package.json")),
            )
            state = " ".join([*doubtful, *map(files.fingerprint, watched)])
            known = catalog.db.info(f"stale {memory.id}")
            if known.get("state") != state:
                unknown[memory.id] = memory.text, state
            elif known["reason"]:
                reasons[memory.id] = known["reason"]
    if here and unknown:
        from claude_memory.recall import staleness

        reasons |= staleness.gone(
            here, {key: text for key, (text, _) in unknown.items()}, timeout=_GIT_SECONDS if store.hurried else 60
        )
        catalog.db.remember(
            {f"stale {key}": {"state": state, "reason": reasons.get(key)} for key, (_, state) in unknown.items()}
        )
    return reasons


def lines(catalog: Catalog, memories: list[Memory]) -> list[str]:
    reasons = stale(catalog, memories)
    rendered = []
    for memory in memories:
        text = memory.with_limits
        if why := memory.fields.get("why"):
            text += f" Why: {plain.line(why, 200)}" if text[-1] in ".!" else f". Why: {plain.line(why, 200)}"
        if rejected := memory.fields.get("alternatives"):
            text += f" (rejected: {plain.line(', '.join(rejected), 100)})"
        warning = f"; may be stale: {reasons[memory.id]}" if memory.id in reasons else ""
        whose = "this repository's " if memory.is_teams_word else ""
        rendered.append(item(f"{text} [{whose}{memory.standing}; {memory.short}{warning}]"))
    return rendered


def item(text: str) -> str:
    """One line that can't end the frame around it."""
    return "- " + plain.line(text).replace("</", "<\\/")


def framed(lines: list[str]) -> str:
    """Wraps the text in our tag, which lets capture tell it from the user's."""
    return "\n".join(["<claude-memory>", *lines, "</claude-memory>"])


def outranked(catalog: Catalog, memories: list[Memory]) -> set[str]:
    """The ids of those that give way to their opposite. Both sides are never delivered together."""
    return set(winners(catalog, memories))


def winners(catalog: Catalog, memories: list[Memory]) -> dict[str, Memory]:
    """By the id of each that gives way, its opposite, or an exception that covers all of it here."""
    pairs = [(clash.memory.id, clash.other) for clash in catalog.clashes(memories) if clash.is_lost]
    soft = {one.id: one for one in memories if not one.firm_guards}
    for other in catalog.exceptions_to(list(soft)):
        wide = soft.get(other.fields.get("exception_to", ""))
        if wide and other.is_in_force and not reach.leaves_some(other.reach.paths, wide.reach.paths):
            pairs.append((wide.id, other))
    return {identifier: other for identifier, other in pairs if applies_here(catalog.store, other)}


def consistent(catalog: Catalog, memories: list[Memory]) -> list[Memory]:
    losers = outranked(catalog, memories) if memories else set()
    return [memory for memory in memories if memory.id not in losers]


def _bare_names(store: Store) -> set[str]:
    """The names that other tools may use: they call a project after its folder, which need not match its remote."""
    if not store.project_key:
        return set()
    names = [store.project_folder, *known_projects.load().names(store.project_key)]
    return {os.path.basename(name).lower() for name in names}


class AlreadySaid:
    def __init__(self, texts: list[str], memory_index: str = "") -> None:
        self._memory_index = memory_index
        self._said = {sentence for text in texts for sentence in statements.of(text)}

    def __contains__(self, memory: Memory) -> bool:
        note = memory.fields.get("auto_memory")
        return statements.include(self._said, memory.text) or bool(note and f"({note})" in self._memory_index)


def already_said(store: Store, instructions: bool = True) -> AlreadySaid:
    texts = store.client.instructions.at_start(store.root) if instructions else {}
    index = store.client.own_memory.loaded_index(store.project_folder)
    return AlreadySaid([*texts.values(), *store.client.own_memory.statements_in(index)], index)
