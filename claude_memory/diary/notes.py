"""What people and Claude write in the diary, notes and checkpoints, and catching up on capture."""

import os
from typing import NamedTuple

from claude_memory.core import clock, limits
from claude_memory.core.errors import BadInput
from claude_memory.diary import capture
from claude_memory.diary import entry as entries
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Checkpoint, Entry, Line
from claude_memory.store import inbox
from claude_memory.store.change import Change
from claude_memory.store.index.entries import Entries
from claude_memory.store.store import Store
from claude_memory.text import plain, redact


class Added(NamedTuple):
    outcome: str
    entry: str
    path: str
    files: list[str]


class Checkpointed(NamedTuple):
    checkpoint: Checkpoint | None
    entry: str | None
    files: list[str]


def catch_up(store: Store, session: str | None) -> None:
    """Captures what has been said so far, if the session's transcript is at hand and capture is on."""
    if session and store.is_on("capture") and (path := store.client.transcripts.of_session(session)):
        known = Diary(store).of_session(session)
        is_open, is_own = known[0].is_open if known else True, session == store.client.session()
        capture.session(store, path, session, is_open, is_own=is_own)


def catch_up_open(store: Store, current: str | None) -> None:
    """Captures the sessions that have not ended, since one that was killed has words still to be captured."""
    catch_up_put_off(store)
    unended = Diary(store).select(Entries(all_projects=True, only_open=True), limit=20)
    for session in dict.fromkeys([current, *(one.session for one in unended)]):
        catch_up(store, session)


def catch_up_put_off(store: Store) -> None:
    """Does the captures that were put off. The next hook still comes back to these, to learn from them."""
    for event in inbox.put_off_so_far(store) if store.is_on("capture") and not store.is_read_only else ():
        capture.session(store, event.transcript, event.session, is_open=event.kind != "session_end")


def add(store: Store, text: str, session: str | None, by_claude: bool) -> Added:
    """Adds to the session's entry, or starts an entry."""
    if len(text.encode(errors="replace")) > limits.DIARY_BYTES:
        raise BadInput(f"A diary entry is limited to {limits.DIARY_BYTES // limits.MB} MB. Shorten it.")
    given = Entry("", clean(text))
    if not given.text:
        raise BadInput(
            "The entry is empty, or all of it is private. Nothing was saved; give Markdown on stdin or as a file."
        )
    store.refuse_if_excluded(store.folder)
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
    outcome = "unchanged" if not is_new else "extended" if known else "added"
    return Added(outcome, f"diary/{name}", store.path("diary", name), change.written)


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
    known = diary.whole_listing(session) if session else []
    change.store.refuse_if_excluded(known[0].project if known else given.folder or change.store.folder)
    if known:
        return known[0].name, diary.read_whole(known[0].name).text
    here, at = change.store.checkout, given.started or clock.stamp()
    name = diary.new_name(at[:10])
    folder, branch = (
        given.folder or (here.main if here else change.store.project_key),
        given.branch or (here.branch if here else ""),
    )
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
) -> Checkpointed:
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
    if lines:
        store.refuse_if_excluded(store.folder)
    catch_up(store, session)
    diary = Diary(store)
    with Change(store, "checkpoint") as change:
        diary.refresh()
        unfinished = Entries(project=store.project_key or "", only_unfinished=True)
        named = diary.find(session) if session else None
        known = [named] if named else [] if session else diary.select(unfinished)
        if not session and task and known and diary.summary(known[0]).checkpoint.task != task:
            known = []
        name = known[0].name if known else ""
        if lines:
            name = name or _entry_of(change, diary, session, Entry("", ""))[0]
            text = diary.read_whole(name).text if known else ""
            last_section = text.rstrip().rpartition("\n## ")[2]
            ends_in_one = last_section.startswith("Checkpoint\n\n- ") and text.endswith("Z -->\n")
            append(
                change,
                name,
                ("" if ends_in_one else "\n## Checkpoint\n\n") + "".join(line.render() + "\n" for line in lines),
            )
    return (
        Checkpointed(diary.read(name).checkpoint(), f"diary/{name}", change.written)
        if name
        else Checkpointed(None, None, [])
    )


def _step(text: str) -> str:
    if len(text) > limits.PATTERN_CHARACTERS:
        raise BadInput(f"Each part of a checkpoint is limited to {limits.PATTERN_CHARACTERS:,} characters. Shorten it.")
    return redact.text(text)
