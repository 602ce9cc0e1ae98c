"""Where and until when a rule holds within its project: in its paths and days, less its holes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from claude_memory.light_typing import TYPE_CHECKING, Any, NamedTuple, cast
from claude_memory.text import globs

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

_MAX_PATHS_SHOWN = 5


class Reach(NamedTuple):
    """The paths and days of a rule, or of a hole in a rule. A hole is where a mute or an exception turns it off."""

    paths: list[str]  # globs, of which those with a leading ! exclude. An empty list means the whole project
    until: str = ""  # the last day
    holes: Sequence[Reach] = ()
    exception_id: str = ""  # in a hole that an exception makes, that rule's id. Empty in a mute's hole

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Reach:
        """Return the paths and the last day that are written in a pattern, a rule or a mute, with no holes."""
        return cls(record.get("paths", []), record.get("until", ""))

    @classmethod
    def from_guard(cls, guard: Mapping[str, Any]) -> Reach:
        """Return the reach that `attach_to_guard` gave a guard, or an unlimited reach if it has none."""
        reach = guard.get("reach")
        if isinstance(reach, Reach):
            return reach
        return cls([])

    def attach_to_guard(self, guard: Guard) -> Guard:
        """Return the guard with this reach in its `reach` key, or unchanged if the reach limits nothing.

        A guard whose own paths name a folder keeps to that folder, and takes only the rule's exclusions and holes.
        """
        paths = self.paths
        guard_paths = globs.positive_globs(guard.get("paths", []))
        if any("/" in glob for glob in guard_paths):
            paths = globs.negated_globs(self.paths)

        if not paths and not self.holes:
            return guard
        return cast("Guard", {**guard, "reach": self._replace(paths=paths)})

    def covers(self, relative_path: str) -> bool:
        """True if a file, given relative to the project's root, matches the paths and lies in none of the holes."""
        if self.paths and not globs.matches_path(self.paths, relative_path):
            return False
        return not any(hole.covers(relative_path) for hole in self.holes)

    def holes_cover(self, paths: list[str]) -> bool:
        """True if the holes, taken together, surely cover every file that these globs match."""
        included = globs.positive_globs(paths)
        excluded = globs.negated_globs(paths)
        if not included:
            return _is_covered_by_holes(excluded, self.holes)
        return all(_is_covered_by_holes([glob, *excluded], self.holes) for glob in included)

    def without_holes(self) -> Reach:
        """Return a reach of just the included paths, with no holes, excluded paths or last day.

        A command that runs in an excluded path can act outside it, just as it can act outside a hole.
        """
        return Reach(globs.positive_globs(self.paths))

    def has_path_under(self, argument_path: str, root: str) -> bool:
        """True if a command's argument, an absolute path that may have wildcards, contains one of the rule's paths."""
        from fnmatch import fnmatchcase

        argument_parts = argument_path.rstrip(os.sep).split(os.sep)
        for glob in globs.positive_globs(self.paths):
            rule_path = os.path.join(root, globs.prefix_before_wildcards(glob).lstrip("/"))
            rule_parts = os.path.normpath(rule_path).split(os.sep)
            if len(argument_parts) > len(rule_parts) and argument_parts[: len(rule_parts)] == rule_parts:
                continue  # The argument lies inside the rule's path, so it can't contain that path.
            if all(map(fnmatchcase, rule_parts, argument_parts)):
                return True
        return False

    def reduced_to_folders(self, root: str) -> Reach:
        """Return the reach reduced to folders, for judging where a command runs. A glob such as `*.js` can't say."""
        folders = _only_folder_globs(self.paths, root)
        if globs.positive_globs(folders) != globs.positive_globs(self.paths):
            # The rule also holds for some files, which may lie in any folder.
            folders = globs.negated_globs(folders)
        return Reach(folders, holes=self._holes_reduced_to_folders(root))

    def _holes_reduced_to_folders(self, root: str) -> list[Reach]:
        """Return the holes with only their folder globs. A hole that names only files is dropped."""
        holes = []
        for hole in self.holes:
            if hole.paths and not _only_folder_globs(globs.positive_globs(hole.paths) or hole.paths, root):
                continue
            folders = _only_folder_globs(hole.paths, root)
            holes.append(Reach(folders, holes=hole._holes_reduced_to_folders(root)))
        return holes

    def describe(self, quote: str = "") -> str:
        """Describe the reach, as in "in src/; not in src/old/; until 2027-03-01". `quote` goes around each path."""
        excluded_paths = [glob[1:] for glob in globs.negated_globs(self.paths)]
        restored_paths = []  # within a hole, but left out of it
        hole_clauses = []  # for the holes that can't join the list of excluded paths
        for hole in self.holes:
            hole_paths = globs.positive_globs(hole.paths)
            gaps = [glob[1:] for glob in globs.negated_globs(hole.paths)]
            for inner_hole in hole.holes:
                gaps += globs.positive_globs(inner_hole.paths)
            until_suffix = ""
            if hole.until:
                until_suffix = f" until {hole.until[:10]}"

            if gaps and not hole_paths:
                hole_clauses.append(f"only in {_format_paths(gaps, quote)}{until_suffix}")
                continue
            if hole.until:
                hole_clauses.append(f"not in {_format_paths(hole_paths, quote) or 'the rest'}{until_suffix}")
            else:
                excluded_paths += hole_paths or ["the rest"]
            restored_paths += [gap for gap in gaps if not self.holes_cover([gap])]

        paths_by_label = {"in": globs.positive_globs(self.paths), "not in": excluded_paths, "but in": restored_paths}
        clauses = [f"{label} {_format_paths(paths, quote)}" for label, paths in paths_by_label.items() if paths]
        if self.until:
            clauses.append(f"until {self.until[:10]}")
        return "; ".join(clauses + hole_clauses)


def _is_covered_by_holes(paths: list[str], holes: Sequence[Reach]) -> bool:
    """True if one hole surely contains these globs, and the other holes cover whatever gaps that hole has."""
    for position, hole in enumerate(holes):
        if not globs.covers_all_paths_of(globs.positive_globs(hole.paths), paths):
            continue

        gaps = [[glob] for glob in globs.globs_for_excluded_paths(hole.paths)] + [
            inner_hole.paths for inner_hole in hole.holes
        ]
        relevant_gaps = (gap for gap in gaps if globs.may_overlap(gap, paths))
        other_holes = [*holes[:position], *holes[position + 1 :]]
        if all(_is_covered_by_holes(_intersect_globs(gap, paths), other_holes) for gap in relevant_gaps):
            return True
    return False


def _intersect_globs(first: list[str], second: list[str]) -> list[str]:
    """Return globs that match every path that both lists of globs match, and perhaps more."""
    if globs.covers_all_paths_of(globs.positive_globs(first), second):
        included = globs.positive_globs(second)
    else:
        included = globs.positive_globs(first)
    return [*included, *globs.negated_globs(first + second)]


def _format_paths(paths: list[str], quote: str) -> str:
    """Join distinct paths with commas. Unquoted, a long list is cut short; quoted, as for a block, all are given."""
    distinct_paths = list(dict.fromkeys(paths))
    shown_paths = distinct_paths
    if not quote:
        shown_paths = distinct_paths[:_MAX_PATHS_SHOWN]

    text = ", ".join(f"{quote}{glob.replace('`', '')}{quote}" for glob in shown_paths)
    if len(shown_paths) < len(distinct_paths):
        text += f" and {len(distinct_paths) - len(shown_paths)} more"
    return text


def _only_folder_globs(paths: list[str], root: str) -> list[str]:
    """Return those of the globs, including or excluding, that name a folder rather than files."""
    return [glob for glob in paths if _names_a_folder(glob.removeprefix("!"), root)]


def _names_a_folder(glob: str, root: str) -> bool:
    """True if a glob ends in a slash, is a folder under `root`, or has no dot in its last part and is not a file."""
    path = os.path.join(root, glob.lstrip("/"))
    if glob.endswith("/") or os.path.isdir(path):
        return True
    last_part = glob.rpartition("/")[2]
    return "." not in last_part and not os.path.isfile(path)
