"""What people and Claude write in the diary: notes and checkpoints."""

import os
from typing import Any

from claude_memory import clock, limits
from claude_memory.claude_code import corpus
from claude_memory.diary import capture
from claude_memory.errors import BadInput
from claude_memory.store import entry as entries
from claude_memory.store.change import Change
from claude_memory.store.diary import Diary
from claude_memory.store.entry import Entry, Line
from claude_memory.store.home import Store
from claude_memory.text import plain, redact


def catch_up(store: Store, session: str | None) -> None:
    """Captures what has been said so far, if the session's transcript is at hand and capture is on."""
    if session and store.is_on("capture") and (path := corpus.of_session(session)):
        known = Diary(store).of_session(session)
        capture.session(store, path, session, known[0].get("open", True) if known else True)


def catch_up_open(store: Store, current: str | None) -> None:
    """A session that was killed, or whose last hook found the lock held, has words still to be captured."""
    unended = Diary(store).listed("json_extract(summary, '$.open')", order="updated DESC LIMIT 20")
    for session in dict.fromkeys([current, *(one["session"] for one in unended)]):
        catch_up(store, session)


def add(store: Store, text: str, session: str | None, by_claude: bool) -> dict[str, Any]:
    """Adds to the session's entry, or starts an entry."""
    if len(text.encode(errors="replace")) > limits.DIARY_BYTES:
        raise BadInput(f"A diary entry is limited to {limits.DIARY_BYTES // limits.MB} MB. Shorten it.")
    given = Entry("", clean(text))
    if not given.text:
        raise BadInput(
            "The entry is empty, or all of it is private. Nothing was saved; give Markdown on stdin or as a file."
        )
    session = given.session or session
    catch_up(store, session)
    diary = Diary(store)
    with Change(store, "diary add") as change:
        diary.refresh()
        name, known = _entry_of(change, diary, session, given)
        is_new = given.text not in known
        if is_new:
            append(
                change,
                name,
                f"\n{entries.BY_CLAUDE if by_claude or store.actor.is_agent else entries.BY_USER}\n\n{given.text}\n",
            )
    return {
        "outcome": "unchanged" if not is_new else "extended" if known else "added",
        "entry": f"diary/{name}",
        "path": store.path("diary", name),
        "files": change.written,
    }


def clean(text: str) -> str:
    return entries.defused(plain.printable(redact.text(text))).strip()


def append(change: Change, name: str, text: str) -> None:
    path = os.path.join("diary", name)
    data = change.read(change.store.path(path)) or b""
    if len(data) + len(text) > limits.DIARY_BYTES + 4096:
        raise BadInput(
            f"{path} would pass the limit of {limits.DIARY_BYTES // limits.MB} MB. Nothing was saved; "
            "shorten the notes."
        )
    change.append(path, text.replace("\n", "\r\n") if b"\r\n" in data else text)


def _entry_of(change: Change, diary: Diary, session: str | None, given: Entry) -> tuple[str, str]:
    """The entry's name and text. A new one gets its heading."""
    if known := diary.of_session(session):
        return known[0]["name"], diary.read(known[0]["name"]).text
    here, at = change.store.project, given.started or clock.stamp()
    name = diary.new_name(at[:10])
    folder, branch = given.folder or (here.key if here else None), given.branch or (here.branch if here else "")
    append(change, name, entries.heading(at, session, folder, branch))
    return name, ""


def checkpoint(
    store: Store,
    session: str | None,
    task: str | None,
    done: list[str],
    next_step: str | None,
    paths: list[str],
    finished: bool,
) -> dict[str, Any]:
    """Sets what is given, and returns the state. With no session, it works on the project's latest checkpoint."""
    values = [
        ("task", task),
        *(("done", step) for step in done),
        ("next", next_step),
        *(("file", path) for path in paths),
    ]
    lines = [Line(kind, f"{kind.title()}: {_step(value)}", clock.stamp()) for kind, value in values if value]
    if finished:
        lines.append(Line("finished", "Finished", clock.stamp()))
    catch_up(store, session)
    diary = Diary(store)
    with Change(store, "checkpoint") as change:
        diary.refresh()
        unfinished = "project = ? AND json_extract(summary, '$.checkpoint.finished') = 0"
        named = diary.find(session) if session else None
        known = [named] if named else [] if session else diary.listed(unfinished, store.project_key or "")
        if not session and task and known and known[0]["checkpoint"]["task"] != task:
            known = []
        name = known[0]["name"] if known else ""
        if lines:
            name = name or _entry_of(change, diary, session, Entry("", ""))[0]
            text = diary.read(name).text if known else ""
            last_section = text.rstrip().rpartition("\n## ")[2]
            ends_in_one = last_section.startswith("Checkpoint\n\n- ") and text.endswith("Z -->\n")
            append(
                change,
                name,
                ("" if ends_in_one else "\n## Checkpoint\n\n") + "".join(line.render() + "\n" for line in lines),
            )
    return {
        "checkpoint": diary.read(name).checkpoint() if name else None,
        "entry": f"diary/{name}" if name else None,
        "files": change.written,
    }


def _step(text: str) -> str:
    if len(text) > limits.PATTERN_CHARACTERS:
        raise BadInput(f"Each part of a checkpoint is limited to {limits.PATTERN_CHARACTERS:,} characters. Shorten it.")
    return redact.text(text)
