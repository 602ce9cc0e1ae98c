"""Enables the plugin in a repository's checked-in settings, so that a teammate who clones it gets the hooks."""

import contextlib
import json
import os
import re
from importlib import metadata
from typing import Literal, NotRequired, TypedDict

from claude_memory.clients.claude_code import plugin
from claude_memory.core import files, places, projects
from claude_memory.core.errors import BadInput, Unusable
from claude_memory.core.json_data import JsonObject
from claude_memory.core.projects import Checkout
from claude_memory.store import journal


class MarketplaceSource(TypedDict):
    """Where Claude Code fetches a marketplace from, in the form that its settings use."""

    source: Literal["directory", "github", "git"]
    path: NotRequired[str]  # of a directory
    repo: NotRequired[str]  # OWNER/REPO on GitHub
    url: NotRequired[str]  # for git


def _project_settings_path(repository: Checkout) -> str:
    """Return the path of the repository's .claude/settings.json, which must not lead outside the repository."""
    return projects.require_inside_repository(
        os.path.join(repository.root, ".claude", "settings.json"), repository.root
    )


def is_enabled_for_team(repository: Checkout) -> bool:
    """True if the repository's checked-in Claude Code settings enable our plugin, from any marketplace."""
    try:
        path = _project_settings_path(repository)
        settings = files.parse_json_object(files.read(path), path)
        enabled_by_plugin_id = dict(settings.get("enabledPlugins", {}))
    except (Unusable, TypeError, ValueError):
        return False

    for plugin_id, enabled in enabled_by_plugin_id.items():
        if plugin_id.startswith(f"{plugin.NAME}@") and enabled:
            return True
    return False


def install_command_for_teammates(repository: Checkout) -> str:
    """Return the command that a teammate must run once to install the plugin, or "" if none is needed."""
    path = _project_settings_path(repository)
    marketplaces = files.parse_json_object(files.read(path), path).get("extraKnownMarketplaces")
    if '"directory"' in json.dumps(marketplaces):
        return ""  # Claude Code loads a plugin without being asked only if its source is a folder.
    return f"/plugin install {plugin.DEFAULT_PLUGIN_ID}"


def find_installation_origin() -> str:
    """Return the repository or URL that this installation came from, or "" if a teammate could not fetch it there."""
    locations = []

    marketplaces_path = os.path.join(places.config_folder(), "plugins", "known_marketplaces.json")
    with contextlib.suppress(Unusable, LookupError, TypeError, AttributeError):
        marketplaces = files.parse_json_object(files.read(marketplaces_path), marketplaces_path)
        source = marketplaces[plugin.DEFAULT_MARKETPLACE]["source"]
        locations.append(source.get("repo") or source["url"])

    # pip and uv record in direct_url.json where they installed a package from.
    with contextlib.suppress(metadata.PackageNotFoundError, LookupError, ValueError):
        package_origin = json.loads(metadata.distribution("claude-memory").read_text("direct_url.json") or "{}")
        if "vcs_info" in package_origin:
            locations.append(package_origin["url"])

    for location in locations:
        if not location.startswith("file:") and not _has_credentials(location):
            return str(location)
    return ""


def parse_marketplace_source(location: str) -> MarketplaceSource:
    """Parse a folder, a GitHub OWNER/REPO or a git URL into a marketplace source for Claude Code's settings."""
    if _has_credentials(location):
        raise BadInput("That URL holds a login, and this file is checked in. Give it without one.")
    if os.path.isdir(location):
        return {"source": "directory", "path": os.path.abspath(location)}
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", location):  # OWNER/REPO
        return {"source": "github", "repo": location}
    if "://" in location or re.match(r"[\w.-]+@[\w.-]+:", location):  # a URL, or user@host:path
        return {"source": "git", "url": location}
    raise BadInput(f"{location!r} is no source for the plugin. Give OWNER/REPO on GitHub, a git URL or a folder.")


def _has_credentials(url: str) -> bool:
    """True for an HTTP URL with anything before an @, and for a URL of any scheme with user:password@."""
    return bool(re.match(r"https?://[^/]*@|\w+://[^/@]*:[^/]*@", url))


def enable_for_team(repository: Checkout, source: MarketplaceSource) -> str:
    """Add our marketplace and plugin to the repository's .claude/settings.json, and return that file's path."""
    path = _project_settings_path(repository)
    old_data = files.read(path)
    settings = files.parse_json_object(old_data, path)

    if "path" in source:
        path_in_repository = repository.relative_path(source["path"])
        if path_in_repository:
            source = source | {"path": f"./{path_in_repository}"}

    additions: dict[str, JsonObject] = {
        "extraKnownMarketplaces": {plugin.DEFAULT_MARKETPLACE: {"source": source}},
        "enabledPlugins": {plugin.DEFAULT_PLUGIN_ID: True},
    }
    for key, addition in additions.items():
        section = settings.setdefault(key, {})
        if not isinstance(section, dict):
            raise Unusable(f"{path}: `{key}` must be an object. That file was not changed; mend it.")
        section.update(addition)

    journal.replace_file(path, files.encode_json_file(settings, previous_data=old_data))
    return path
