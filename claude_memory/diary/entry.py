"""The format of a diary entry: Markdown, with an HTML comment on each line that code must find again."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Callable
from functools import cached_property

from claude_memory.core import clock, places, projects, remotes
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

QUEUED_MARK_PREFIX = "q"  # starts the mark of a prompt that is known only from the client's queue
NEWLINE_SYMBOL = " ↵ "  # stands for a line break within one captured line
# These comments say who wrote the notes that follow.
NOTES_BY_CLAUDE_COMMENT = "<!-- notes by Claude, unverified -->"
NOTES_BY_USER_COMMENT = "<!-- notes by the user -->"

_SECTION_TITLE_BY_KIND = {
    "said": "In the user's words",
    "objected": "In the user's words",
    "scripted": "Prompts of unattended runs",
    "edited": "Files edited",
    "committed": "Commits",
    "failed": "Commands that failed",
    "admitted": "Claude's admissions (unverified)",
    "concluded": "Claude's conclusions (unverified)",
}
FIX_SEPARATOR = "; then "  # in a failure's line, before the code span of the command that worked in its place
_CHECKPOINT_KINDS = ("task", "done", "next", "file", "finished")
_MAX_HEADER_CHARACTERS = 4000

# A line that code wrote: "- TEXT <!-- KIND TIME MARK -->". The groups are the text, kind, time, mark and `after`.
_TAGGED_LINE = (
    r"(?m)^- (.*) <!-- (said|objected|scripted|edited|committed|failed|admitted|concluded"
    r"|task|done|next|file|finished)(?: ([^ >]+))?(?: (\w+))? -->[ \t]*$"
    r"(?:\n  - After: (.*) <!-- after -->[ \t]*$)?"
)
# A line of another project reads "- TEXT <!-- in PROJECT <!-- KIND ... -->". The comment is opened twice and closed
# once, so that earlier releases still find the line, and a purge still sees one comment.
_PROJECT_PREFIX = " <!-- in "
# A line of the header: "**Name**: value". The groups are the name and the value.
_HEADER_FIELD = r"(?mi)^(?:- )?\*\*(date|time|session id|project|repository|git branch|agent):?\*\*:?[ \t]*(.*)$"
# The comment that says how far capture got. The groups are the offset in the transcript, the time, whether the session
# is open, " v2" (which entries of the first release lack), and what Claude did last.
_CAPTURE_STATE = r"<!-- captured (\d+) (\S+) (open|ended)( v2)?(?:: (.*?))? -->"
# The opening of any comment that has a meaning in an entry.
_RESERVED_COMMENT_OPENING = (
    r"<!--(?= ?(?:said|objected|scripted|edited|committed|failed|"
    r"admitted|concluded|after|task|done|next|file|finished|captured|notes by)\b)"
)


class Checkpoint(NamedTuple):
    """Where a session's work stands, so that another session can take it up."""

    task: str
    next: str
    done: list[str]
    files: list[str]
    latest_request: str
    set_at: str  # when the `checkpoint` command last ran; empty if all of this comes from captured lines
    finished: bool

    @property
    def is_unfinished(self) -> bool:
        """True if someone set this checkpoint, and has not marked its task as finished."""
        return bool(self.set_at) and not self.finished

    def as_data(self) -> JsonObject:
        """Return the checkpoint's fields for JSON output, without those that were never set."""
        data = self._asdict()
        if not self.next:
            del data["next"]
        if not self.set_at:
            del data["set_at"]
            del data["finished"]
        return data


def _without_fix(failure_text: str) -> str:
    """Return the text of a failure's line up to the command that worked in its place."""
    return failure_text.partition(f"{FIX_SEPARATOR}`")[0]


class Line:
    """One line of an entry that code wrote: a prompt, an edit, a commit, a failure, a reply or a checkpoint's part."""

    def __init__(self, kind: str, text: str, at: str = "", mark: str = "", after: str = "") -> None:
        self.kind = kind
        self.text = text
        self.at = at
        self.mark = mark  # of a prompt: identifies its transcript record, so that a fork's copy is not captured again
        self.after = after  # of a prompt: what Claude had just done
        self.project = ""  # the project's name at the time, if the line is not of the entry's project

        # These are known only during capture, and are not written.
        self.folder = ""  # where it happened
        self.after_folder = ""  # of a prompt: where Claude did what `after` describes
        self.fix_folder = ""  # of a failure: where the command that worked in its place was run
        self.scripted_by = ""  # the entrypoint of an unattended run

    @property
    def signature(self) -> str:
        """A key that is equal for the same command failure in any session. Empty if no cause of failure is known."""
        if self.kind != "failed":
            return ""
        from claude_memory.text import failures

        # The text reads: `COMMAND` failed: CAUSE; then `OTHER COMMAND` worked
        cause = _without_fix(self.text.partition("` failed: ")[2])
        return failures.error_signature(cause)

    def remove_fix(self) -> None:
        """Remove from a failure's text the command that worked in its place."""
        self.text = _without_fix(self.text)

    def to_markdown(self, newline: str = "\n") -> str:
        """Return the line as it is written in an entry: a bullet, with its kind, time and mark in a comment."""
        bullet = f"- {plain.escape_markdown(self.text)}"
        if self.project:
            bullet += _PROJECT_PREFIX + _sanitize_project_name(self.project).replace(">", "&gt;")

        tags = [tag for tag in (self.kind, self.at, self.mark) if tag]
        bullet += f" <!-- {' '.join(tags)} -->"
        if self.after:
            bullet += f"{newline}  - After: {plain.escape_markdown(self.after)} <!-- after -->"
        return bullet


class Entry:
    """One session's diary file, parsed: its header, how far it was captured, its tagged lines and its notes."""

    def __init__(self, name: str, text: str) -> None:
        """Parse the text of the diary file with this name."""
        self.name = name
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

        header = _parse_header_fields(self.text)
        self.session = header.get("session id", "")
        if self.session.lower() in ("unknown", "n/a", "none", "-"):
            self.session = ""
        self.folder = header.get("project", "")
        self.repository = header.get("repository", "")  # its project, where the folder alone does not tell
        self.branch = header.get("git branch", "")
        self.agent = header.get("agent", "")
        self.started = _parse_start_time(header, name)

        self.offset = 0  # how many bytes of the transcript were captured
        self.is_open = False  # whether the session was still running
        self.last_act = ""  # what Claude did last
        self.updated = self.started
        capture_state = re.search(_CAPTURE_STATE, self.text)
        if capture_state:
            offset, captured_at, open_or_ended, _version, last_act = capture_state.groups("")
            self.offset = int(offset)
            self.is_open = open_or_ended == "open"
            self.last_act = plain.unescape_markdown(last_act)
            self.updated = max(self.updated, to_timestamp(captured_at))

        self.lines = [_parse_tagged_line(match) for match in re.finditer(_TAGGED_LINE, self.text)]
        if self.lines:
            self.updated = max(self.updated, to_timestamp(self.lines[-1].at))

    @property
    def project(self) -> str:
        """The key of the project in which the session began, or "" if that is not known."""
        project_name = self.repository
        folder = os.path.expanduser(self.folder)
        if not project_name and os.path.isabs(folder):
            project_name = folder
        return projects.key_for_name(project_name) or ""

    @property
    def visited_projects(self) -> dict[str, str]:
        """The other projects that the entry's lines name: a map from each name as written to that project's key now."""
        names = {line.project for line in self.lines}
        return {name: projects.key_for_name(name) or "" for name in names if name}

    def lines_of_kind(self, *kinds: str) -> list[Line]:
        """Return the entry's lines that are of any of these kinds."""
        return [line for line in self.lines if line.kind in kinds]

    @cached_property
    def prompts(self) -> list[Line]:
        """The prompts of the user and of scripts, the oldest first."""
        return sorted(self.lines_of_kind("said", "objected", "scripted"), key=lambda line: line.at)

    @property
    def is_scripted(self) -> bool:
        """True if the entry has prompts, and all of them came from unattended runs."""
        return {line.kind for line in self.prompts} == {"scripted"}

    @cached_property
    def notes(self) -> str:
        """The text that people and Claude wrote in the entry: everything but the captured lines and capture's state."""
        without_state = re.sub(_CAPTURE_STATE, "", self.text)
        without_tagged_lines = re.sub(_TAGGED_LINE, "", without_state)
        # An "After:" line is left behind when the prompt above it is deleted by hand.
        return "\n".join(line for line in without_tagged_lines.split("\n") if not line.endswith("<!-- after -->"))

    @property
    def content_hash(self) -> str:
        """A hash of the entry's notes, prompts and failures, which changes when there is more to reflect on."""
        note_lines = [line for line in self.notes.split("\n") if line.strip() and line[0] != "#"]
        captured_texts = [line.text for line in self.lines_of_kind("said", "objected", "failed")]
        content = " ".join(note_lines + captured_texts).encode(errors="replace")
        return f"{zlib.crc32(content):08x}"

    def checkpoint(self) -> Checkpoint:
        """Return what the `checkpoint` command set in this entry, with the gaps filled from the captured lines."""
        explicit = _replay_checkpoint_lines(self.lines_of_kind(*_CHECKPOINT_KINDS))
        prompts = self.lines_of_kind("said", "scripted")

        task = explicit.task or ""
        if not task and prompts:
            task = plain.one_line(prompts[0].text, 300)
        latest_request = ""
        if len(prompts) > 1:
            latest_request = plain.one_line(prompts[-1].text, 300)

        done_steps = explicit.done_steps or [f"committed: {line.text}" for line in self.lines_of_kind("committed")]
        edited_files = [line.text for line in self.lines_of_kind("edited")]
        distinct_files = list(dict.fromkeys(edited_files + explicit.files))
        return Checkpoint(
            task=task,
            next=explicit.next_step,
            done=done_steps[-12:],
            files=distinct_files[-20:],
            latest_request=latest_request,
            set_at=explicit.set_at,
            finished=explicit.is_finished,
        )

    def title(self) -> str:
        """Return a one-line title for the entry: the session's task, or else the first line of its notes."""
        return plain.one_line(self._task_for_title() or self._first_line_of_notes(), 100)

    def _task_for_title(self) -> str:
        """Return the task that a checkpoint set, or else the first prompt that is more than a greeting."""
        if not self.lines_of_kind("task"):
            for prompt in self.lines_of_kind("said"):
                if has_several_words(prompt.text):
                    return prompt.text
        return self.checkpoint().task

    def _first_line_of_notes(self) -> str:
        """Return the first line of the entry's notes that is not a heading, a header field or a comment."""
        for line in self.notes.split("\n"):
            prose = line.strip("-* ")
            if prose and not line.startswith(("#", "**", "<!--")):
                return prose
        return ""


class _ExplicitCheckpoint:
    """The parts of a checkpoint that the `checkpoint` command set."""

    def __init__(self) -> None:
        self.task: str | None = None
        self.next_step = ""
        self.done_steps: list[str] = []
        self.files: list[str] = []
        self.set_at = ""
        self.is_finished = False


def _replay_checkpoint_lines(lines: list[Line]) -> _ExplicitCheckpoint:
    """Return the state that an entry's checkpoint lines lead to, applied in order. A new task starts afresh."""
    state = _ExplicitCheckpoint()
    for line in lines:
        value = line.text.partition(": ")[2]  # The text reads "Task: VALUE", "Done: VALUE" and so on.
        if line.kind == "task":
            if state.task is not None and state.task != value:
                state = _ExplicitCheckpoint()
            state.task = value
        elif line.kind == "next":
            state.next_step = value
        elif line.kind == "done":
            state.done_steps.append(value)
            if state.next_step == value:
                state.next_step = ""
        elif line.kind == "file":
            state.files.append(value)

        state.set_at = line.at
        state.is_finished = line.kind == "finished"
    return state


def _parse_header_fields(entry_text: str) -> dict[str, str]:
    """Return the "**Name**: value" fields at the top of an entry, by lower-case name. The first of a name wins."""
    fields = re.findall(_HEADER_FIELD, entry_text[:_MAX_HEADER_CHARACTERS])
    return {name.lower(): value.strip().strip("`") for name, value in reversed(fields)}


def _parse_start_time(header: dict[str, str], file_name: str) -> str:
    """Return when a session began: by its header's date and time, its date alone, or the date in its file's name."""
    date_and_time = f"{header.get('date')} {header.get('time')}"
    return to_timestamp(date_and_time) or to_timestamp(header.get("date", "")) or to_timestamp(file_name[:10])


def _parse_tagged_line(match: re.Match[str]) -> Line:
    """Return the Line for one bullet of an entry, given its match of the _TAGGED_LINE expression."""
    text, kind, at, mark, after = match.groups("")
    text_before_project, has_project, project = text.rpartition(_PROJECT_PREFIX)
    # A comment that is closed with ">" was written by hand, and is part of the text.
    if has_project and ">" not in project:
        text = text_before_project
    else:
        project = ""

    line = Line(kind, plain.unescape_markdown(text), at, mark, plain.unescape_markdown(after))
    line.project = project.replace("&gt;", ">")
    return line


def has_several_words(text: str) -> bool:
    """True if the text has at least three words, or is about that long in a script that has no spaces."""
    if len(text.split()) >= 3:
        return True
    # Such scripts take three bytes to a character, which the count of tokens reflects.
    return not text.isascii() and plain.estimate_tokens(text) >= 5


def to_timestamp(text: str) -> str:
    """Return a date or a time as a timestamp in the store's format, or "" if the text is neither."""
    try:
        return clock.iso_timestamp(clock.parse(text))
    except (ValueError, OverflowError):
        return ""


def format_entry_header(
    started_at: str, session_id: str | None, folder: str | None, branch: str, agent: str = ""
) -> str:
    """Return the Markdown header of a new diary entry, without empty fields. `folder` may also be a project's name."""
    project_folder = folder or ""
    project_key = project_folder
    if os.path.isabs(project_folder):
        checkout = projects.find_checkout(project_folder)
        if checkout:
            project_folder = checkout.main_root
            project_key = checkout.key

    # The repository is written only if the folder does not tell the project.
    repository = ""
    if project_key != project_folder or remotes.is_remote_name(project_folder):
        repository = _sanitize_project_name(project_key)

    header = places.fill_template(
        "diary.md",
        date=started_at[:10],
        time=started_at[11:19],
        session=plain.escape_markdown(session_id or ""),
        project=_sanitize_project_name(project_folder),
        repository=repository,
        branch=plain.escape_markdown(branch),
        agent=plain.escape_markdown(agent),
    )
    return "".join(line for line in header.splitlines(keepends=True) if not line.endswith(": \n"))


def _sanitize_project_name(name: str) -> str:
    """Return a project's name without what could break its line. It is not escaped, since it is read back as it is."""
    return plain.strip_control_characters(name).replace("\n", " ").replace("<!--", "")


def _line_ending_of(text: str) -> str:
    """Return CRLF if the text has any Windows line ending, or else LF."""
    if "\r\n" in text:
        return "\r\n"
    return "\n"


def with_repository(entry_text: str, project_key: str) -> str:
    """Return an entry's text with its Repository field set to the project. An empty key removes the field."""
    field_line = ""
    if project_key:
        field_line = f"**Repository**: {_sanitize_project_name(project_key)}{_line_ending_of(entry_text)}"

    header = entry_text[:_MAX_HEADER_CHARACTERS]
    old_field = re.search(r"(?mi)^\*\*repository\*\*:.*\n?", header)
    if old_field:
        return entry_text[: old_field.start()] + field_line + entry_text[old_field.end() :]

    project_field = re.search(r"(?mi)^(?:- )?\*\*project:?\*\*.*\n", header)
    if project_field:
        return entry_text[: project_field.end()] + field_line + entry_text[project_field.end() :]
    return entry_text


def without_projects(entry: Entry, is_excluded: Callable[[str], bool]) -> Entry:
    """Return the entry without the lines of excluded projects.

    If it has such lines, every description of what Claude had just done goes too, since that may have been done there.
    """
    excluded_names = {name for name, key in entry.visited_projects.items() if is_excluded(name) or is_excluded(key)}
    if not excluded_names:
        return entry

    def drop_excluded_or_after_line(match: re.Match[str]) -> str:
        """Return "" for a bullet of an excluded project, and any other bullet without its "After:" line."""
        if _parse_tagged_line(match).project in excluded_names:
            return ""
        return match[0].partition("\n")[0] + "\n"

    filtered_text = re.sub(_TAGGED_LINE + r"\n?", drop_excluded_or_after_line, entry.text)
    without_last_act = re.sub(_CAPTURE_STATE, r"<!-- captured \1 \2 \3\4 -->", filtered_text)
    return Entry(entry.name, without_last_act)


def escape_diary_comments(notes: str) -> str:
    """Escape the diary's own comments in notes, so that notes can't pass for captured prompts or for capture state."""
    return re.sub(_RESERVED_COMMENT_OPENING, "&lt;!--", notes)


def with_prompts_marked_scripted(entry_text: str, marks: set[str]) -> str:
    """Return an entry's text in which the prompts with these marks are tagged "scripted" instead of "said"."""

    def retag_if_marked(comment: re.Match[str]) -> str:
        """Return a prompt's "said" comment as a "scripted" comment if its mark is in `marks`, or else unchanged."""
        if comment["mark"] in marks:
            return f"<!-- scripted{comment['tail']}"
        return comment[0]

    return re.sub(r"<!-- said(?P<tail> \S+ (?P<mark>\w+) -->)", retag_if_marked, entry_text)


def with_captured_lines(
    entry_text: str, lines: list[Line], offset: int, updated: str, is_open: bool, last_act: str = ""
) -> str:
    """Return an entry's text with each line added to its section, and with the capture state replaced."""
    newline = _line_ending_of(entry_text)
    text = entry_text
    if not text.endswith("\n"):
        text += newline

    state_comment = _format_capture_state(offset, updated, last_act, is_open=is_open)
    # The replacement is a function, so that backslashes in the comment are not read as escapes.
    text, replaced_count = re.subn(_CAPTURE_STATE, lambda _: state_comment, text, count=1)
    if not replaced_count:
        text += newline + state_comment + newline

    for title in dict.fromkeys(_SECTION_TITLE_BY_KIND.values()):
        bullets = [line.to_markdown(newline) + newline for line in lines if _SECTION_TITLE_BY_KIND[line.kind] == title]
        if bullets:
            text = _append_to_section(text, title, "".join(bullets), newline)
    return text


def _format_capture_state(offset: int, updated: str, last_act: str, *, is_open: bool) -> str:
    """Return the comment that records how far a transcript was captured, and what Claude did last."""
    open_or_ended = "open" if is_open else "ended"
    state = f"captured {offset} {updated} {open_or_ended} v2"
    if last_act:
        state += f": {plain.escape_markdown(last_act)}"
    return f"<!-- {state} -->"


def _append_to_section(text: str, title: str, bullets: str, newline: str) -> str:
    """Return the Markdown with the bullets added to the list under a heading. A missing section is added at the end."""
    heading_and_list = re.search(rf"(?m)^## {re.escape(title)}\r?\n(?:\r?\n)?(?:(?:  )?- .*\n)*", text)
    if heading_and_list:
        return text[: heading_and_list.end()] + bullets + text[heading_and_list.end() :]
    return f"{text}{newline}## {title}{newline}{newline}{bullets}"
