"""The list of patterns, and the page of one."""

import re
from typing import Any

from flask import redirect, request, url_for
from werkzeug import Response

from claude_memory.audit import report
from claude_memory.core import known_projects
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.core.memory import Memory
from claude_memory.diary.diary import Diary
from claude_memory.guards import replay
from claude_memory.patterns import listing
from claude_memory.recall import search
from claude_memory.store import change
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.filters import Filter
from claude_memory.store.store import Store
from claude_memory.upkeep import opening
from claude_memory.web import chosen_project, rendering
from claude_memory.web.rendering import page, site


@site.get("/patterns")
def patterns() -> str:
    def work(store: Store) -> dict[str, Any]:
        wanted, everywhere = _filter(), bool(request.args.get("all"))
        change.settle(store)
        catalog = Catalog(store, everywhere)
        categories = list(listing.categories(catalog))[:50]
        if text := request.args.get("q", "").strip():
            hits = _with_id(catalog, text) or search.ranked(catalog, text, len(catalog.everything()) or 1, wanted)
        else:
            hits = listing.patterns(store, wanted, everywhere)
        pager = rendering.pager(len(hits))
        found = hits[pager.offset : pager.offset + rendering.PAGE_SIZE]
        return {"items": chosen_project.as_at_home(store, found), "pager": pager, "categories": categories}

    return page("patterns.html", work)


def _filter() -> Filter:
    category, kind, status, tier = (request.args.get(name) or None for name in ("category", "kind", "status", "tier"))
    is_live = status not in ("retired", "superseded")
    return Filter(category=category, kind=kind, status=status, tier=tier, active_only=is_live)


def _with_id(catalog: Catalog, text: str) -> list[Memory]:
    # A short run of these letters is more likely a word, such as "add".
    if not re.fullmatch(r"(?i)[0-9a-f-]{6,}", text):
        return catalog.memories([text])
    try:
        found = catalog.resolve(text)
    except (BadInput, NotFound):
        return []
    return [found] if found.id.startswith(text.lower()) else []


@site.get("/patterns/<path:identifier>")
def pattern(identifier: str) -> str | Response:
    def other_project(store: Store) -> str | None:
        key = Catalog(store).resolve(identifier).project
        if not key or key in store.scopes:
            return None
        key = known_projects.load().current(key)
        return key if key != request.args.get("project") and key in chosen_project.projects(store) else None

    def work(store: Store) -> dict[str, Any]:
        memory, history = listing.detail(store, identifier)
        is_judged = memory.is_rule or memory.is_in_force
        diary = Diary(store)
        sources = [seen.get("source") for seen in memory.fields.get("sightings", ())]
        sources += memory.fields.get("source_diaries", ())
        return {
            "pattern": memory,
            "history": history,
            "row": report.report(store, only=[memory.id]).rules[0] if is_judged else None,
            "trial": replay.try_new_guard(store, memory) if memory.guards else None,
            "on_record": [source for source in sources if source and diary.find(source)],
        }

    if key := opening.run(chosen_project.chosen(), other_project):
        return redirect(url_for("site.pattern", identifier=identifier, project=key))
    return page("pattern.html", work)
