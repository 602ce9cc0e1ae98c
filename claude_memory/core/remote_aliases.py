"""Resolves a remote that is an alias: git's `insteadOf`, an ssh `Host`, or a web session's proxy.

This may start git, so it is done once for each checkout. It makes no network connection.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator

from claude_memory.core import remotes

# The URL of a web session's local git proxy. The group is `owner/repository`.
_PROXY_URL = r"https?://[^/@]*@(?:127\.0\.0\.1|localhost):\d+/git/([^/]+/[^/]+)"
# A line of an ssh config. Groups: the keyword, and its values up to any comment.
_SSH_CONFIG_LINE = r"(?m)^\s*(\w+)[ \t=]+([^#\n\0]*)"
_MAX_INCLUDE_DEPTH = 5
_MAX_FOLDER_DEPTH = 50  # `glob` recurses once for each folder in a path


def resolve_remote_name(url: str, root: str, ask_git_for_url: Callable[[], str], known_remotes: Iterable[str]) -> str:
    """Return a remote's name, `host/owner/repository`, with any alias in its URL resolved.

    `known_remotes` are the names of the remotes of this machine's other checkouts.
    """
    # A real host stays as written: git's rewrite of one leads to a mirror, which other machines do not know.
    host = remotes.name_from_url(url, root).partition("/")[0]
    if "." not in host and not os.path.isabs(url):
        rewritten_url = ask_git_for_url()
        if rewritten_url or url == remotes.IN_INCLUDED_CONFIG:
            url = rewritten_url

    proxy_match = re.fullmatch(_PROXY_URL, url.rstrip("/"))
    if proxy_match:
        return _guess_remote_behind_proxy(proxy_match[1], known_remotes)

    name = remotes.name_from_url(url, root)
    if not name or name.startswith(remotes.LOCAL_PREFIX):
        return name
    if "://" in url and "ssh" not in url.partition("://")[0]:
        return name
    return _resolve_ssh_alias(name)


def _guess_remote_behind_proxy(owner_and_repository: str, known_remotes: Iterable[str]) -> str:
    """Return the one known remote with this `owner/repository`. If there is not exactly one, assume GitHub."""
    github_name = remotes.name_from_url(f"https://github.com/{owner_and_repository}")
    path = github_name.partition("/")[2]
    matching_remotes = {name for name in known_remotes if name.partition("/")[2] == path}
    if len(matching_remotes) == 1:
        return matching_remotes.pop()
    return github_name


def _resolve_ssh_alias(remote_name: str) -> str:
    """Return a remote's name with its host replaced by the real host, if ~/.ssh/config makes that host an alias."""
    host, _, path = remote_name.partition("/")
    real_host = _look_up_ssh_host_name(host)
    if not real_host:
        return remote_name

    # An IP address, or a subdomain for ssh such as ssh.github.com, is only another route to the same host.
    if "." in host:
        is_subdomain = real_host.endswith(f".{host}")
        is_domain_name = re.search(r"\.[a-z]+$", real_host)
        if is_subdomain or not is_domain_name:
            return remote_name
    return remotes.name_from_url(f"{real_host}:{path}")


def _look_up_ssh_host_name(alias: str) -> str:
    """Return the `HostName` that ~/.ssh/config gives an alias, or "".

    The file is parsed here because `ssh -G` may run commands and make DNS queries.
    """
    section_applies = True
    for keyword, values in _read_ssh_config(os.path.expanduser("~/.ssh/config"), _MAX_INCLUDE_DEPTH):
        if keyword == "host":
            section_applies = _matches_ssh_host_patterns(alias, values)
        elif keyword == "match":
            section_applies = False
        elif keyword == "hostname" and section_applies and values:
            return values[0].replace("%h", alias).lower()
    return ""


def _matches_ssh_host_patterns(alias: str, host_patterns: list[str]) -> bool:
    """True if the alias matches a pattern of an ssh `Host` line, and none of that line's negated patterns."""
    from fnmatch import fnmatchcase

    matching_patterns = [pattern for pattern in host_patterns if fnmatchcase(alias, pattern.lower().lstrip("!"))]
    return bool(matching_patterns) and not any(pattern.startswith("!") for pattern in matching_patterns)


def _read_ssh_config(path: str, include_depth_left: int) -> Iterator[tuple[str, list[str]]]:
    """Yield the lower-case keyword and the values of each line of an ssh config, following its `Include` lines."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            lines = re.findall(_SSH_CONFIG_LINE, file.read())
    except OSError:
        return

    for keyword, value_text in lines:
        values = [value.strip('"') for value in re.findall(r'"[^"]*"|\S+', value_text)]
        if keyword.lower() != "include":
            yield keyword.lower(), values
        elif include_depth_left:
            for included_path in _expand_ssh_includes(values):
                yield from _read_ssh_config(included_path, include_depth_left - 1)


def _expand_ssh_includes(include_patterns: list[str]) -> Iterator[str]:
    """Yield the files that the globs of an ssh `Include` line match. A relative glob starts from ~/.ssh."""
    import glob

    for pattern in include_patterns:
        if pattern.count("/") < _MAX_FOLDER_DEPTH:
            absolute_pattern = os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(pattern))
            yield from sorted(glob.glob(absolute_pattern))
