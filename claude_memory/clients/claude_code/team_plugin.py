"""Enables the plugin in a repository's own settings, so that a teammate who clones it gets the hooks."""

import contextlib
import json
import os
import re
from importlib import metadata
from typing import Any

from claude_memory.clients.claude_code import plugin
from claude_memory.core import files, places, projects
from claude_memory.core.errors import BadInput, Unusable
from claude_memory.core.projects import Checkout
from claude_memory.store import journal

Source = dict[str, str]


def settings_file(repository: Checkout) -> str:
    return projects.confine(os.path.join(repository.root, ".claude", "settings.json"), repository.root)


def is_enabled(repository: Checkout) -> bool:
    try:
        path = settings_file(repository)
        enabled = dict(files.parse_object(files.read(path), path).get("enabledPlugins", {}))
    except (Unusable, TypeError, ValueError):
        return False
    return any(name.startswith(f"{plugin.NAME}@") and value for name, value in enabled.items())


def install_step(repository: Checkout) -> str:
    """What a teammate has to run once. The client loads a plugin unasked only from a folder."""
    path = settings_file(repository)
    listed = files.parse_object(files.read(path), path).get("extraKnownMarketplaces")
    return "" if '"directory"' in json.dumps(listed) else f"/plugin install {plugin.NAME}@{plugin.MARKETPLACE}"


def own_source() -> str:
    """Where this installation came from, if a teammate could fetch it from there too."""
    found = []
    path = os.path.join(places.config_folder(), "plugins", "known_marketplaces.json")
    with contextlib.suppress(Unusable, LookupError, TypeError, AttributeError):
        source = files.parse_object(files.read(path), path)[plugin.MARKETPLACE]["source"]
        found.append(source.get("repo") or source["url"])
    with contextlib.suppress(metadata.PackageNotFoundError, LookupError, ValueError):
        origin = json.loads(metadata.distribution("claude-memory").read_text("direct_url.json") or "{}")
        found += [origin["url"]] if "vcs_info" in origin else []
    return next((one for one in found if not one.startswith("file:") and not _holds_a_login(one)), "")


def source_of(given: str) -> Source:
    if _holds_a_login(given):
        raise BadInput("That URL holds a login, and this file is checked in. Give it without one.")
    if os.path.isdir(given):
        return {"source": "directory", "path": os.path.abspath(given)}
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", given):
        return {"source": "github", "repo": given}
    if "://" in given or re.match(r"[\w.-]+@[\w.-]+:", given):
        return {"source": "git", "url": given}
    raise BadInput(f"{given!r} is no source for the plugin. Give OWNER/REPO on GitHub, a git URL or a folder.")


def _holds_a_login(url: str) -> bool:
    return bool(re.match(r"https?://[^/]*@|\w+://[^/@]*:[^/]*@", url))


def enable(repository: Checkout, source: Source) -> str:
    """Keeps the rest of the file. Returns its path."""
    path = settings_file(repository)
    data = files.read(path)
    settings = files.parse_object(data, path)
    if inside := "path" in source and repository.relative(source["path"]):
        source = source | {"path": f"./{inside}"}
    added: dict[str, dict[str, Any]] = {
        "extraKnownMarketplaces": {plugin.MARKETPLACE: {"source": source}},
        "enabledPlugins": {f"{plugin.NAME}@{plugin.MARKETPLACE}": True},
    }
    for name, entry in added.items():
        if not isinstance(settings.setdefault(name, {}), dict):
            raise Unusable(f"{path}: `{name}` must be an object. That file was not changed; mend it.")
        settings[name] |= entry
    journal.replace(path, files.json_file(settings, like=data))
    return path
