"""The remote that an alias stands for: git's `insteadOf`, an ssh `Host`, or a web session's proxy.

It may start git, so it is asked once for each checkout. It contacts nothing.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator

from claude_memory.core import remotes

_PROXY = r"https?://[^/@]*@(?:127\.0\.0\.1|localhost):\d+/git/([^/]+/[^/]+)"
_DEEPEST_INCLUDE = 5
_DEEPEST_FOLDER = 50  # `glob` recurses


def resolved(url: str, root: str, ask_git: Callable[[], str], known: Iterable[str]) -> str:
    """`known` names the remotes of this machine's other checkouts."""
    host = remotes.name(url, root).partition("/")[0]
    # A real host stands as written: a rewrite of one leads to a mirror, which other machines do not know.
    if "." not in host and not os.path.isabs(url):
        url = ask_git() or ("" if url == remotes.INCLUDED else url)
    if proxied := re.fullmatch(_PROXY, url.rstrip("/")):
        usual = remotes.name(f"https://github.com/{proxied[1]}")
        same = {name for name in known if name.partition("/")[2] == usual.partition("/")[2]}
        return same.pop() if len(same) == 1 else usual
    name = remotes.name(url, root)
    if name.startswith(remotes.LOCAL) or not name or ("://" in url and "ssh" not in url.partition("://")[0]):
        return name
    alias, _, path = name.partition("/")
    real = _ssh_host_name(alias)
    # An address, or a host's own door for ssh, is only a way to reach it.
    is_only_a_route = "." in alias and (real.endswith(f".{alias}") or not re.search(r"\.[a-z]+$", real))
    return name if not real or is_only_a_route else remotes.name(f"{real}:{path}")


def _ssh_host_name(alias: str) -> str:
    """Read here, since `ssh -G` may run commands and look names up."""
    applies = True
    for keyword, values in _ssh_settings(os.path.expanduser("~/.ssh/config"), _DEEPEST_INCLUDE):
        if keyword in ("host", "match"):
            from fnmatch import fnmatchcase

            matching = [one for one in values if keyword == "host" and fnmatchcase(alias, one.lower().lstrip("!"))]
            applies = bool(matching) and not any(one.startswith("!") for one in matching)
        elif keyword == "hostname" and applies and values:
            return values[0].replace("%h", alias).lower()
    return ""


def _ssh_settings(path: str, depth: int) -> Iterator[tuple[str, list[str]]]:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            lines = re.findall(r"(?m)^\s*(\w+)[ \t=]+([^#\n\0]*)", file.read())
    except OSError:
        return
    for keyword, rest in lines:
        values = [one.strip('"') for one in re.findall(r'"[^"]*"|\S+', rest)]
        if keyword.lower() != "include":
            yield keyword.lower(), values
        elif depth:
            import glob

            for value in (one for one in values if one.count("/") < _DEEPEST_FOLDER):
                for included in sorted(
                    glob.glob(os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(value)))
                ):
                    yield from _ssh_settings(included, depth - 1)
