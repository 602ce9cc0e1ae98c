"""`claude-memory mine`."""

import typer

from claude_memory.audit.mine import Mined
from claude_memory.audit.mine import mine as run
from claude_memory.cli import fast_mine
from claude_memory.cli.command import Transcripts, command
from claude_memory.store.store import Store

app = typer.Typer()


@command(app, "mine", fast_mine.show)
def mine(store: Store, paths: Transcripts = None) -> Mined:
    """Sum up past sessions, in a form that is safe to paste."""
    return run(store, paths)
