"""The pages. Each calls what the CLI calls."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from flask import Blueprint, abort, redirect, render_template, request, url_for

from claude_memory.audit import curate, drift, report
from claude_memory.changes import history
from claude_memory.core import actor, data
from claude_memory.index import opening
from claude_memory.index.catalog import Catalog
from claude_memory.index.filters import Filter
from claude_memory.patterns import editing, listing
from claude_memory.rules import promotion
from claude_memory.search import query
from claude_memory.store.store import Store
from claude_memory.upkeep.undo import undo

T = TypeVar("T")
PAGE_SIZE = 50
_SEARCH_DEPTH = 500
pages = Blueprint("pages", __name__)


def _page(template: str, work: Callable[[Store], dict[str, Any]]) -> str:
    """Templates are given what `--json` would print."""

    def render(store: Store) -> str:
        return render_template(template, project=store.project_key, **data.plain(work(store)))

    return opening.use(Store(actor.person()), render)


def _number() -> int:
    return max(1, min(request.args.get("page", 1, type=int), 10**6))


def _paged(items: list[T]) -> dict[str, Any]:
    start = (_number() - 1) * PAGE_SIZE
    return {"items": items[start : start + PAGE_SIZE], **_paging(len(items))}


def _paging(total: int) -> dict[str, Any]:
    def link(number: int) -> str:
        arguments: dict[str, Any] = {
            name: value
            for name, value in request.args.items()
            if name in ("q", "tier", "kind", "status", "category", "all")
        }
        return url_for(request.endpoint or "", **arguments, page=number)

    number, last = _number(), max(1, math.ceil(total / PAGE_SIZE))
    return {
        "total": total,
        "page": number,
        "pages": last,
        "previous": number > 1 and link(number - 1),
        "next": number < last and link(number + 1),
    }


@pages.get("/")
def overview() -> str:
    return _page("overview.html", lambda store: {"stats": listing.stats(store), "blocks": report.blocks(store)})


@pages.get("/patterns")
def patterns() -> str:
    def work(store: Store) -> dict[str, Any]:
        chosen = {name: request.args.get(name) or None for name in ("category", "kind", "status", "tier")}
        wanted = Filter(
            category=chosen["category"],
            kind=chosen["kind"],
            status=chosen["status"],
            tier=chosen["tier"],
            active_only=chosen["status"] not in ("retired", "superseded"),
        )
        everywhere = bool(request.args.get("all"))
        catalog = Catalog(store, everywhere)
        if text := request.args.get("q", "").strip():
            found = _paged(query.ranked(catalog, text, _SEARCH_DEPTH, wanted))
        else:
            found = {
                "items": list(listing.patterns(store, wanted, everywhere, PAGE_SIZE, (_number() - 1) * PAGE_SIZE)),
                **_paging(catalog.count(wanted)),
            }
        return found | {"categories": list(listing.stats(store, everywhere).categories)[:50]}

    return _page("patterns.html", work)


@pages.get("/patterns/<path:identifier>")
def pattern(identifier: str) -> str:
    def work(store: Store) -> dict[str, Any]:
        detail = listing.detail(store, identifier)
        memory = detail.pattern
        row = report.report(store, only=[memory.id]).rules[0] if memory.is_rule else None
        return {"pattern": memory, "history": detail.history, "row": row}

    return _page("pattern.html", work)


@pages.get("/rules")
def rules() -> str:
    def work(store: Store) -> dict[str, Any]:
        found = _paged(Catalog(store).rule_ids())
        return found | {"report": report.report(store, only=found["items"])}

    return _page("rules.html", work)


@pages.get("/drift")
def drifted() -> str:
    return _page("drift.html", lambda store: _paged(drift.find(store)))


@pages.get("/review")
def review() -> str:
    def work(store: Store) -> dict[str, Any]:
        catalog = Catalog(store)
        queue = {one.id: one.message for one in curate.decisions(store) if one.id}
        for claim in catalog.select(Filter(status="claim", active_only=True)):
            queue.setdefault(claim.id, "Claude inferred this, and nobody has confirmed it.")
        found = _paged(list(queue))
        return found | {"items": [(memory, queue[memory.id]) for memory in catalog.memories(found["items"])]}

    return _page("review.html", work)


@pages.post("/act")
def act() -> Any:
    action, identifier = request.form.get("action", ""), request.form.get("id", "")
    actions: dict[str, Callable[[Store], object]] = {
        "promote": lambda store: promotion.promote(store, [identifier]),
        "demote": lambda store: promotion.demote(store, [identifier]),
        "forget": lambda store: editing.forget(store, identifier),
        "undo": lambda store: undo(store, identifier),
    }
    if action not in actions or not identifier:
        abort(400, "Unknown action.")

    def work(store: Store) -> str | None:
        # Under one lock, so that the change offered for undoing is this one.
        with store:
            actions[action](store)
            if not store.written:
                return None
            changes = (record["change"] for record in history.newest_first(store) if record["action"] == action)
            return next(changes, None)

    change = opening.use(Store(actor.person()), work)
    back = request.form.get("back", "")
    target = url_for("pages.pattern", identifier=back) if back else url_for("pages.review")
    return redirect(f"{target}?did={action}" + (f"&change={change}" if change and action != "undo" else ""), 303)
