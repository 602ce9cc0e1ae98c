"""The blueprint that pages add their routes to, the function that renders a page, and the templates' filters."""

import os
import re
import secrets
from collections.abc import Callable
from typing import Any

from flask import Blueprint, g, render_template, request
from markupsafe import Markup, escape

from claude_memory.core import clock, json_data
from claude_memory.core.json_data import JsonObject
from claude_memory.store.store import Store
from claude_memory.upkeep import opening
from claude_memory.web import current_project
from claude_memory.web.action_results import saved_action_results

# A template's variables, by name.
TemplateVariables = dict[str, Any]

site = Blueprint("site", __name__)


@site.url_defaults
def _add_project_to_url(_endpoint: str, url_values: JsonObject) -> None:
    """Make each link keep the current request's `project` argument, unless the link names a project itself.

    The project is in the URL, not in a cookie, so that two tabs can show two projects.
    """
    url_values.setdefault("project", request.args.get("project") or None)


def render_page(template_name: str, load_variables: Callable[[Store], TemplateVariables]) -> str:
    """Open the request's store, load a page's variables from the store, and return the template rendered as HTML.

    The variables are converted to JSON data first, so a template sees what `--json` would print.
    """

    def render_with_common_variables(store: Store) -> str:
        g.projects = current_project.list_local_projects(store)
        common_variables = {
            "project": store.project_key,
            "projects": g.projects,
            "last_action": saved_action_results().get(request.args.get("did", "")),
            # Each form sends this back, which tells a double click from the same action on a reloaded page.
            "visit": secrets.token_hex(8),
        }
        variables = load_variables(store) | common_variables
        return render_template(template_name, **json_data.to_json_data(variables))

    return opening.run_with_upkeep(current_project.store_for_request(), render_with_common_variables)


def backticks_to_code_tags(text: str) -> Markup:
    """Return the text as escaped HTML, with each span between backticks in a <code> element."""
    html_parts = []
    for index, part in enumerate(re.split(r"`([^`]+)`", text)):
        is_between_backticks = index % 2 == 1
        if is_between_backticks:
            html_parts.append(Markup("<code>{}</code>").format(part))
        else:
            html_parts.append(escape(part))
    return Markup().join(html_parts)


def abbreviate_home(path: str) -> str:
    """Return the path with the user's home folder written as ~."""
    home_with_slash = os.path.join(os.path.expanduser("~"), "")
    if not path.startswith(home_with_slash):
        return path
    return os.path.join("~", path.removeprefix(home_with_slash))


def format_local_time(timestamp: str) -> str:
    if not timestamp:
        return ""
    return f"{clock.parse(timestamp).astimezone():%Y-%m-%d %H:%M %Z}"


def short_project_name(project_key: str) -> str:
    """Return the shortest ending of a project's key that no other project on the page shares, such as "shop"."""
    parts = current_project.split_project_key(project_key)
    other_projects = [current_project.split_project_key(key) for key in g.get("projects", ()) if key != project_key]
    for length in range(1, len(parts)):
        ending = parts[-length:]
        if all(other_parts[-length:] != ending for other_parts in other_projects):
            return "/".join(ending)
    return "/".join(parts)
