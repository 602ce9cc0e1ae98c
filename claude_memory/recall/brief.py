"""What a session should know at its start: all that is in force here and not yet said, within a budget."""

from __future__ import annotations

from claude_memory.core import bundled_files, clock
from claude_memory.core.memory import Memory, excepted_by, shows_its_use
from claude_memory.core.reach import Reach
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import says_much
from claude_memory.light_typing import NamedTuple
from claude_memory.recall import delivery, ranking
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import Entries, EntrySummary, Listing
from claude_memory.store.store import Store
from claude_memory.text import orders, plain

# Past 10,000 characters the client swaps the text for a preview.
_MAX_BYTES = 9_900
_BYTES_PER_TOKEN = 4
_CLOSING_BYTES = 150  # the frame, and the line that names what was left out
_CHECKPOINT_SHARE, _SITUATION_SHARE = 0.2, 0.06
_MAX_OVERDUE = 3
_AT_A_TIME = 32
_MISFITS = 3  # so many notes that are too long for what is left, and the brief counts as full
_ACTIVE_MINUTES = 30
_MAX_TODOS = 50
_SEVERITIES = ("critical", "high", "medium", "low")


class Brief:
    def __init__(self, tokens: int) -> None:
        self._sections: dict[str, list[str]] = {}  # by title
        self.ids: list[str] = []
        self.used: list[str] = []  # loaded by the session, here or from a file, with no other way to show their use
        self.left_out: dict[str, int] = {}
        self.room = min(tokens * _BYTES_PER_TOKEN, _MAX_BYTES) - _CLOSING_BYTES

    def put(self, title: str, line: str, keep_free: int = 0) -> bool:
        """Adds the line under its title, if it fits whole."""
        added = [line] if title in self._sections or not title else [title, line]
        size = _size(added)
        if size > self.room - keep_free:
            return False
        self._sections.setdefault(title, []).extend(added)
        self.room -= size
        return True

    def put_section(self, section: Section, keep_free: int = 0) -> None:
        fitted = sum(self.put(section.title, line, keep_free) for line in section.lines)
        self.leave_out(section.noun, len(section.lines) - fitted + section.unlisted)

    def leave_out(self, noun: str, number: int) -> None:
        if number > 0:
            self.left_out[noun] = self.left_out.get(noun, 0) + number

    @property
    def text(self) -> str:
        omitted = ", ".join(plain.count(number, noun) for noun, number in self.left_out.items())
        closing = [f"Left out for size: {omitted}. Search with `claude-memory query TEXT`."] if omitted else []
        lines = [line for section in self._sections.values() for line in section] + closing
        return delivery.framed(lines) if lines else ""


def compose(
    store: Store,
    session: str | None = None,
    *,
    resumed: bool = False,
    subagent: bool = False,
    reads_claude_md: bool = True,
    asks_to_save: bool = True,
) -> Brief:
    catalog, brief = Catalog(store), Brief(store.settings["brief_tokens"])
    whole = brief.room
    said = delivery.already_said(store) if reads_claude_md else delivery.AlreadySaid([])
    if not subagent and asks_to_save and store.records_here:
        brief.put("", f"{bundled_files.text('templates', 'saving.md')}{store.client.saving_hint}".strip())
    ranked = ranking.of(catalog)
    brief.put_section(_set_aside(catalog.special(), said))
    sections = []
    if not subagent:
        diary = Diary(store)
        if resumed:
            brief.put_section(_checkpoint(diary, session), brief.room - int(whole * _CHECKPOINT_SHARE))
        sections = [_todos(catalog), _findings(catalog)]
        sections += [] if resumed else [_sessions(catalog, diary, session)]
    wanted = sum(_size([section.title, *section.lines]) for section in sections if section.lines)
    keep_free = min(wanted, int(whole * _SITUATION_SHARE))
    brief.leave_out("note", _put_notes(brief, catalog, said, ranked.own, keep_free))
    for section in sections:
        brief.put_section(section)
    brief.leave_out("claim", _put_notes(brief, catalog, said, ranked.claims))
    return brief


def _size(lines: list[str]) -> int:
    return sum(len(line.encode(errors="replace")) + 1 for line in lines)


def _put_notes(brief: Brief, catalog: Catalog, said: delivery.AlreadySaid, ids: list[str], keep_free: int = 0) -> int:
    """Adds them in order until the brief is full. Returns how many are left out."""
    misfits, read = 0, {memory.id: memory for memory in catalog.special()}
    for start in range(0, len(ids), _AT_A_TIME):
        batch = ids[start : start + _AT_A_TIME]
        read.update((memory.id, memory) for memory in catalog.listed(key for key in batch if key not in read))
        due = [read[key] for key in batch if key in read and read[key].is_told]
        stale = delivery.stale(catalog, due)
        for memory in due:
            if memory not in said:
                if not brief.put(_title(memory), _line(memory, stale.get(memory.id)), keep_free):
                    misfits += 1
                    continue
                brief.ids.append(memory.id)
            if memory.is_in_force and not shows_its_use(memory.fields):
                brief.used.append(memory.id)
        if misfits >= _MISFITS:
            return misfits + len(ids[start + _AT_A_TIME :])
    return misfits


def _title(memory: Memory) -> str:
    if not memory.is_users_own:
        return "Claude's own guesses, to check before use:"
    return "This repository's rules:" if memory.is_teams_word else "The user has told you, and it still holds:"


def _line(memory: Memory, stale: str | None) -> str:
    text = memory.with_limits
    if not memory.is_users_own:
        text += " [unverified]"
    elif memory.guards:
        text += " [guarded]"
    return delivery.item(f"{text} [may be stale: {stale}]" if stale else text)


class Section(NamedTuple):
    title: str
    noun: str
    lines: list[str]
    unlisted: int = 0


def _set_aside(memories: list[Memory], said: delivery.AlreadySaid) -> Section:
    """What an instruction file says, though it does not hold here, or not everywhere."""
    lines = []
    in_force = {memory.text for memory in memories if memory.is_in_force}
    for memory in reversed(memories):
        if memory.is_set_aside and memory.text in in_force:
            continue  # A copy of a team's rule is off in that repository, where the team's says the same.
        if not (memory.holes or memory.is_set_aside):
            continue
        if not (memory.in_block or memory in said or "written_in" in memory.fields):
            continue
        if memory.off == "excepted":
            lines.append(f"{memory.text} (here {memory.why_off})")
        elif memory.is_set_aside:
            lines.append(memory.with_limits)
        elif memory.holes:
            lines.append(f"{memory.text} (it holds, but {Reach([], holes=memory.holes).in_words()})")
    lines += _resumed_by_mutes(memories)
    title = "These rules do not apply here as your instruction files state them:"
    return Section(title, "rule that does not apply", list(map(delivery.item, lines)))


def _resumed_by_mutes(memories: list[Memory]) -> list[str]:
    """A block's line leaves out the folder of an exception, which this user may have muted."""
    in_block = {memory.id: memory for memory in memories if memory.in_block}
    lines = []
    for exception in in_block.values():
        if not exception.has_a_mute or "until" in exception.fields:
            continue
        for name in excepted_by(exception.fields):
            if name in in_block and in_block[name].is_in_force:
                lines.append(f'{in_block[name].text} (it holds, also where "{exception.text}" is muted)')
    return lines


def _todos(catalog: Catalog) -> Section:
    todos = catalog.open_todos()
    lines = [_todo_line(todo) for todo in sorted(todos[:_MAX_TODOS], key=_urgency)]
    return Section("Open todos:", "todo", lines, len(todos) - len(lines))


def _urgency(todo: Memory) -> tuple[str, int]:
    return todo.fields.get("due", "9"), _SEVERITIES.index(todo.fields.get("severity", "medium"))


def _todo_line(todo: Memory) -> str:
    due = todo.fields.get("due")
    facts = todo.short, todo.fields.get("severity"), todo.fields.get("owner"), due and f"due {due[:10]}"
    return delivery.item(f"{todo.text} [{', '.join(filter(None, facts))}]")


def _findings(catalog: Catalog) -> Section:
    """The kinds of drift that cost next to nothing to find."""
    overdue = catalog.overdue()[:_MAX_OVERDUE]
    found = [(memory, f"review was due {memory.fields.get('review_by', '')[:10]}") for memory in overdue]
    if (here := catalog.store.checkout) and here.opted_in:
        shown = [rule for rule in catalog.naming_files(here.rules_file) if rule.in_block]
        reasons = delivery.stale(catalog, shown)
        found += [(memory, f"may be stale: {reasons[memory.id]}") for memory in shown if memory.id in reasons]
    lines = [f"{plain.line(memory.text, 100)} [{memory.short}; {what}]" for memory, what in found]
    title = "Memory that needs the user's attention (`claude-memory drift`):"
    return Section(title, "finding", list(map(delivery.item, lines)))


def _checkpoint(diary: Diary, session: str | None) -> Section:
    known = (
        diary.of_session(session) if session else diary.select(Entries(project=diary.store.project_key or ""), limit=1)
    )
    lines = []
    if known and not (state := diary.summary(known[0]).checkpoint).finished:
        parts = {
            "Task": state.task,
            "Next": state.next,
            "Done": "; ".join(state.done),
            "Files": ", ".join(state.files),
            "Latest request": state.latest_request,
        }
        lines = [delivery.item(f"{name}: {plain.line(text, 400)}") for name, text in parts.items() if text]
    return Section("Where this session stood:", "checkpoint line", lines)


def _sessions(catalog: Catalog, diary: Diary, session: str | None) -> Section:
    here = diary.store.project_key
    # Outside a project, the last session says nothing about this one.
    recent = (
        [one for one in diary.select(Entries(project=here, only_attended=True), limit=7) if one.session != session]
        if here
        else []
    )
    active = [one for one in recent if one.is_open and clock.days_since(one.updated) * 1440 < _ACTIVE_MINUTES]
    lines = []
    if last := next((one for one in recent if one not in active and not one.problem), None):
        summary = diary.summary(last)
        step = (
            f" Next: {summary.checkpoint.next}" if summary.checkpoint.is_unfinished and summary.checkpoint.next else ""
        )
        if about := f"{_task(catalog, last, summary)}{step}".strip():
            lines.append(f"Last session ({last.updated[:10]}, {last.source}): {about}")
    for one in active:
        task = _task(catalog, one, diary.summary(one))
        lines.append(f"Also active in this project now ({one.session[:8]}){': ' if task else ''}{task}")
    return Section("Sessions:", "session note", list(map(delivery.item, lines)))


def _task(catalog: Catalog, listed: Listing, summary: EntrySummary) -> str:
    """What a session was about, if that helps to resume it."""
    if summary.checkpoint.set_at:
        return summary.title
    # An instruction reaches Claude as a pattern or not at all: it may have been taken back since.
    taught = catalog.citing([listed.source])
    quotes = [seen["quote"][:40] for one in taught for seen in one.fields.get("sightings", ()) if "quote" in seen]
    instructs = orders.may_hold_one(summary.title) or any(quote in summary.title for quote in quotes)
    instructs = instructs or any("doubt" in one.fields for one in taught)
    return summary.title if says_much(summary.title) and not instructs else ""
