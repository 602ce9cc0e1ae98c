"""`claude-memory brief`."""

from collections.abc import Iterable
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli.command import Session, command, flag
from claude_memory.recall.brief import compose
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


class Briefed(NamedTuple):
    brief: str
    tokens: int
    ids: list[str]
    left_out: dict[str, int]


def _show(result: Briefed) -> Iterable[str]:
    return [result.brief] if result.brief else []


@command(app, "brief", _show)
def brief(
    store: Store,
    session: Session = None,
    resume: Annotated[bool, flag("--resume", "Start with the session's checkpoint.")] = False,
) -> Briefed:
    """Print what a session should know at its start."""

    store.actor = store.actor.reading_for_a_model()
    composed = compose(store, session, resumed=resume)
    return Briefed(composed.text, plain.tokens(composed.text), composed.ids, composed.left_out)
