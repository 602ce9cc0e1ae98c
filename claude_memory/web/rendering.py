"""From a page's work to its HTML."""

import os
import re
import secrets
from collections.abc import Callable
from typing import Any

from flask import Blueprint, render_template, request
from markupsafe import Markup, escape

from claude_memory.core import data
from claude_memory.store.store import Store
from claude_memory.upkeep import upgrade
from claude_memory.web import places, receipts

site = Blueprint("site", __name__)


@site.url_defaults
def _stay_in_project(_: str, values: dict[str, Any]) -> None:
    """The project is in the address, not a cookie, so that two tabs can show two projects."""
    values.setdefault("project", request.args.get("project") or None)


def page(template: str, work: Callable[[Store], dict[str, Any]]) -> str:
    """Templates are given what `--json` would print."""

    def render(store: Store) -> str:
        shared = {
            "project": store.project_key,
            "projects": places.projects(store),
            "done": receipts.kept().get(request.args.get("did", "")),
            "visit": secrets.token_hex(8),
        }
        return render_template(template, **data.plain(work(store) | shared))

    return upgrade.use(places.chosen(), render)


def with_code(text: str) -> Markup:
    """What stands between backticks is set as code. All of it is escaped."""
    parts = re.split(r"`([^`]+)`", text)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if number % 2 else escape(part) for number, part in enumerate(parts)
    )


def from_home(path: str) -> str:
    home = os.path.join(os.path.expanduser("~"), "")
    return os.path.join("~", path.removeprefix(home)) if path.startswith(home) else path
