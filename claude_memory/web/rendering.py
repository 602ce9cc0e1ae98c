"""From a page's work to its HTML, with its pager and the receipt of the last action."""

import math
import os
import re
import secrets
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from flask import Blueprint, current_app, g, render_template, request, url_for
from markupsafe import Markup, escape

from claude_memory.core import clock, json_data
from claude_memory.core.memory import Memory
from claude_memory.guards.replay import Trial
from claude_memory.store.receipt import Move
from claude_memory.store.store import Store
from claude_memory.upkeep import opening
from claude_memory.web import chosen_project

site = Blueprint("site", __name__)
_MAX_RECEIPTS = 200
PAGE_SIZE = 50
_KEPT_BETWEEN_PAGES = ("q", "tier", "kind", "status", "category", "all")


@site.url_defaults
def _stay_in_project(_: str, values: dict[str, Any]) -> None:
    """The project is in the address, not a cookie, so that two tabs can show two projects."""
    values.setdefault("project", request.args.get("project") or None)


def page(template: str, work: Callable[[Store], dict[str, Any]]) -> str:
    """Templates are given what `--json` would print."""

    def render(store: Store) -> str:
        g.projects = chosen_project.projects(store)
        shared = {
            "project": store.project_key,
            "projects": g.projects,
            "done": kept_receipts().get(request.args.get("did", "")),
            "visit": secrets.token_hex(8),
        }
        return render_template(template, **json_data.plain(work(store) | shared))

    return opening.run(chosen_project.chosen(), render)


def with_code(text: str) -> Markup:
    """What stands between backticks is set as code. All of it is escaped."""
    parts = re.split(r"`([^`]+)`", text)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if number % 2 else escape(part) for number, part in enumerate(parts)
    )


def from_home(path: str) -> str:
    home = os.path.join(os.path.expanduser("~"), "")
    return os.path.join("~", path.removeprefix(home)) if path.startswith(home) else path


def local_time(at: str) -> str:
    return f"{clock.parse(at).astimezone():%Y-%m-%d %H:%M %Z}" if at else ""


def project_name(key: str) -> str:
    """As much of its end as tells it from the other projects on the page."""
    others = [_parts(one) for one in g.get("projects", ()) if one != key]
    own = _parts(key)
    size = next((n for n in range(1, len(own)) if all(one[-n:] != own[-n:] for one in others)), len(own))
    return "/".join(own[-size:])


def _parts(key: str) -> list[str]:
    return key.replace("\\", "/").rstrip("/").split("/")


class Done(NamedTuple):
    title: str
    pattern: Memory | None
    moves: list[Move]
    files: list[str]  # the user's own, without the store's bookkeeping
    trial: Trial | None
    change: str | None  # to undo
    texts: list[str]  # of several that it acted on, or of what was undone
    typed: dict[str, str] | None = None  # the form, if it was refused
    effect: Sequence[str] = ()  # with the remarks on what was typed


def kept_receipts() -> dict[str, Done]:
    found: dict[str, Done] = current_app.extensions.setdefault("receipts", {})
    return found


def keep_receipt(key: str, done: Done) -> None:
    receipts = kept_receipts()
    receipts[key] = done
    if len(receipts) > _MAX_RECEIPTS:
        del receipts[next(iter(receipts))]


class Pager(NamedTuple):
    total: int
    number: int
    last: int
    previous: str | None
    next: str | None

    @property
    def offset(self) -> int:
        return (self.number - 1) * PAGE_SIZE


def pager(total: int) -> Pager:
    """A page past the end is the last page."""
    last = max(1, math.ceil(total / PAGE_SIZE))
    number = max(1, min(request.args.get("page", 1, type=int), last))
    previous = _link(number - 1) if number > 1 else None
    return Pager(total, number, last, previous, _link(number + 1) if number < last else None)


def paged(items: Sequence[Any]) -> dict[str, Any]:
    found = pager(len(items))
    return {"items": items[found.offset : found.offset + PAGE_SIZE], "pager": found}


def _link(number: int) -> str:
    arguments: dict[str, Any] = {name: value for name, value in request.args.items() if name in _KEPT_BETWEEN_PAGES}
    return url_for(request.endpoint or "", **arguments, page=number)
