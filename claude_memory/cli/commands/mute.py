"""`claude-memory mute`."""

from collections.abc import Iterable
from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import Ids, command, flag, text
from claude_memory.core.errors import BadInput
from claude_memory.patterns import muting
from claude_memory.patterns.editing import Several
from claude_memory.store.store import Store

app = typer.Typer()


def _show(result: Several) -> Iterable[str]:
    title = "Muted for you, in this project" if result.pattern.has_a_mute else "No longer muted"
    return showing.changed(title, [result.pattern, *result.others], result.receipt)


@command(app, "mute", _show, takes_yes=True)
def mute(
    store: Store,
    ids: Ids,
    path: Annotated[list[str] | None, text("Only there. Repeatable.", metavar="GLOB")] = None,
    until: Annotated[str, text("Its last day: a date, a weekday, or +2w.", metavar="DATE")] = "",
    off: Annotated[bool, flag("--off", "Lift its mutes in this project.")] = False,
) -> Several:
    """Turn a rule off for you, in this project. No tracked file changes."""
    if off and (path or until):
        raise BadInput("--off lifts all of its mutes here, so it takes no --path or --until.")
    return muting.unmute(store, ids) if off else muting.mute(store, ids, path or [], until)
