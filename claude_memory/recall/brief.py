"""What a session should know at its start: all that is in force here and not yet said, within a budget."""

from __future__ import annotations

from claude_memory.core import bundled_files, clock
from claude_memory.core.memory import Memory, shows_its_use
from claude_memory.index.catalog import Catalog
from claude_memory.index.diary import Diary
from claude_memory.recall import already_said, delivery, situation
from claude_memory.store.store import Store
from claude_memory.text import plain

# Past 10,000 characters the client swaps the text for a preview.
_MAX_BYTES = 9_900
_BYTES_PER_TOKEN = 4
_CLOSING_BYTES = 150  # the frame, and the line that names what was left out
_CHECKPOINT_SHARE, _SITUATION_SHARE = 0.2, 0.06
_LATELY_DAYS = 14
_AT_A_TIME = 32
_MISFITS = 3  # so many notes that are too long for what is left, and the brief counts as full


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

    def put_section(self, section: situation.Section, keep_free: int = 0) -> None:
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
    said = already_said.read(store) if reads_claude_md else already_said.AlreadySaid([])
    sections = []
    if not subagent:
        diary = Diary(store)
        if asks_to_save and store.records_here:
            brief.put("", bundled_files.text("templates", "saving.md").strip())
        if resumed:
            brief.put_section(situation.checkpoint(diary, session), brief.room - int(whole * _CHECKPOINT_SHARE))
        sections = [situation.todos(catalog), situation.findings(catalog)]
        sections += [] if resumed else [situation.sessions(catalog, diary, session)]
    wanted = sum(_size([section.title, *section.lines]) for section in sections if section.lines)
    _put_notes(brief, catalog, said, claims=False, keep_free=min(wanted, int(whole * _SITUATION_SHARE)))
    for section in sections:
        brief.put_section(section)
    _put_notes(brief, catalog, said, claims=True)
    return brief


def _size(lines: list[str]) -> int:
    return sum(len(line.encode(errors="replace")) + 1 for line in lines)


def _put_notes(
    brief: Brief, catalog: Catalog, said: already_said.AlreadySaid, claims: bool, keep_free: int = 0
) -> None:
    handled = misfits = 0
    lately = clock.now().timestamp() - _LATELY_DAYS * clock.DAY
    for memories in catalog.to_brief(claims, lately, _AT_A_TIME):
        current = [memory for memory in memories if memory.is_users_own != claims]
        due = delivery.consistent(
            catalog, [memory for memory in current if delivery.applies_here(catalog.store, memory)]
        )
        handled += len(current) - len(due)
        stale = delivery.stale(catalog, due)
        for memory in due:
            if memory not in said and "written_in" not in memory.fields:
                if not brief.put(_title(memory), _line(memory, stale.get(memory.id)), keep_free):
                    misfits += 1
                    continue
                brief.ids.append(memory.id)
            handled += 1
            if not claims and not shows_its_use(memory.fields):
                brief.used.append(memory.id)
        if misfits >= _MISFITS:
            break
    if misfits:
        brief.leave_out("claim" if claims else "note", max(catalog.count_to_brief(claims) - handled, misfits))


def _title(memory: Memory) -> str:
    if not memory.is_users_own:
        return "Claude's own guesses, to check before use:"
    return "This repository's rules:" if memory.is_teams_word else "The user has told you, and it still holds:"


def _line(memory: Memory, stale: str | None) -> str:
    text = memory.text
    if paths := memory.fields.get("paths"):
        text += f" (in {', '.join(paths[:5])})"
    if not memory.is_users_own:
        text += " [unverified]"
    elif memory.guards:
        text += " [guarded]"
    return delivery.item(f"{text} [may be stale: {stale}]" if stale else text)
