"""Notes a checkout in projects.json when it is first used, or when its remote has changed."""

import json
from collections.abc import Callable

from claude_memory.core import files, known_projects, projects
from claude_memory.core.known_projects import KnownProjects
from claude_memory.core.projects import Checkout

_PATH_AS_PROJECT = rb'"project": ?("(?:/|\w:)(?:[^"\\]|\\.)*")'


def note(checkout: Checkout, sources: list[str], is_excluded: Callable[[str], bool]) -> None:
    """Other clones are noted with it, since records in `sources` may still name them by their paths.

    It takes no lock, as a guard may be waiting. A note that a race loses is made again by the next call.
    """
    import re

    paths = {path for source in sources for path in re.findall(_PATH_AS_PROJECT, files.read(source) or b"")}
    folders = sorted(json.loads(path.decode(errors="replace"), strict=False) for path in paths)
    others = [found for folder in folders if (found := projects.find(folder)) and found.main == folder]
    known = KnownProjects(files.read(known_projects.path()))
    for one in (*others, checkout):
        if one.remote and not is_excluded(one.main):
            known.note(one.main, one.remote, one.birth)
    if known.checkouts != known_projects.load().checkouts:
        files.keep(known_projects.path(), known.render())
