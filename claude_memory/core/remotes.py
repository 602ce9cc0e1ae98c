"""Reads a repository's `origin` URL, and turns any spelling of a URL into one name that holds no credentials."""

import os

# Starts the name of a remote that is a folder on this machine.
LOCAL_PREFIX = "file:"
# Stands in for a URL that may be in a file that .git/config includes. Only git can tell what it is.
IN_INCLUDED_CONFIG = "include:"


def read_origin_url(git_folder: str) -> str:
    """Return the URL of `origin` from a repository's config file, or "". Starting git would be too slow for a hook."""
    try:
        with open(os.path.join(git_folder, "config"), encoding="utf-8", errors="replace") as file:
            lines = file.read().splitlines()
    except OSError:
        return ""

    section = ""
    for line in map(str.strip, lines):
        if line.startswith("["):
            header, _, line = line[1:].partition("]")  # A setting may follow the header on the same line.
            section = "".join(header.lower().split())
        key, _, value = line.partition("=")
        if section in ('remote"origin"', "remote.origin") and key.strip().lower() == "url":
            return _parse_git_config_value(value.strip())

    if any(line.strip().lower().startswith("[include") for line in lines):
        return IN_INCLUDED_CONFIG
    return ""


def _parse_git_config_value(raw_value: str) -> str:
    """Return a git config value without its quotes or trailing comment, and with backslashes unescaped."""
    if raw_value.startswith('"'):
        value = raw_value[1:].partition('"')[0]
    else:
        value = raw_value.partition("#")[0].partition(";")[0]
    return value.strip().replace("\\\\", "\\")


def name_from_url(url: str, root: str = "") -> str:
    """Normalise a remote's URL to `host/owner/repository`, or for a local folder to `file:` and its path.

    A relative folder starts from `root`. An empty URL gives "".
    """
    if not url:
        return ""

    scheme, has_scheme, after_scheme = url.partition("://")
    if has_scheme:
        if scheme.lower() == "file":
            return _local_remote_name(os.path.join(root, after_scheme))
        may_hold_password = ":" in after_scheme.partition("/")[0]
        if may_hold_password:
            after_scheme = after_scheme.rpartition("@")[2]
        without_query = after_scheme.partition("?")[0]
        address, _, path = without_query.partition("/")
        return _hosted_remote_name(address, path)

    is_scp_style = ":" in url.partition("/")[0] and not os.path.splitdrive(url)[0]  # as in git@host:owner/repository
    if is_scp_style:
        address, _, path = url.partition(":")
        return _hosted_remote_name(address, path)
    return _local_remote_name(os.path.join(root, url))


def _local_remote_name(folder: str) -> str:
    """Return the name of a remote that is a folder: `file:` and its real path, without `.git`."""
    return LOCAL_PREFIX + _strip_git_suffix(os.path.realpath(folder).replace(os.sep, "/"))


def _hosted_remote_name(address: str, path: str) -> str:
    """Return `host/owner/repository` in lower case, from the `user@host:port` and the path of a remote's URL."""
    # A password may hold any character, so everything before the last @ is dropped.
    if "@" in path and ":" in address:
        address, _, path = path.rpartition("@")[2].partition("/")
    host_and_port = address.rpartition("@")[2]
    host = host_and_port.partition(":")[0].lower()
    host = host.removeprefix("ssh.").removeprefix("www.")

    path = path.lower().strip("/")
    # Azure DevOps and Bitbucket Server put these parts in only one of a repository's ssh and https URLs.
    path = path.removeprefix("v3/").removeprefix("scm/").replace("/_git/", "/")
    return f"{host}/{_strip_git_suffix(path)}"


def _strip_git_suffix(path: str) -> str:
    return path.removesuffix(".git").rstrip("/")


def is_remote_name(text: str) -> bool:
    """True if the text is a remote's name, such as github.com/owner/shop, and not a path or a project's bare name."""
    if text.startswith(LOCAL_PREFIX):
        return True
    host, has_path, _ = text.partition("/")
    return bool(has_path) and "." in host.strip(".")
