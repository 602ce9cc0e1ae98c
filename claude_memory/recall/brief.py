"""Composes the brief that a session gets as it starts: what is in force here and not yet loaded, within a budget."""

from __future__ import annotations

from claude_memory.core import clock, places
from claude_memory.core.memory import Memory, has_measurable_use, wider_rule_ids_of
from claude_memory.core.reach import Reach
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import has_several_words
from claude_memory.light_typing import NamedTuple
from claude_memory.recall import delivery, ranking
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import EntryFilter, EntrySummary, IndexedEntry
from claude_memory.store.store import Store
from claude_memory.text import orders, plain

# Past 10,000 characters the client replaces the text with a preview.
_MAX_BYTES = 9_900
_BYTES_PER_TOKEN = 4
_CLOSING_BYTES = 150  # for the enclosing tag, and the line that says what was left out
# Fractions of the budget: the most for a checkpoint, and what patterns leave for todos, findings and sessions.
_CHECKPOINT_SHARE = 0.2
_SITUATION_SHARE = 0.06
_BATCH_SIZE = 32  # patterns loaded at a time
_MAX_PATTERNS_NOT_FITTING = 3  # When this many patterns have not fitted, the brief counts as full.
_MAX_OVERDUE = 3
_MAX_TODOS = 50
_MAX_RECENT_SESSIONS = 7
_ACTIVE_MINUTES = 30
_MINUTES_PER_DAY = 1440
_SEVERITIES = ("critical", "high", "medium", "low")


class Section(NamedTuple):
    """A titled list of lines for the brief."""

    title: str
    noun: str  # what a line is called when the brief counts those that were left out
    lines: list[str]
    unlisted: int = 0  # how many more items there are than lines


class Brief:
    """The text of a brief, built line by line until its budget is used up."""

    def __init__(self, tokens: int) -> None:
        self._lines_by_title: dict[str, list[str]] = {}
        self.ids: list[str] = []  # of the patterns in the text
        # The ids of the patterns that count as used because the session loaded them, here or from an instruction file.
        self.used_ids: list[str] = []
        self.left_out: dict[str, int] = {}  # how many items did not fit, by their noun
        self.bytes_left = min(tokens * _BYTES_PER_TOKEN, _MAX_BYTES) - _CLOSING_BYTES

    def add_line_if_it_fits(self, title: str, line: str, reserved_bytes: int = 0) -> bool:
        """Add a line under a title, and return True, if it fits whole and leaves `reserved_bytes` free."""
        new_lines = [line]
        if title and title not in self._lines_by_title:
            new_lines = [title, line]

        size = _size_in_bytes(new_lines)
        if size > self.bytes_left - reserved_bytes:
            return False
        self._lines_by_title.setdefault(title, []).extend(new_lines)
        self.bytes_left -= size
        return True

    def add_section(self, section: Section, reserved_bytes: int = 0) -> None:
        """Add each line of a section that fits the budget, and count the others as left out."""
        left_out_count = section.unlisted
        for line in section.lines:
            if not self.add_line_if_it_fits(section.title, line, reserved_bytes):
                left_out_count += 1
        self.count_left_out(section.noun, left_out_count)

    def count_left_out(self, noun: str, number: int) -> None:
        """Add to the number of items of one kind, such as "todo", that did not fit in the brief."""
        if number > 0:
            self.left_out[noun] = self.left_out.get(noun, 0) + number

    @property
    def text(self) -> str:
        """The brief as it is sent to the model, ending with what was left out. It is "" if there is nothing to say."""
        lines = []
        for section_lines in self._lines_by_title.values():
            lines += section_lines
        if self.left_out:
            omitted = ", ".join(plain.format_count(number, noun) for noun, number in self.left_out.items())
            lines.append(f"Left out for size: {omitted}. Search with `claude-memory query TEXT`.")

        if not lines:
            return ""
        return delivery.wrap_in_memory_tag(lines)


def compose_brief(
    store: Store,
    session: str | None = None,
    *,
    resumed: bool = False,
    subagent: bool = False,
    reads_claude_md: bool = True,
    asks_to_save: bool = True,
) -> Brief:
    """Build the brief for a session or a subagent, adding the most important parts first until the budget is used.

    With `reads_claude_md`, patterns that the agent's own instruction files already state are not repeated.
    With `asks_to_save`, the brief opens with instructions on how to save a lesson.
    """
    catalog = Catalog(store)
    brief = Brief(store.settings["brief_tokens"])
    budget = brief.bytes_left
    if reads_claude_md:
        already_loaded = delivery.read_already_loaded(store)
    else:
        already_loaded = delivery.AlreadyLoaded([])

    if not subagent and asks_to_save and store.is_capture_enabled:
        how_to_save = places.read_bundled_text("templates", "saving.md") + store.client.saving_hint
        brief.add_line_if_it_fits("", how_to_save.strip())
    ranked_ids = ranking.rank_for_brief(catalog)
    brief.add_section(_overridden_rules_section(catalog.memories_needing_full_load(), already_loaded))

    situation_sections = []
    if not subagent:
        diary = Diary(store)
        if resumed:
            checkpoint_bytes = int(budget * _CHECKPOINT_SHARE)
            brief.add_section(_checkpoint_section(diary, session), reserved_bytes=brief.bytes_left - checkpoint_bytes)
        situation_sections = [_todos_section(catalog), _findings_section(catalog)]
        if not resumed:
            situation_sections.append(_other_sessions_section(catalog, diary, session))

    # Patterns in force come first, but leave a little room for those sections. Claims get whatever remains.
    situation_bytes = 0
    for section in situation_sections:
        if section.lines:
            situation_bytes += _size_in_bytes([section.title, *section.lines])
    reserved_bytes = min(situation_bytes, int(budget * _SITUATION_SHARE))
    notes_left_out = _add_patterns_until_full(brief, catalog, already_loaded, ranked_ids.in_force, reserved_bytes)
    brief.count_left_out("note", notes_left_out)

    for section in situation_sections:
        brief.add_section(section)

    claims_left_out = _add_patterns_until_full(brief, catalog, already_loaded, ranked_ids.claims)
    brief.count_left_out("claim", claims_left_out)
    return brief


def _size_in_bytes(lines: list[str]) -> int:
    """Return the size of these lines in UTF-8, with a line break after each."""
    return sum(len(line.encode(errors="replace")) + 1 for line in lines)


def _add_patterns_until_full(
    brief: Brief, catalog: Catalog, already_loaded: delivery.AlreadyLoaded, ids: list[str], reserved_bytes: int = 0
) -> int:
    """Add the patterns with these ids to the brief, in order, until it is full. Return how many were left out."""
    memories_by_id = {memory.id: memory for memory in catalog.memories_needing_full_load()}
    did_not_fit_count = 0
    for start in range(0, len(ids), _BATCH_SIZE):
        batch_ids = ids[start : start + _BATCH_SIZE]
        unloaded_ids = [pattern_id for pattern_id in batch_ids if pattern_id not in memories_by_id]
        for memory in catalog.get_listed(unloaded_ids):
            memories_by_id[memory.id] = memory

        batch = [memories_by_id[pattern_id] for pattern_id in batch_ids if pattern_id in memories_by_id]
        deliverable = [memory for memory in batch if memory.is_delivered]
        stale_reasons = delivery.find_stale_reasons(catalog, deliverable)
        for memory in deliverable:
            if memory not in already_loaded:
                line = _format_pattern_line(memory, stale_reasons.get(memory.id))
                if not brief.add_line_if_it_fits(_section_title_for(memory), line, reserved_bytes):
                    did_not_fit_count += 1
                    continue
                brief.ids.append(memory.id)
            if memory.is_in_force and not has_measurable_use(memory.fields):
                brief.used_ids.append(memory.id)

        if did_not_fit_count >= _MAX_PATTERNS_NOT_FITTING:
            return did_not_fit_count + len(ids[start + _BATCH_SIZE :])
    return did_not_fit_count


def _section_title_for(memory: Memory) -> str:
    """Return the brief's title for a pattern, which says whether it comes from Claude, the team or the user."""
    if not memory.is_users_own:
        return "Claude's own guesses, to check before use:"
    if memory.is_worded_by_team:
        return "This repository's rules:"
    return "The user has told you, and it still holds:"


def _format_pattern_line(memory: Memory, stale_reason: str | None) -> str:
    """Format a pattern as a bullet for the brief, with a tag if it is unverified, guarded or possibly stale."""
    text = memory.text_with_limits
    if not memory.is_users_own:
        text += " [unverified]"
    elif memory.active_guards:
        text += " [guarded]"
    if stale_reason:
        text += f" [may be stale: {stale_reason}]"
    return delivery.format_bullet(text)


def _overridden_rules_section(memories: list[Memory], already_loaded: delivery.AlreadyLoaded) -> Section:
    """Return the section on rules that an instruction file states, but that are turned off here, wholly or in part."""
    lines = []
    texts_in_force = {memory.text for memory in memories if memory.is_in_force}
    for memory in reversed(memories):
        if memory.is_expired_or_overridden and memory.text in texts_in_force:
            continue  # The user's copy of a team's rule is off in that repository, but the team's rule says the same.
        if not memory.holes and not memory.is_expired_or_overridden:
            continue
        is_in_instruction_file = memory.is_in_block or memory in already_loaded or "written_in" in memory.fields
        if not is_in_instruction_file:
            continue

        if memory.off_reason == "excepted":
            lines.append(f"{memory.text} (here {memory.off_reason_text})")
        elif memory.is_expired_or_overridden:
            lines.append(memory.text_with_limits)
        else:
            lines.append(f"{memory.text} (it holds, but {Reach([], holes=memory.holes).describe()})")
    lines += _describe_muted_exceptions(memories)

    title = "These rules do not apply here as your instruction files state them:"
    return Section(title, "rule that does not apply", [delivery.format_bullet(line) for line in lines])


def _describe_muted_exceptions(memories: list[Memory]) -> list[str]:
    """Return a line for each rule that holds in more places than the block says, because its exception is muted.

    The block leaves an exception's folder out of the wider rule, and does not show this user's mutes.
    """
    block_rules = {memory.id: memory for memory in memories if memory.is_in_block}
    lines = []
    for exception in block_rules.values():
        if not exception.has_mute or "until" in exception.fields:
            continue
        for rule_id in wider_rule_ids_of(exception.fields):
            if rule_id in block_rules and block_rules[rule_id].is_in_force:
                lines.append(f'{block_rules[rule_id].text} (it holds, also where "{exception.text}" is muted)')
    return lines


def _todos_section(catalog: Catalog) -> Section:
    """Return the brief's section of open todos, the most urgent first."""
    todos = catalog.open_todos()
    lines = [_format_todo_line(todo) for todo in sorted(todos[:_MAX_TODOS], key=_due_date_then_severity)]
    return Section("Open todos:", "todo", lines, unlisted=len(todos) - len(lines))


def _due_date_then_severity(todo: Memory) -> tuple[str, int]:
    """Return a sort key that puts the todo that is due first, and then the most severe, in front."""
    due_date = todo.fields.get("due", "9")  # "9" sorts after any real date.
    return due_date, _SEVERITIES.index(todo.fields.get("severity", "medium"))


def _format_todo_line(todo: Memory) -> str:
    """Format a todo as a bullet, followed by its short id and any severity, owner and due date."""
    details = [todo.short_id]
    if todo.fields.get("severity"):
        details.append(todo.fields["severity"])
    if todo.fields.get("owner"):
        details.append(todo.fields["owner"])
    if todo.fields.get("due"):
        details.append(f"due {todo.fields['due'][:10]}")
    return delivery.format_bullet(f"{todo.text} [{', '.join(details)}]")


def _findings_section(catalog: Catalog) -> Section:
    """Return the brief's section on overdue reviews and stale rules, the two kinds of drift that are cheap to find."""
    lines = []
    for memory in catalog.overdue_for_review()[:_MAX_OVERDUE]:
        lines.append(_format_finding_line(memory, f"review was due {memory.fields.get('review_by', '')[:10]}"))

    checkout = catalog.store.checkout
    if checkout and checkout.has_team_rules_file:
        block_rules = [rule for rule in catalog.find_mentioning_files(checkout.rules_file) if rule.is_in_block]
        stale_reasons = delivery.find_stale_reasons(catalog, block_rules)
        for rule in block_rules:
            if rule.id in stale_reasons:
                lines.append(_format_finding_line(rule, f"may be stale: {stale_reasons[rule.id]}"))

    return Section("Memory that needs the user's attention (`claude-memory drift`):", "finding", lines)


def _format_finding_line(memory: Memory, problem: str) -> str:
    """Format a bullet with the start of a pattern's text, its short id, and what is wrong with it."""
    return delivery.format_bullet(f"{plain.one_line(memory.text, 100)} [{memory.short_id}; {problem}]")


def _checkpoint_section(diary: Diary, session: str | None) -> Section:
    """Return the section on where a resumed session's unfinished work stood. With no session, use the latest here."""
    if session:
        entries = diary.of_session(session)
    else:
        entries = diary.select(EntryFilter(project=diary.store.project_key or ""), limit=1)

    lines = []
    if entries:
        checkpoint = diary.summary(entries[0]).checkpoint
        if not checkpoint.finished:
            texts_by_label = {
                "Task": checkpoint.task,
                "Next": checkpoint.next,
                "Done": "; ".join(checkpoint.done),
                "Files": ", ".join(checkpoint.files),
                "Latest request": checkpoint.latest_request,
            }
            for label, text in texts_by_label.items():
                if text:
                    lines.append(delivery.format_bullet(f"{label}: {plain.one_line(text, 400)}"))
    return Section("Where this session stood:", "checkpoint line", lines)


def _other_sessions_section(catalog: Catalog, diary: Diary, current_session: str | None) -> Section:
    """Return the brief's section on this project's previous session, and on its other sessions that are active now."""
    recent_entries = []
    # Outside a project, the last session says nothing about this one.
    project = diary.store.project_key
    if project:
        entries = diary.select(EntryFilter(project=project, only_attended=True), limit=_MAX_RECENT_SESSIONS)
        recent_entries = [entry for entry in entries if entry.session != current_session]
    active_entries = [entry for entry in recent_entries if _is_session_active(entry)]
    past_entries = [entry for entry in recent_entries if entry not in active_entries and not entry.problem]

    lines = []
    if past_entries:
        last_entry = past_entries[0]
        description = _describe_task_and_next_step(catalog, last_entry, diary.summary(last_entry))
        if description:
            lines.append(f"Last session ({last_entry.updated[:10]}, {last_entry.source}): {description}")

    for entry in active_entries:
        line = f"Also active in this project now ({entry.session[:8]})"
        task = _session_task(catalog, entry, diary.summary(entry))
        if task:
            line += f": {task}"
        lines.append(line)
    return Section("Sessions:", "session note", [delivery.format_bullet(line) for line in lines])


def _is_session_active(entry: IndexedEntry) -> bool:
    """True if a diary entry's session has not ended, and was updated within the last half hour."""
    return entry.is_open and clock.days_since(entry.updated) * _MINUTES_PER_DAY < _ACTIVE_MINUTES


def _describe_task_and_next_step(catalog: Catalog, entry: IndexedEntry, summary: EntrySummary) -> str:
    """Return what a past session was about, followed by its next step if it left work unfinished."""
    description = _session_task(catalog, entry, summary)
    if summary.checkpoint.is_unfinished and summary.checkpoint.next:
        description += f" Next: {summary.checkpoint.next}"
    return description.strip()


def _session_task(catalog: Catalog, entry: IndexedEntry, summary: EntrySummary) -> str:
    """Return a session's title as a description of its task, or "" if the title is too short or is an instruction.

    An instruction must reach Claude as a pattern or not at all, since the user may have taken it back.
    """
    title = summary.title
    if summary.checkpoint.set_at:
        return title

    for pattern in catalog.find_citing_sources([entry.source]):
        if "doubt" in pattern.fields:
            return ""
        for sighting in pattern.fields.get("sightings", ()):
            if "quote" in sighting and sighting["quote"][:40] in title:
                return ""

    if orders.may_contain_order(title) or not has_several_words(title):
        return ""
    return title
