"""`claude-memory list-patterns`, also called `list`: lists the patterns that match the filters."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli.command import command
from claude_memory.cli.options import AllProjects, flag_option, text_option
from claude_memory.cli.output import format_pattern, warn
from claude_memory.core.memory import Memory
from claude_memory.patterns import listing
from claude_memory.store.index.filters import MemoryFilter
from claude_memory.store.store import Store

app = typer.Typer()


class PatternList(NamedTuple):
    patterns: Iterator[Memory]  # an iterator, so that --json converts and prints one pattern at a time
    all_projects: bool


def _format_pattern_list(result: PatternList) -> Iterator[str]:
    is_empty = True
    for memory in result.patterns:
        is_empty = False
        yield from format_pattern(memory, with_project=result.all_projects)
    if is_empty:
        warn('No patterns here. Add one with `claude-memory remember "TEXT"`, or look wider with --all-projects.')


@command(app, "list-patterns", _format_pattern_list)
def list_patterns(
    store: Store,
    category: Annotated[str | None, text_option("Only this category.", metavar="NAME")] = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, metavar="0..1", help="Only at this confidence or above.")
    ] = 0,
    active_only: Annotated[bool, flag_option("--active-only", "Leave out retired patterns.")] = False,
    kind: Annotated[str | None, text_option("Only this kind.", "--kind", metavar="KIND")] = None,
    tag: Annotated[str | None, text_option("Only with this tag.", "--tag", metavar="TAG")] = None,
    status: Annotated[
        str | None, text_option("claim, evidence, confirmed, active, retired, superseded or rule.", metavar="NAME")
    ] = None,
    all_projects: AllProjects = False,
) -> PatternList:
    """List patterns, with retired ones last."""
    pattern_filter = MemoryFilter(category, min_confidence, active_only, kind, tag, status)
    memories = listing.list_patterns(store, pattern_filter, all_projects)
    return PatternList(iter(memories), all_projects)
