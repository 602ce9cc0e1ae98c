"""Which patterns may reach the model here, and how they are worded for it."""

from __future__ import annotations

import json
import os

from claude_memory import standing
from claude_memory.core import force
from claude_memory.store import files
from claude_memory.store.catalog import Catalog
from claude_memory.text import plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.models import View
    from claude_memory.store.home import Store

_GIT_SECONDS = 0.3


def applies_here(store: Store, view: View) -> bool:
    if not view["active"] or view.get("private") or view.get("left_out") == "conflict":
        return False
    if not view.get("tags") or view.get("in_block"):
        return True
    from claude_memory.store import stacks

    if standing.faded(view) and not view.get("pinned"):
        return False
    if (name := stacks.project_name(view)) and name != os.path.basename(store.project_key or "").lower():
        return False
    wanted = stacks.tags_of(view) if "project" not in view and not view.get("checked_in") else None
    return not wanted or not store.project or stacks.uses(store.project.root, wanted)


def stale(store: Store, views: list[View]) -> dict[str, str]:
    """Why each of this project's views is out of date, if it is. git is asked again only when something has changed."""
    here, reasons, unknown = store.project, {}, {}
    mentions: dict[str, list[tuple[str, str]]] = {}
    sql = (
        "SELECT items.id, needle, expression FROM json_each(?) CROSS JOIN items ON items.id = value "
        "CROSS JOIN triggers t USING (n) WHERE +t.kind = 'mention'"
    )
    for identifier, name, kind in store.cache.rows(sql, json.dumps([view["id"] for view in views])):
        mentions.setdefault(identifier, []).append((name, kind))
    for view in views:
        if (
            not here
            or not (named := mentions.get(view["id"]))
            or not (view.get("checked_in") or view.get("project") == here.key)
            or "missing-file" in view.get("waive", ())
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
            known = store.cache.info(f"stale {view['id']}")
            if known.get("state") != state:
                unknown[view["id"]] = view["pattern"], state
            elif known["reason"]:
                reasons[view["id"]] = known["reason"]
    if here and unknown:
        from claude_memory.recall import staleness

        reasons |= staleness.gone(
            here, {key: text for key, (text, _) in unknown.items()}, timeout=_GIT_SECONDS if store.hurried else 60
        )
        store.cache.remember(
            {f"stale {key}": {"state": state, "reason": reasons.get(key)} for key, (_, state) in unknown.items()}
        )
    return reasons


def lines(store: Store, views: list[View]) -> list[str]:
    reasons = stale(store, views)
    rendered = []
    for view in views:
        text = view["pattern"]
        if paths := view.get("paths"):
            text += f" (in {', '.join(paths[:5])})"
        if why := view.get("why"):
            text += f" Why: {plain.line(why, 200)}" if text[-1] in ".!" else f". Why: {plain.line(why, 200)}"
        if rejected := view.get("alternatives"):
            text += f" (rejected: {plain.line(', '.join(rejected), 100)})"
        warning = f"; may be stale: {reasons[view['id']]}" if view["id"] in reasons else ""
        rendered.append(item(f"{text} [{standing.label(view)}; {view['id'][:8]}{warning}]"))
    return rendered


def item(text: str) -> str:
    """One line that can't end the frame around it."""
    return "- " + plain.line(text).replace("</", "<\\/")


def framed(lines: list[str]) -> str:
    """The tag lets capture tell our text from the user's."""
    return "\n".join(["<claude-memory>", *lines, "</claude-memory>"])


def outranked(catalog: Catalog, views: list[View]) -> set[str]:
    """The ids of those that give way to their opposite. Both sides are never delivered together."""
    return {
        clash.view["id"]
        for clash in catalog.clashes(views)
        if clash.is_lost and applies_here(catalog.store, clash.other) and not force.is_former_rule(clash.other)
    }


def consistent(catalog: Catalog, views: list[View]) -> list[View]:
    losers = outranked(catalog, views) if views else set()
    return [view for view in views if view["id"] not in losers]
