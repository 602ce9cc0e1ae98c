"""Which patterns may reach the model here, and how they are worded for it."""

from __future__ import annotations

import os

from claude_memory import standing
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
    """Why each of this project's views is out of date, if it is."""
    own = {
        view["id"]: view["pattern"]
        for view in views
        if (view.get("checked_in") or view.get("project") == store.project_key)
        and store.cache.one(
            "SELECT 1 FROM items JOIN triggers t USING (n) WHERE id = ? AND +t.kind = 'mention'", view["id"]
        )
        and "missing-file" not in view.get("waive", ())
    }
    if not own or not store.project:
        return {}
    from claude_memory.recall import staleness

    return staleness.gone(store.project, own, timeout=_GIT_SECONDS if store.hurried else 60)


def lines(store: Store, views: list[View]) -> list[str]:
    reasons = stale(store, views)
    rendered = []
    for view in views:
        text = view["pattern"]
        if paths := view.get("paths"):
            text += f" (in {', '.join(paths[:5])})"
        if why := view.get("why"):
            text += f" Why: {plain.line(why, 200)}" if text[-1] in ".!" else f". Why: {plain.line(why, 200)}"
        warning = f"; may be stale: {reasons[view['id']]}" if view["id"] in reasons else ""
        rendered.append(item(f"{text} [{standing.label(view)}; {view['id'][:8]}{warning}]"))
    return rendered


def item(text: str) -> str:
    """One line that can't end the frame around it."""
    return "- " + plain.line(text).replace("</", "<\\/")


def framed(lines: list[str]) -> str:
    """The tag lets capture tell our text from the user's."""
    return "\n".join(["<claude-memory>", *lines, "</claude-memory>"])
