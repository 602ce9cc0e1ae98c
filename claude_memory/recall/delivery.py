"""Which patterns the model has already, and how the others are worded for it."""

from __future__ import annotations

import os

from claude_memory.core import files, known_projects
from claude_memory.core.memory import Memory
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import plain, statements

_GIT_SECONDS = 0.3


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
