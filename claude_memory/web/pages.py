"""The pages. Each calls what the CLI calls."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import Blueprint, abort, redirect, render_template, request, url_for

from claude_memory.audit import curate, drift, report
from claude_memory.changes import history
from claude_memory.core import actor
from claude_memory.index import opening
from claude_memory.index.catalog import Catalog
from claude_memory.patterns import editing, listing
from claude_memory.rules import promotion, render, targets
from claude_memory.search import lexical, query
from claude_memory.store.rules_file import RulesFile
from claude_memory.store.store import Store
from claude_memory.upkeep.undo import undo

T = TypeVar("T")
PAGE_SIZE = 50
_SEARCH_DEPTH = 500
pages = Blueprint("pages", __name__)


def _page(template: str, work: Callable[[Store], dict[str, Any]]) -> str:
    return opening.use(
        Store(actor.person()), lambda store: render_template(template, project=store.project_key, **work(store))
    )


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

    number, last = _number(), max(1, -(-total // PAGE_SIZE))
    return {
        "total": total,
        "page": number,
        "pages": last,
        "previous": number > 1 and link(number - 1),
        "next": number < last and link(number + 1),
    }


@pages.get("/")
def overview() -> str:
    def work(store: Store) -> dict[str, Any]:
        blocks = []
        for _, path, root in store.sources[1:3]:
            file = RulesFile.load(path, root)
            rules = {key: file.rules[key] for key in targets.in_block(file)}
            if file.data or not root:
                title = "This project's CLAUDE.md" if root else "Your CLAUDE.md"
                blocks.append(
                    {
                        "title": title,
                        "rules": rules,
                        "characters": len(render.body(rules.values())),
                        "settings": file.settings,
                    }
                )
        return {"stats": listing.stats(store), "blocks": blocks}

    return _page("overview.html", work)


@pages.get("/patterns")
def patterns() -> str:
    def work(store: Store) -> dict[str, Any]:
        chosen = {name: request.args.get(name) or None for name in ("category", "kind", "status", "tier")}
        wanted = listing.Filter(
            category=chosen["category"],
            kind=chosen["kind"],
            status=chosen["status"],
            tier=chosen["tier"],
            active_only=chosen["status"] not in ("retired", "superseded"),
        )
        everywhere = bool(request.args.get("all"))
        catalog = Catalog(store, everywhere)
        if text := request.args.get("q", "").strip():
            found = _paged(
                query.ranked(catalog, text, _SEARCH_DEPTH, wanted.sql() if any(chosen.values()) else lexical.SEARCHABLE)
            )
        else:
            found = {
                "items": list(listing.patterns(store, wanted, everywhere, PAGE_SIZE, (_number() - 1) * PAGE_SIZE)),
                **_paging(listing.count(catalog, wanted.sql())),
            }
        return found | {"categories": list(listing.stats(store, everywhere)["categories"])[:50]}

    return _page("patterns.html", work)


@pages.get("/patterns/<path:identifier>")
def pattern(identifier: str) -> str:
    def work(store: Store) -> dict[str, Any]:
        detail = listing.detail(store, identifier)
        memory = detail["pattern"]
        return detail | {"row": report.report(store, True, [memory.id])["rules"][0] if memory.is_rule else None}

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
        queue = {one["id"]: one["message"] for one in curate.decisions(store)}
        for identifier in catalog.ids(listing.Filter(status="claim", active_only=True).sql()):
            queue.setdefault(identifier, "Claude inferred this, and nobody has confirmed it.")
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
            return next(
                (
                    record["change"]
                    for record in history.newest_first(store)
                    if record["action"] == action and store.written
                ),
                None,
            )

    change = opening.use(Store(actor.person()), work)
    back = request.form.get("back", "")
    target = url_for("pages.pattern", identifier=back) if back else url_for("pages.review")
    return redirect(f"{target}?did={action}" + (f"&change={change}" if change and action != "undo" else ""), 303)
