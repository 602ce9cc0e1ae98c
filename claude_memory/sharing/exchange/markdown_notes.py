"""Parses Markdown for an import: instruction files, dated notes, and the notes and exports of other memory tools."""

import os
import re
from typing import NamedTuple

from claude_memory.core.json_data import JsonObject
from claude_memory.rules import block
from claude_memory.sharing.exchange import other_tools
from claude_memory.sharing.exchange.parsed_source import (
    ParsedSource,
    detail_unless_same_as_title,
    is_active_status,
    parse_string_list,
)
from claude_memory.text import auto_memory_note, front_matter, instruction_file, markdown, plain, redact

# A year, a month and a day, as in a file's name.
_DATE = re.compile(r"(?<!\d)(\d{4})[-_.](\d\d)[-_.](\d\d)(?!\d)")
# "## 2025-01-02 Title" or "## [2025-01-02] Title". The groups are the date and the title.
_DATED_HEADING = re.compile(r"(?m)^#{1,3} \[?(\d{4}-\d\d-\d\d)\]?[ \t]*(.*)$")
# "**Name:** value", where " | " may separate several on a line. The groups are the name and the value.
_BOLD_FIELD = re.compile(r"\*\*([\w ]+):?\*\*:?[ \t]*((?:(?! \| \*\*).)*)")
# "[label] text".
_LABELLED_BULLET = re.compile(r"\[(?P<label>[^\]\s][^\]]+)\] (?P<text>.+)")
# A section under a ## or ### heading. The groups are the hashes, the title and the text below it.
_SECTION = r"(?ms)^(###?) ([^\n]*)\n(.*?)(?=^###? |\Z)"
_BASIC_MEMORY_KINDS = ("decision", "preference", "lesson", "workflow")


class _DatedSection(NamedTuple):
    date: str
    title: str
    text: str


def parse_markdown(path: str, text: str) -> ParsedSource:
    """Parse a Markdown file as whichever known kind of note or export it is, or else as an instruction file."""
    header, body = front_matter.parse_leniently(text)
    file_name = os.path.basename(path)
    folder_name = os.path.basename(os.path.dirname(os.path.abspath(path)))

    if "permalink" in header:
        return _parse_basic_memory_note(header, body)
    note = auto_memory_note.build_note(header, body)
    if note:
        return _convert_auto_memory_note(file_name, note)
    if folder_name in ("concepts", "decisions", "projects") and "title" in header:
        return _parse_memory_boost_page(folder_name, file_name, header, body)
    if body.lstrip().startswith("# Project Memory Export"):
        return _parse_session_memory_export(body)
    if body.lstrip().startswith("# Amp Memory Export"):
        return _parse_amp_mem_export(body)
    if file_name == "knowledge.md" and _DATED_HEADING.search(body):
        return _parse_amp_mem_export(body)

    date = _DATE.search(file_name) or _DATE.search(str(header.get("date", "")))
    if date:
        return ParsedSource("dated notes", entries=[{"text": body, "date": "-".join(date.groups())}])
    if _is_dated_log(body):
        return _parse_dated_log(body)
    return _parse_instruction_file(path, text)


def _is_dated_log(body: str) -> bool:
    """True if the Markdown has dated sections, with no bullets above them and no undated heading of their level."""
    first_heading = _DATED_HEADING.search(body)
    if not first_heading:
        return False
    if any(markdown.extract_bullets(body[: first_heading.start()])):
        return False

    hashes = first_heading[0].partition(" ")[0]
    headings_of_that_level = re.findall(rf"(?m)^{hashes} .*", body)
    return all(_DATED_HEADING.match(heading) for heading in headings_of_that_level)


def _parse_dated_log(body: str) -> ParsedSource:
    """Parse Markdown into one diary note for each dated section."""
    source = ParsedSource("dated notes")
    for section in _split_dated_sections(body):
        text = section.text
        if section.title:
            text = f"## {section.title}\n{text}"
        source.entries.append({"text": text, "date": section.date})
    return source


def _split_dated_sections(body: str) -> list[_DatedSection]:
    """Split Markdown at the headings that start with a date. Text above the first such heading is dropped."""
    # The split gives the date, the title and the text of each section in turn.
    parts = _DATED_HEADING.split(body)[1:]
    return [_DatedSection(*parts[start : start + 3]) for start in range(0, len(parts), 3)]


def _parse_instruction_file(path: str, text: str) -> ParsedSource:
    """Parse a file such as CLAUDE.md into one pattern for each rule that it states, and note what was skipped."""
    source = ParsedSource("instructions")
    if block.split_at_block(text.encode(), path):
        source.skipped.append(f"{path}: the claude-memory block, whose rules are already in rules.json")

    parsed = instruction_file.parse_instruction_file(text)
    for rule_text, paths in _merge_paths_of_repeated_rules(parsed.rules).items():
        source.add_pattern(rule_text, paths=paths)
    for skipped in parsed.skipped:
        # Redact before cutting, since half a secret is not recognised.
        excerpt = plain.one_line(redact.redact_text(skipped.text), 60)
        source.skipped.append(f"{path}:{skipped.line}: {excerpt!r} is {skipped.reason}")

    if not source.records and not source.skipped:
        source.skipped.append(f"{path}: it has no rules")
    return source


def _merge_paths_of_repeated_rules(rules: list[instruction_file.Statement]) -> dict[str, list[str]]:
    """Return each rule's paths by its text. A rule that is stated twice gets both statements' paths."""
    paths_by_text: dict[str, list[str]] = {}
    for rule in rules:
        earlier_paths = paths_by_text.get(rule.text, rule.paths)
        if earlier_paths and rule.paths:
            paths_by_text[rule.text] = list(dict.fromkeys(earlier_paths + rule.paths))
        else:
            paths_by_text[rule.text] = []  # A statement without paths holds everywhere.
    return paths_by_text


def _convert_auto_memory_note(file_name: str, note: auto_memory_note.AutoMemoryNote) -> ParsedSource:
    """Convert one note of Claude Code's auto memory to a pattern that is only a claim."""
    source = ParsedSource("Claude Code auto memory")
    cues = parse_string_list(detail_unless_same_as_title(note.text, note.description), "\n")
    # Claude wrote the note, and there is no quote of the user's to check it against.
    source.add_pattern(note.text, kind=note.kind, why=note.why, status="claim", cues=cues, auto_memory=file_name)
    return source


def _parse_basic_memory_note(header: JsonObject, body: str) -> ParsedSource:
    """Parse a note of the basic-memory tool into one pattern for each bullet of the form "[category] text #tag"."""
    source = ParsedSource("basic-memory")
    for _, bullet in markdown.extract_bullets(body):
        observation = _LABELLED_BULLET.fullmatch(bullet)
        if not observation:
            source.skipped.append(f"{header.get('title')}: {plain.one_line(bullet, 60)!r} is not an observation")
            continue

        category = observation["label"]
        if category in _BASIC_MEMORY_KINDS:
            kind = category
        elif header.get("type") in _BASIC_MEMORY_KINDS:
            kind = header["type"]
        else:
            kind = "fact"

        hashtags = re.findall(r"(?<!\S)#([\w-]+)", observation["text"])
        tags = [*parse_string_list(header.get("tags")), *hashtags, category]
        text = re.sub(r"\s#[\w-]+", "", observation["text"])
        source.add_pattern(text, kind=kind, tags=list(dict.fromkeys(tags)), created_at=header.get("created"))
    return source


def _parse_memory_boost_page(folder_name: str, file_name: str, header: JsonObject, body: str) -> ParsedSource:
    """Parse a page of the memory-boost tool: its list of ideas, a project's facts, a decision or a concept."""
    source = ParsedSource("memory-boost")
    if file_name == "idea-shelf.md":
        _add_ideas_as_todos(source, body)
    elif folder_name == "projects":
        for _, bullet in markdown.extract_bullets(body):
            source.add_pattern(bullet, kind="fact", project=header["title"])
        if not source.records:
            source.skipped.append(f"{file_name}: a project page with no bullets")
    elif folder_name == "decisions":
        _add_page_as_pattern(source, "decision", file_name, header, body)
    else:
        _add_page_as_pattern(source, "lesson", file_name, header, body)
    return source


def _add_ideas_as_todos(source: ParsedSource, body: str) -> None:
    """Add a todo to the source for each Markdown bullet, which may start with a date in square brackets."""
    for _, bullet in markdown.extract_bullets(body):
        dated_idea = _LABELLED_BULLET.fullmatch(bullet)
        if dated_idea:
            source.add_pattern(dated_idea["text"], kind="todo", category="todo", created_at=dated_idea["label"])
        else:
            source.add_pattern(bullet, kind="todo", category="todo")


def _add_page_as_pattern(source: ParsedSource, kind: str, file_name: str, header: JsonObject, body: str) -> None:
    """Add a memory-boost page to the source as one pattern, with the title as its text and the body as its reason."""
    body_without_title = plain.one_line(re.sub(r"(?m)\A\s*# .*$", "", body))
    source.add_pattern(
        header["title"],
        kind=kind,
        active=is_active_status(header.get("status")),
        key=file_name.removesuffix(".md"),
        successor=str(header.get("superseded_by") or "").strip("[]'").removesuffix(".md"),
        why=detail_unless_same_as_title(header["title"], body_without_title),
        tags=parse_string_list(header.get("applies_when")) + parse_string_list(header.get("tags")),
        created_at=header.get("created") or header.get("date"),
        last_seen=header.get("updated"),
        review_by=header.get("review_by"),
        project=header.get("project"),
    )


def _parse_bold_fields(text: str) -> dict[str, str]:
    """Return the value of each "**Name:** value" in the Markdown, by its name in lower case."""
    return {name.lower(): value.strip() for name, value in _BOLD_FIELD.findall(text)}


def _parse_session_memory_export(body: str) -> ParsedSource:
    """Parse claude-session-memory's Markdown export, where each ### section is a decision and ## gives its status."""
    decisions: list[JsonObject] = []
    status = "active"
    for hashes, title, text in re.findall(_SECTION, body):
        if hashes == "###":
            fields = _parse_bold_fields(text)
            decisions.append({"title": title.strip("~ "), "status": status, "created_at": fields.get("date"), **fields})
        elif "active" in title.lower():
            status = "active"
        else:
            status = "superseded"
    return other_tools.convert_session_memory_tables({"decisions": decisions})


def _parse_amp_mem_export(body: str) -> ParsedSource:
    """Parse amp-mem's Markdown into one private pattern for each dated section."""
    observations: list[JsonObject] = []
    for section in _split_dated_sections(body):
        summary = plain.one_line(re.sub(r"(?m)^(?:\*\*Type:.*|---)$", "", section.text))
        fields = _parse_bold_fields(section.text)
        observations.append({"topic": section.title, "ts": section.date, "summary": summary, "private": 1, **fields})

    source = other_tools.convert_amp_mem_tables({"observations": observations})
    source.notes.append(
        "amp-mem's Markdown does not say which notes are private, so all are marked private. "
        "Its database or JSON export does say."
    )
    return source
