"""`claude-memory mine`: prints statistics about past sessions. Without options, cli/fast_mine.py runs instead."""

import typer

from claude_memory.audit import mine as mining
from claude_memory.cli.command import command
from claude_memory.cli.fast_mine import format_session_statistics
from claude_memory.cli.options import TranscriptPaths
from claude_memory.store.store import Store

app = typer.Typer()


@command(app, "mine", format_session_statistics)
def mine(store: Store, paths: TranscriptPaths = None) -> mining.TranscriptStatistics:
    """Sum up past sessions, in a form that is safe to paste."""
    return mining.mine_transcripts(store, paths)
