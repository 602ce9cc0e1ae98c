"""The format of a diary entry: Markdown, with a comment on each line that code must find again."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Callable
from functools import cached_property

from claude_memory.core import bundled_files, clock, projects, remotes
from claude_memory.light_typing import Any, NamedTuple
from claude_memory.text import plain

SECTIONS = {
    "said": "In the user's words",
    "objected": "In the user's words",
    "scripted": "Prompts of unattended runs",
    "edited": "Files edited",
    "committed": "Commits",
    "failed": "Commands that failed",
    "admitted": "Claude's admissions (unverified)",
    "concluded": "Claude's conclusions (unverified)",
}
QUEUED = "q"  # begins the mark of words that are known only from the client's queue
NEWLINE = " ↵ "
BY_CLAUDE, BY_USER = "<!-- notes by Claude, unverified -->", "<!-- notes by the user -->"
_LINE = (
    r"(?m)^- (.*) <!-- (said|objected|scripted|edited|committed|failed|admitted|concluded"
    r"|task|done|next|file|finished)(?: ([^ >]+))?(?: (\w+))? -->[ \t]*$"
    r"(?:\n  - After: (.*) <!-- after -->[ \t]*$)?"
)
# It opens the line's comment early. Earlier releases then still find the line, and a purge still sees one comment.
_SAID_IN = " <!-- in "
_FIELD = r"(?mi)^(?:- )?\*\*(date|time|session id|project|repository|git branch|agent):?\*\*:?[ \t]*(.*)$"
# Entries of the first release lack "v2". After it comes what Claude did last.
_STATE = r"<!-- captured (\d+) (\S+) (open|ended)( v2)?(?:: (.*?))? -->"


class Checkpoint(NamedTuple):
    task: str
    next: str
    done: list[str]
    files: list[str]
    latest_request: str
    set_at: str  # empty if all of this is only what was captured
    finished: bool

    @property
    def is_unfinished(self) -> bool:
        return bool(self.set_at) and not self.finished

    def as_data(self) -> dict[str, Any]:
        unset = ["next"] if not self.next else []
        unset += ["set_at", "finished"] if not self.set_at else []
        return {name: value for name, value in self._asdict().items() if name not in unset}


class Line:
    def __init__(self, kind: str, text: str, at: str = "", mark: str = "", after: str = "") -> None:
        self.kind, self.text, self.at = kind, text, at
        # Known only while capturing: where it happened, and the entrypoint of an unattended run.
        self.folder = self.scripted_by = ""
        self.project = ""  # as it was then called, if that is not the entry's project
        self.after = after  # of the user's words: what Claude had just done
        self.mark = mark  # of the transcript record, so that a fork's copy is not taken again

    @property
    def signature(self) -> str:
        """A failure's signature: the same for the same fault in any session, or nothing if no cause is known."""
        if self.kind != "failed":
            return ""
        from claude_memory.text import failures

        return failures.signature(self.text.partition("` failed: ")[2].partition("; then `")[0])

    def render(self, newline: str = "\n") -> str:
        place = _SAID_IN + _as_name(self.project).replace(">", "&gt;") if self.project else ""
        comment = " ".join(filter(None, (self.kind, self.at, self.mark)))
        text = f"- {plain.markdown(self.text)}{place} <!-- {comment} -->"
        return f"{text}{newline}  - After: {plain.markdown(self.after)} <!-- after -->" if self.after else text


class Entry:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        fields = {key.lower(): value.strip().strip("`") for key, value in reversed(re.findall(_FIELD, text[:4000]))}
        self.session, self.folder, self.branch = (
            fields.get(key, "") for key in ("session id", "project", "git branch")
        )
        self.agent = fields.get("agent", "")
        self.repository = fields.get("repository", "")  # its project, where the folder alone does not tell
        if self.session.lower() in ("unknown", "n/a", "none", "-"):
            self.session = ""
        self.started = (
            moment(f"{fields.get('date')} {fields.get('time')}") or moment(fields.get("date", "")) or moment(name[:10])
        )
        state = re.search(_STATE, text)
        self.offset, self.is_open = (int(state[1]), state[3] == "open") if state else (0, False)
        self.last_act = plain.from_markdown(state[5] or "") if state else ""
        self.lines = [_line(found) for found in re.finditer(_LINE, text)]
        times = (moment(state[2]) if state else "", self.started, *(moment(line.at) for line in self.lines[-1:]))
        self.updated = max(times)

    @property
    def project(self) -> str:
        """Where the session began."""
        folder = os.path.expanduser(self.folder)
        return projects.named(self.repository or (folder if os.path.isabs(folder) else "")) or ""

    @property
    def visited(self) -> dict[str, str]:
        """Each project that a line names, and its key today."""
        return {name: projects.named(name) or "" for name in {line.project for line in self.lines} if name}

    def of(self, *kinds: str) -> list[Line]:
        return [line for line in self.lines if line.kind in kinds]

    @cached_property
    def prompts(self) -> list[Line]:
        """The user's words, and those of scripts."""
        return sorted(self.of("said", "objected", "scripted"), key=lambda line: line.at)

    @property
    def is_scripted(self) -> bool:
        return {line.kind for line in self.prompts} == {"scripted"}

    @cached_property
    def notes(self) -> str:
        """What people and Claude wrote, as against what was captured."""
        notes = re.sub(_LINE, "", re.sub(_STATE, "", self.text))
        # Left behind when the line above it is deleted by hand.
        return "\n".join(line for line in notes.split("\n") if not line.endswith("<!-- after -->"))

    @property
    def digest(self) -> str:
        """A hash that changes when there is something new to reflect on."""
        notes = [line for line in self.notes.split("\n") if line.strip() and line[0] != "#"]
        content = " ".join([*notes, *(line.text for line in self.of("said", "objected", "failed"))])
        return f"{zlib.crc32(content.encode(errors='replace')):08x}"

    def checkpoint(self) -> Checkpoint:
        """What `checkpoint` set, with the gaps filled from what was captured."""
        state: dict[str, Any] = {}
        for line in self.of("task", "done", "next", "file", "finished"):
            value = line.text.partition(": ")[2]
            if line.kind == "task" and state.get("task", value) != value:
                state = {}
            if line.kind in ("done", "file"):
                state.setdefault("done" if line.kind == "done" else "files", []).append(value)
            elif line.kind != "finished":
                state[line.kind] = value
            if line.kind == "done" and state.get("next") == value:
                del state["next"]
            state |= {"set_at": line.at, "finished": line.kind == "finished"}
        said = self.of("said", "scripted")
        done = state.get("done") or [f"committed: {line.text}" for line in self.of("committed")]
        files = dict.fromkeys([*(line.text for line in self.of("edited")), *state.get("files", ())])
        return Checkpoint(
            task=state.get("task") or (plain.line(said[0].text, 300) if said else ""),
            next=state.get("next", ""),
            done=done[-12:],
            files=list(files)[-20:],
            latest_request=plain.line(said[-1].text, 300) if len(said) > 1 else "",
            set_at=state.get("set_at", ""),
            finished=state.get("finished", False),
        )

    def title(self) -> str:
        """The task that was set, or else the first prompt that is more than a greeting."""
        state, said = self.checkpoint(), (line.text for line in self.of("said"))
        task = state.task if self.of("task") else next(filter(says_much, said), state.task)
        prose = (line.strip("-* ") for line in self.notes.split("\n") if not line.startswith(("#", "**", "<!--")))
        return plain.line(task or next(filter(None, prose), ""), 100)


def says_much(text: str) -> bool:
    """Whether it has three words, or as much in a script that has no spaces and takes three bytes to a character."""
    return len(text.split()) >= 3 or (not text.isascii() and plain.tokens(text) >= 5)


def _line(found: re.Match[str]) -> Line:
    words, kind, at, mark, after = found.groups("")
    before, is_placed, project = words.rpartition(_SAID_IN)
    # A comment that is closed was written by hand.
    words, project = (before, project) if is_placed and ">" not in project else (words, "")
    line = Line(kind, plain.from_markdown(words), at, mark, plain.from_markdown(after))
    line.project = project.replace("&gt;", ">")
    return line


def moment(text: str) -> str:
    """A time as a stamp, or nothing if it is not one."""
    try:
        return clock.stamp(clock.parse(text))
    except (ValueError, OverflowError):
        return ""


def heading(at: str, session: str | None, folder: str | None, branch: str, agent: str = "") -> str:
    """The heading of a new entry. `folder` may also be a project's name."""
    found = projects.find(folder) if folder and os.path.isabs(folder) else None
    place, repository = (found.main, found.key) if found else (folder or "", folder or "")
    values = {
        "session": plain.markdown(session or ""),
        "project": _as_name(place),
        "repository": "" if repository == place and not remotes.is_name(place) else _as_name(repository),
        "branch": plain.markdown(branch),
        "agent": plain.markdown(agent),
    }
    text = bundled_files.template("diary.md", date=at[:10], time=at[11:19], **values)
    return "".join(line for line in text.splitlines(keepends=True) if not line.endswith(": \n"))


def _as_name(name: str) -> str:
    """The name without what could break its line. No more is taken out, since it is read back as it stands."""
    return plain.printable(name).replace("\n", " ").replace("<!--", "")


def with_repository(text: str, key: str) -> str:
    """The entry, given to this project. With no key, to the one that its folder tells."""
    line = f"**Repository**: {_as_name(key)}" + ("\r\n" if "\r\n" in text else "\n") if key else ""
    if present := re.search(r"(?mi)^\*\*repository\*\*:.*\n?", text[:4000]):
        return text[: present.start()] + line + text[present.end() :]
    above = re.search(r"(?mi)^(?:- )?\*\*project:?\*\*.*\n", text[:4000])
    return text[: above.end()] + line + text[above.end() :] if above else text


def without_projects(entry: Entry, is_excluded: Callable[[str], bool]) -> Entry:
    """The entry without those projects' lines, or what Claude had just done, which may have been done there."""
    excluded = {name for name, key in entry.visited.items() if is_excluded(name) or is_excluded(key)}
    if not excluded:
        return entry

    def kept(found: re.Match[str]) -> str:
        return "" if _line(found).project in excluded else found[0].partition("\n")[0] + "\n"

    text = re.sub(_LINE + r"\n?", kept, entry.text)
    return Entry(entry.name, re.sub(_STATE, r"<!-- captured \1 \2 \3\4 -->", text))


def defused(notes: str) -> str:
    """Escapes our comment markers in notes, so that they can't pass for the user's words or for our own comments."""
    return re.sub(
        r"<!--(?= ?(?:said|objected|scripted|edited|committed|failed|"
        r"admitted|concluded|after|task|done|next|file|finished|captured|notes by)\b)",
        "&lt;!--",
        notes,
    )


def as_scripted(text: str, marks: set[str]) -> str:
    """The entry with these prompts marked as a script's."""
    return re.sub(
        r"<!-- said( \S+ (\w+) -->)", lambda one: f"<!-- scripted{one[1]}" if one[2] in marks else one[0], text
    )


def extended(text: str, lines: list[Line], offset: int, updated: str, is_open: bool, last_act: str = "") -> str:
    """Adds each line to its section. Nothing that is there is changed, but for the comment that holds the offset."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not text.endswith("\n"):
        text += newline
    last = f": {plain.markdown(last_act)}" if last_act else ""
    state = f"<!-- captured {offset} {updated} {'open' if is_open else 'ended'} v2{last} -->"
    text, replaced = re.subn(_STATE, lambda _: state, text, count=1)
    if not replaced:
        text += newline + state + newline
    for title in dict.fromkeys(SECTIONS.values()):
        if added := "".join(line.render(newline) + newline for line in lines if SECTIONS[line.kind] == title):
            section = re.search(rf"(?m)^## {re.escape(title)}\r?\n(?:\r?\n)?(?:(?:  )?- .*\n)*", text)
            if section:
                text = text[: section.end()] + added + text[section.end() :]
            else:
                text += f"{newline}## {title}{newline}{newline}{added}"
    return text
