"""`claude-memory list-patterns`."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli.command import AllProjects, command, flag, text
from claude_memory.cli.output import pattern_lines, warn
from claude_memory.core.memory import Memory
from claude_memory.patterns import listing
from claude_memory.store.index.filters import Filter
from claude_memory.store.store import Store

app = typer.Typer()


class PatternList(NamedTuple):
    patterns: Iterator[Memory]
    all_projects: bool


def _show_list(result: PatternList) -> Iterator[str]:
    shown = False
    for memory in result.patterns:
        shown = True
        yield from pattern_lines(memory, result.all_projects)
    if not shown:
        warn('No patterns here. Add one with `claude-memory add-pattern "TEXT"`, or look wider with --all-projects.')


@command(app, "list-patterns", _show_list)
def list_patterns(
    store: Store,
    category: Annotated[str | None, text("Only this category.", metavar="NAME")] = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, metavar="0..1", help="Only at this confidence or above.")
    ] = 0,
    active_only: Annotated[bool, flag("--active-only", "Leave out retired patterns.")] = False,
    kind: Annotated[str | None, text("Only this kind.", "--kind", metavar="KIND")] = None,
    tag: Annotated[str | None, text("Only with this tag.", "--tag", metavar="TAG")] = None,
    status: Annotated[
        str | None, text("claim, evidence, confirmed, active, retired, superseded or rule.", metavar="NAME")
    ] = None,
    all_projects: AllProjects = False,
) -> PatternList:
    """List patterns, with retired ones last."""

    memories = listing.patterns(store, Filter(category, min_confidence, active_only, kind, tag, status), all_projects)
    return PatternList(iter(memories), all_projects)
