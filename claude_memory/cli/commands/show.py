"""`claude-memory show`."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from claude_memory.cli.command import command
from claude_memory.cli.output import pattern_lines, styled
from claude_memory.core.errors import NotFound
from claude_memory.core.memory import Memory, guards_of
from claude_memory.diary.diary import Diary
from claude_memory.guards import describing
from claude_memory.patterns import listing
from claude_memory.patterns.listing import Detail
from claude_memory.recall import diary_search
from claude_memory.recall.diary_search import Timeline
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()
_SHOWN_OTHERWISE = """pattern category confidence tier standing project sightings evidence source_diaries guard active
    occurrences""".split()


def _timeline(result: Timeline) -> Iterator[str]:
    yield result.text
    yield styled("Timeline:", "bold")
    for one in (*result.before, result.entry, *result.after):
        yield f"{'>' if one is result.entry else ' '} {one.updated[:16]}  {one.entry}  {one.title}"
    yield from (f"Taught {memory.short}  {plain.line(memory.text)}" for memory in result.patterns)


def _detail(result: Detail) -> Iterator[str]:
    memory = result.pattern
    yield from pattern_lines(memory, with_project=True)
    for name, value in memory.as_data().items():
        if name not in _SHOWN_OTHERWISE and value not in ([], "", False):
            yield f"  {name}: {_in_words(value)}"
    for guard in guards_of(memory.fields):
        yield f"  guard: {describing.describe(guard)}"
        yield from (f"    {line}" for line in describing.examples(guard))
    evidence = [
        f"{piece.get('at', '')}  {piece['kind']} by {piece.get('by', 'someone')}  {piece.get('link', '')}"
        for piece in memory.fields.get("evidence", ())
    ]
    changes = [f"{event.at}  {event.change}  {event.action} by {event.by}: {event.detail}" for event in result.history]
    for title, lines in (("Sightings", _sightings(memory)), ("Evidence", evidence), ("Changes", changes)):
        if lines:
            yield styled(f"{title}:", "bold")
            yield from (f"  {line}".rstrip() for line in lines)


def _in_words(value: object) -> object:
    if isinstance(value, list):
        return "; ".join(map(str, value))
    return "yes" if value is True else value


def _sightings(memory: Memory) -> list[str]:
    sightings = memory.fields.get("sightings", [])
    cited = {seen.get("source") for seen in sightings}
    lines = [
        f"{seen['at']}  {seen.get('source', '')}" + (f'  "{seen["quote"]}"' if "quote" in seen else "")
        for seen in sightings
    ]
    return lines + [source for source in memory.fields.get("source_diaries", ()) if source not in cited]


def _show(result: Detail | Timeline) -> Iterable[str]:
    return _detail(result) if isinstance(result, Detail) else _timeline(result)


@command(app, "show", _show)
def show(
    store: Store, name: Annotated[str, typer.Argument(metavar="ID", help="A pattern's id, or a diary entry's name.")]
) -> Detail | Timeline:
    """Show a pattern with its evidence, or a diary entry in its timeline."""
    try:
        return listing.detail(store, name)
    except NotFound:
        if not (Diary(store).find(name) or name.endswith(".md")):
            raise
    return diary_search.timeline(store, name)
