"""Where and until when a rule holds within its project: in its paths and days, less its holes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from claude_memory.light_typing import TYPE_CHECKING, Any, NamedTuple, cast
from claude_memory.text import globs

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

_NAMED = 5


class Reach(NamedTuple):
    """Of a rule, or of a hole in one. A hole is a mute or an exception."""

    paths: list[str]  # none means all
    until: str = ""  # its last day
    holes: Sequence[Reach] = ()
    exception: str = ""  # of a hole: the id of the rule that makes it. A mute has none

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Reach:
        """Of a pattern, a rule or a mute as it is written."""
        return cls(record.get("paths", []), record.get("until", ""))

    @classmethod
    def of_guard(cls, guard: Mapping[str, Any]) -> Reach:
        """Of a guard as it acts. A stored one has none."""
        reach = guard.get("reach")
        return reach if isinstance(reach, Reach) else cls([])

    def onto(self, guard: Guard) -> Guard:
        """The guard as it acts. One that names a folder of its own keeps to that, less what is excluded."""
        has_own_place = any("/" in glob for glob in globs.including(guard.get("paths", [])))
        paths = globs.excluding(self.paths) if has_own_place else self.paths
        if not paths and not self.holes:
            return guard
        return cast("Guard", {**guard, "reach": self._replace(paths=paths)})

    def covers(self, name: str) -> bool:
        """`name` is a file, from the project's root."""
        if self.paths and not globs.matches(self.paths, name):
            return False
        return not any(hole.covers(name) for hole in self.holes)

    def holes_cover(self, paths: list[str]) -> bool:
        """Whether its holes, taken together, leave nothing of these paths."""
        excluded = globs.excluding(paths)
        parts = [[glob, *excluded] for glob in globs.including(paths)] or [excluded]
        return all(_lies_in(part, self.holes) for part in parts)

    def without_holes(self) -> Reach:
        """Also without its excluded paths, which a command can leave just as it can leave a hole."""
        return Reach(globs.including(self.paths))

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
        paths = _folders(self.paths, root)
        if globs.including(paths) != globs.including(self.paths):
            paths = globs.excluding(paths)
        return Reach(paths, holes=self._holes_for_commands(root))

    def _holes_for_commands(self, root: str) -> list[Reach]:
        holes = []
        for hole in self.holes:
            if not hole.paths or _folders(globs.including(hole.paths) or hole.paths, root):
                holes.append(Reach(_folders(hole.paths, root), holes=hole._holes_for_commands(root)))
        return holes

    def in_words(self, quote: str = "") -> str:
        """Such as "in src/; not in src/old/; until 2027-03-01"."""
        excluded = [glob[1:] for glob in globs.excluding(self.paths)]
        kept, apart = [], []
        for hole in self.holes:
            inside = globs.including(hole.paths)
            gaps = [glob[1:] for glob in globs.excluding(hole.paths)]
            gaps += [glob for inner in hole.holes for glob in globs.including(inner.paths)]
            until = f" until {hole.until[:10]}" if hole.until else ""
            if gaps and not inside:
                apart.append(f"only in {_listed(gaps, quote)}{until}")
                continue
            if until:
                apart.append(f"not in {_listed(inside, quote) or 'the rest'}{until}")
            else:
                excluded += inside or ["the rest"]
            kept += [gap for gap in gaps if not self.holes_cover([gap])]
        named = {"in": globs.including(self.paths), "not in": excluded, "but in": kept}
        parts = [f"{words} {_listed(paths, quote)}" for words, paths in named.items() if paths]
        if self.until:
            parts.append(f"until {self.until[:10]}")
        return "; ".join(parts + apart)


def _lies_in(paths: list[str], holes: Sequence[Reach]) -> bool:
    """Whether one hole surely takes in these paths, and other holes take in whatever that one leaves out."""
    for position, hole in enumerate(holes):
        if not globs.include_all_of(globs.including(hole.paths), paths):
            continue
        gaps = [[glob] for glob in globs.left_out(hole.paths)] + [inner.paths for inner in hole.holes]
        others = [*holes[:position], *holes[position + 1 :]]
        if all(not globs.may_overlap(gap, paths) or _lies_in(_common(gap, paths), others) for gap in gaps):
            return True
    return False


def _common(first: list[str], second: list[str]) -> list[str]:
    """Paths that take in at least all that lies in both."""
    is_within = globs.include_all_of(globs.including(first), second)
    return [*globs.including(second if is_within else first), *globs.excluding(first + second)]


def _listed(paths: list[str], quote: str) -> str:
    """With `quote` it is for a block, which must give every path."""
    paths = list(dict.fromkeys(paths))
    shown = paths if quote else paths[:_NAMED]
    text = ", ".join(f"{quote}{glob.replace('`', '')}{quote}" for glob in shown)
    if len(shown) < len(paths):
        text += f" and {len(paths) - len(shown)} more"
    return text


def _folders(paths: list[str], root: str) -> list[str]:
    return [glob for glob in paths if _is_folder(glob.removeprefix("!"), root)]


def _is_folder(glob: str, root: str) -> bool:
    path = os.path.join(root, glob.lstrip("/"))
    if glob.endswith("/") or os.path.isdir(path):
        return True
    return "." not in glob.rpartition("/")[2] and not os.path.isfile(path)
