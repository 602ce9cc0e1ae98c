"""Where a pattern holds within its project: in its paths, but for the gaps that a mute or an exception leaves."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from claude_memory.light_typing import TYPE_CHECKING, Any, NamedTuple, cast
from claude_memory.text import globs

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

Globs = list[str]
_NAMED = 5


class Reach(NamedTuple):
    paths: Globs  # none means all
    gaps: list[Globs]

    @classmethod
    def of_guard(cls, guard: Mapping[str, Any]) -> Reach:
        """Of a guard as it acts. A stored one has none."""
        return cls(*guard["reach"]) if isinstance(guard.get("reach"), tuple) else cls([], [])

    def onto(self, guard: Guard) -> Guard:
        """The guard as it acts. One that names a folder of its own keeps to that, less what is excluded."""
        has_own_place = any("/" in glob for glob in globs.including(guard.get("paths", [])))
        paths = globs.excluding(self.paths) if has_own_place else self.paths
        return cast("Guard", {**guard, "reach": (paths, self.gaps)}) if paths or self.gaps else guard

    def covers(self, name: str) -> bool:
        """`name` is a file, from the project's root."""
        is_in_paths = not self.paths or globs.matches(self.paths, name)
        return is_in_paths and not any(globs.matches(gap, name) for gap in self.gaps)

    def lies_under(self, named: str, root: str) -> bool:
        """Whether a command's argument, a whole path that may have wildcards, takes in one of the paths."""
        from fnmatch import fnmatchcase

        theirs = named.rstrip(os.sep).split(os.sep)
        for glob in globs.including(self.paths):
            ours = os.path.normpath(os.path.join(root, globs.before_wildcards(glob).lstrip("/"))).split(os.sep)
            if (len(theirs) <= len(ours) or theirs[: len(ours)] != ours) and all(map(fnmatchcase, ours, theirs)):
                return True
        return False

    def for_commands(self, root: str) -> Reach:
        """A command runs in a folder, of which a glob such as `*.js` says nothing."""

        def folders(some: Globs) -> Globs:
            return [glob for glob in some if _is_folder(glob.removeprefix("!"), root)]

        wanted = globs.including(self.paths)
        paths = folders(self.paths if folders(wanted) == wanted else globs.excluding(self.paths))
        gaps = [folders(gap) for gap in self.gaps if folders(globs.including(gap) or gap)]
        return Reach(paths, gaps)

    def in_words(self, until: str = "", quote: str = "") -> str:
        """Such as "in src/; not in src/old/; until 2027-03-01"."""

        def listed(some: Globs) -> str:
            shown = [f"{quote}{glob.replace('`', '')}{quote}" for glob in (some if quote else some[:_NAMED])]
            return ", ".join(shown) + (f" and {len(some) - len(shown)} more" if some[len(shown) :] else "")

        excluded = [glob[1:] for glob in globs.excluding(self.paths)]
        excluded += [glob for gap in self.gaps for glob in globs.including(gap)]
        kept = [glob[1:] for gap in self.gaps for glob in globs.excluding(gap)]
        parts = {"in": listed(globs.including(self.paths)), "not in": listed(excluded), "but in": listed(kept)}
        return "; ".join(f"{name} {text}" for name, text in (parts | {"until": until[:10]}).items() if text)


def from_root(root: str, paths: Globs) -> Globs:
    """A model often gives a whole path, which no glob from the repository's root would match."""
    return [re.sub(rf"^(!?){re.escape(os.path.join(root, ''))}(?=.)", r"\1./", path) for path in paths]


def is_narrower(paths: Globs, than: Globs) -> bool:
    """Whether these paths are a part of those, and not the whole. A folder is a part of where `*.ts` holds."""
    if _by_ending(than) == {True} and _by_ending(paths) == {False}:
        return True
    return bool(paths) and (not than or (_is_part(paths, than) and not _is_part(than, paths)))


def leaves_some(paths: Globs, of: Globs) -> bool:
    """Whether some of those paths lie outside these."""
    excludes_no_more = set(paths) <= set(globs.excluding(of))
    return not excludes_no_more and set(paths) != set(of) and not _is_part(of, paths)


def _by_ending(paths: Globs) -> set[bool]:
    return {bool(re.fullmatch(r"(\*\*/)?\*[^/]*", glob)) for glob in globs.including(paths)}


def _is_part(paths: Globs, whole: Globs) -> bool:
    samples = [f"{glob.removeprefix('./').strip('/')}/-" for glob in globs.including(paths)]
    return bool(samples) and all(globs.matches(whole, sample) for sample in samples)


def _is_folder(glob: str, root: str) -> bool:
    path = os.path.join(root, glob.lstrip("/"))
    if glob.endswith("/") or os.path.isdir(path):
        return True
    return "." not in glob.rpartition("/")[2] and not os.path.isfile(path)
