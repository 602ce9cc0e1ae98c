"""`claude-memory show`: prints one pattern or one diary entry in full."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli.command import command
from claude_memory.cli.output import format_pattern, styled
from claude_memory.core.errors import NotFound
from claude_memory.core.memory import Memory, explain_doubt_to_user, guards_of
from claude_memory.diary.diary import Diary
from claude_memory.guards import describing
from claude_memory.patterns import listing
from claude_memory.patterns.listing import PatternDetail
from claude_memory.recall import diary_search
from claude_memory.recall.diary_search import Timeline
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()
# Every other field of a pattern, including a new one, is printed as `name: value`.
_FIELDS_SHOWN_SEPARATELY = """pattern category confidence tier standing project sightings evidence source_diaries guard
    active occurrences""".split()


def _format_pattern_or_entry(result: PatternDetail | Timeline) -> Iterator[str]:
    if isinstance(result, PatternDetail):
        return _format_pattern_in_full(result)
    return _format_entry_with_timeline(result)


def _format_entry_with_timeline(timeline: Timeline) -> Iterator[str]:
    """Yield a diary entry's text, the entries before and after it, and the patterns that were learned from it."""
    yield timeline.text

    yield styled("Timeline:", "bold")
    for entry in (*timeline.before, timeline.entry, *timeline.after):
        marker = " "
        if entry is timeline.entry:
            marker = ">"
        yield f"{marker} {entry.updated[:16]}  {entry.entry}  {entry.title}"

    for memory in timeline.patterns:
        yield f"Taught {memory.short_id}  {plain.one_line(memory.text)}"


def _format_pattern_in_full(detail: PatternDetail) -> Iterator[str]:
    """Yield a pattern with all its fields, its guards, its sightings, its evidence and its history of changes."""
    memory = detail.pattern
    yield from format_pattern(memory, with_project=True)
    fields = memory.as_data()
    if "doubt" in fields:
        fields["doubt"] = explain_doubt_to_user(fields["doubt"])
    for name, value in fields.items():
        if name not in _FIELDS_SHOWN_SEPARATELY and value not in ([], "", False):
            yield f"  {name}: {_format_field_value(value)}"

    for guard in guards_of(memory.fields):
        yield f"  guard: {describing.describe(guard)}"
        for example in describing.describe_examples(guard):
            yield f"    {example}"

    changes = [f"{event.at}  {event.change}  {event.action} by {event.by}: {event.detail}" for event in detail.history]
    lines_by_title = {"Sightings": _format_sightings(memory), "Evidence": _format_evidence(memory), "Changes": changes}
    for title, lines in lines_by_title.items():
        if lines:
            yield styled(f"{title}:", "bold")
            for line in lines:
                yield f"  {line}".rstrip()


def _format_field_value(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(str(item) for item in value)
    if value is True:
        return "yes"
    return f"{value}"


def _format_evidence(memory: Memory) -> list[str]:
    lines = []
    for evidence in memory.fields.get("evidence", ()):
        author = evidence.get("by", "someone")
        lines.append(f"{evidence.get('at', '')}  {evidence['kind']} by {author}  {evidence.get('link', '')}")
    return lines


def _format_sightings(memory: Memory) -> list[str]:
    """Return a line for each time that the pattern was seen, then one for each source diary that no sighting names."""
    sightings = memory.fields.get("sightings", [])
    lines = []
    for sighting in sightings:
        line = f"{sighting['at']}  {sighting.get('source', '')}"
        if "quote" in sighting:
            line += f'  "{sighting["quote"]}"'
        lines.append(line)

    listed_sources = {sighting.get("source") for sighting in sightings}
    return lines + [source for source in memory.fields.get("source_diaries", ()) if source not in listed_sources]


@command(app, "show", _format_pattern_or_entry)
def show(
    store: Store, name: Annotated[str, typer.Argument(metavar="ID", help="A pattern's id, or a diary entry's name.")]
) -> PatternDetail | Timeline:
    """Show a pattern with its evidence, or a diary entry in its timeline."""
    try:
        return listing.pattern_detail(store, name)
    except NotFound:
        is_entry_name = Diary(store).find(name) or name.endswith(".md")
        if not is_entry_name:
            raise
    return diary_search.build_timeline(store, name)
