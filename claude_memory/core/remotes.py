"""One name for a git remote, however it is spelt. It holds no credentials."""

import os

LOCAL = "file:"
INCLUDED = "include:"  # in place of a URL: only git can tell


def origin(git_folder: str) -> str:
    """The URL of a repository's `origin`, or nothing. Read without git, which would cost a hook more than all else."""
    try:
        with open(os.path.join(git_folder, "config"), encoding="utf-8", errors="replace") as file:
            lines = file.read().splitlines()
    except OSError:
        return ""
    section = ""
    for line in map(str.strip, lines):
        if line.startswith("["):
            header, _, line = line[1:].partition("]")
            section = "".join(header.lower().split())
        key, _, value = line.partition("=")
        if section in ('remote"origin"', "remote.origin") and key.strip().lower() == "url":
            return _unquoted(value.strip())
    return INCLUDED if any(line.strip().lower().startswith("[include") for line in lines) else ""


def _unquoted(value: str) -> str:
    bare = value[1:].partition('"')[0] if value.startswith('"') else value.partition("#")[0].partition(";")[0]
    return bare.strip().replace("\\\\", "\\")


def name(url: str, root: str = "") -> str:
    """`host/owner/repository`, or for a folder `file:` and its path. A relative one starts from `root`."""
    scheme, has_scheme, rest = url.partition("://")
    if has_scheme and scheme.lower() != "file":
        may_hold_password = ":" in rest.partition("/")[0]
        address, _, path = (rest.rpartition("@")[2] if may_hold_password else rest).partition("?")[0].partition("/")
    elif not has_scheme and ":" in url.partition("/")[0] and not os.path.splitdrive(url)[0]:
        address, _, path = url.partition(":")
    else:
        folder = os.path.realpath(os.path.join(root, rest if has_scheme else url))
        return LOCAL + _without_suffix(folder.replace(os.sep, "/")) if url else ""
    # A password may hold any character, so all that comes before the last @ goes.
    if "@" in path and ":" in address:
        address, _, path = path.rpartition("@")[2].partition("/")
    host = address.rpartition("@")[2].partition(":")[0].lower().removeprefix("ssh.").removeprefix("www.")
    # Azure DevOps and Bitbucket Server put these in one spelling and not in the other.
    path = path.lower().strip("/").removeprefix("v3/").removeprefix("scm/").replace("/_git/", "/")
    return f"{host}/{_without_suffix(path)}"


def _without_suffix(path: str) -> str:
    return path.removesuffix(".git").rstrip("/")


def is_name(text: str) -> bool:
    """Whether this is a remote's name, as against a path or a project's bare name."""
    host, has_path, _ = text.partition("/")
    return text.startswith(LOCAL) or bool(has_path and "." in host.strip("."))
