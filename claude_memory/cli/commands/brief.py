"""`claude-memory brief`: prints the text that a hook gives to the agent as a session starts."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli.command import command
from claude_memory.cli.options import SessionId, flag_option
from claude_memory.recall.brief import compose_brief
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


class BriefOutput(NamedTuple):
    brief: str
    tokens: int
    ids: list[str]
    left_out: dict[str, int]


def _format_brief(result: BriefOutput) -> Iterator[str]:
    if result.brief:
        yield result.brief


@command(app, "brief", _format_brief)
def brief(
    store: Store,
    session: SessionId = None,
    resume: Annotated[bool, flag_option("--resume", "Start with the session's checkpoint.")] = False,
) -> BriefOutput:
    """Print what a session should know at its start."""
    store.actor = store.actor.with_agent_visibility()
    session_brief = compose_brief(store, session, resumed=resume)
    return BriefOutput(
        session_brief.text, plain.estimate_tokens(session_brief.text), session_brief.ids, session_brief.left_out
    )
