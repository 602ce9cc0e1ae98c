"""Where one command of a line acts: in the folder in which it runs, and on the places that it names."""

import os
import re
from itertools import pairwise

from claude_memory.core import projects
from claude_memory.core.reach import Reach
from claude_memory.guards.scene import Scene
from claude_memory.guards.shell.command import Command, Invocation
from claude_memory.guards.shell.line import joined
from claude_memory.guards.shell.spellings import FOLDER_OPTIONS
from claude_memory.text import globs

_FILLED_IN_LATER = r"\$[\w{(@*]|`|\{\}|\{[^\s\"']*,[^\s\"']*\}"


class CommandPlace:
    def __init__(self, found: Invocation, line: Command, cwd: str, scene: Scene) -> None:
        self._found, self._line, self._scene = found, line, scene
        place = _expanded(found.place)
        self._is_folder_known = not set(place) & set("$`")
        self._folder = os.path.join(cwd, place if self._is_folder_known else "")

    def is_in_project(self, is_firm: bool) -> bool:
        """Whether it runs in the project, or names a path of it. Only a throwaway repository escapes a firm guard."""
        also_scratch = is_firm and not self._is_in_a_new_repository()
        if (also_scratch or not self._is_in_a_new_folder()) and self._scene.governs(self._folder, also_scratch):
            return True
        named = [one for one in map(_expanded, self._found.act.operands) if self._is_folder_known or os.path.isabs(one)]
        paths = (os.path.join(self._folder, one) for one in named)
        return self._scene.is_own and any(self._scene.names(path, only_inside=True) for path in paths)

    def is_in(self, reach: Reach) -> bool:
        """For a pause, which goes by what is named below its folder, as in `npm --prefix legacy`."""
        named = [one for before, one in pairwise(["", *self._words()]) if "/" in one or before[:1] == "-"]
        below = [one for one in self._existing(named) if projects.is_within(one, self._folder)]
        places = below or [self._folder]
        return self._scene.reaches(reach, *places) or self._leaves_a_hole(reach, places)

    def touches(self, reach: Reach) -> bool:
        """For an ask or a deny, which holds if its folder, or anything that it names, has a part of the reach."""
        named = self._words()
        if not self._is_folder_known:
            return self._takes_in(reach, [one for one in named if os.path.isabs(one)])
        if self._scene.reaches(reach, self._folder):
            return not self._points_only_into_holes(reach)
        return self._takes_in(reach, named) or self._leaves_a_hole(reach, [self._folder])

    def _leaves_a_hole(self, reach: Reach, places: list[str]) -> bool:
        """Whether only a hole excuses these places, and the command also names a place outside the holes."""
        if not self._scene.reaches(reach.without_holes(), *places):
            return False
        holes_alone = reach._replace(paths=globs.excluding(reach.paths))
        searched = list(map(_expanded, self._found.prefix)) if "find" in self._found.prefix else []
        named = [word for word in (*searched, *self._words()) if word not in self._found.messages and _is_a_path(word)]
        return self._scene.reaches(holes_alone, *map(self._place_of, named))

    def _points_only_into_holes(self, reach: Reach) -> bool:
        """From outside them, as in `rm -rf scratch/old`. Any word that is no path into a hole leaves it in doubt."""
        act = self._found.act
        folders = [_expanded(value) for name in FOLDER_OPTIONS for value in act.options.get(name, ()) if value]
        operands = list(map(_expanded, act.operands))
        if not reach.holes or not (folders or operands) or "xargs" in self._found.prefix:
            return False
        if any(re.search(_FILLED_IN_LATER, word) for word in self._words()):
            return False
        if not all("/" in word for word in operands):
            return False
        # After a subcommand, a word with a slash may be a branch or an image.
        if " " in act.name and len(self._existing(operands)) < len(operands):
            return False
        named = [*folders, *operands, *filter(_is_a_path, self._words())]
        holes_alone = reach._replace(paths=[])
        return not self._scene.reaches(holes_alone, *map(self._place_of, named))

    def _place_of(self, word: str) -> str:
        return os.path.realpath(os.path.join(self._folder, word))

    def may_touch(self, reach: Reach) -> bool:
        """Once the shell has filled in its variables and lists. `web/$NAME` is taken to stay in `web/`."""
        messages = self._found.messages
        open_ended = [one for one in self._words() if re.search(_FILLED_IN_LATER, one) and one not in messages]
        if not self._is_folder_known or any(one[0] in "$`" for one in open_ended):
            return True
        if self._scene.reaches(reach.without_holes(), self._folder) and self._may_leave_its_folder(open_ended):
            return True
        folders = [os.path.dirname(re.split(_FILLED_IN_LATER, one)[0]) or "." for one in open_ended]
        return self._takes_in(reach, folders + (["."] if "xargs" in self._found.prefix else []))

    def _may_leave_its_folder(self, open_ended: list[str]) -> bool:
        """By its input, by a list such as `{a,~/b}`, by `~-`, or because a `cd` before it fails."""
        if "xargs" in self._found.prefix or any(word.startswith("~") for word in self._words()):
            return True
        if any(re.search(r"\.\.|[{,][/~$]", word) for word in open_ended):
            return True
        return not os.path.isdir(self._folder) and not self._found.after

    def _takes_in(self, reach: Reach, named: list[str]) -> bool:
        root = os.path.realpath(self._scene.root or self._folder)
        is_around = any(reach.lies_under(os.path.realpath(os.path.join(self._folder, one)), root) for one in named)
        return is_around or self._scene.reaches(reach, *self._existing(named))

    def _words(self) -> list[str]:
        words = self._found.words[1:]
        parts = (part for word in words for part in (word.split("=", 1) if word[:1] == "-" else [word]))
        return [_expanded(part) for part in parts if part]

    def _existing(self, named: list[str]) -> list[str]:
        paths = (os.path.normpath(os.path.join(self._folder, globs.before_wildcards(one))) for one in named)
        return [path for path in paths if os.path.exists(path) and self._scene.names(path, only_inside=True)]

    def _is_in_a_new_folder(self) -> bool:
        variable = "".join(re.findall(r"^\$\{?(\w+)", self._found.place)) or "-"
        return "mktemp" in self._found.place or bool(re.search(rf"\b{variable}=\"?[$`]\(?mktemp", self._line.text))

    def _is_in_a_new_repository(self) -> bool:
        """One that the same line has made, and so is not on disk yet."""
        runs = (one for name in ("git init", "git clone") for one in self._line.running(name))
        made = [_repository_made_by(one) for one in runs if one.position < self._found.position]
        return any(projects.is_within(os.path.normpath(self._found.place), os.path.normpath(one)) for one in made)


def _repository_made_by(run: Invocation) -> str:
    named = run.act.operands or ["."]
    if run.act.name == "git clone" and not named[1:]:
        return joined(run.place, os.path.basename(named[0].rstrip("/")).removesuffix(".git"))
    return joined(run.place, named[-1])


def _expanded(word: str) -> str:
    return os.path.expanduser(re.sub(r"^\$\{?HOME\b\}?", "~", re.sub(r"^\$\{?PWD\b\}?", ".", word)))


def _is_a_path(word: str) -> bool:
    """Whether it could lead out of the folder in which the command runs."""
    if "://" in word or word == os.devnull:
        return False
    return "/" in word or os.sep in word or word == ".."
