"""`claude-memory checkpoint`: shows or saves where a session's task stands."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import SessionId, flag_option, text_option
from claude_memory.diary import notes
from claude_memory.store.store import Store

app = typer.Typer()


def _format_checkpoint(result: notes.CheckpointResult) -> Iterator[str]:
    checkpoint = result.checkpoint
    if not checkpoint:
        yield "No checkpoint here. Set one with --task and --next."
        return

    if checkpoint.finished:
        yield f"Task: {checkpoint.task} (finished)"
    else:
        yield f"Task: {checkpoint.task}"
    for step in checkpoint.done:
        yield f"Done: {step}"
    if checkpoint.next:
        yield f"Next: {checkpoint.next}"
    if checkpoint.files:
        yield f"Files: {', '.join(checkpoint.files)}"
    yield from formatting.format_written_files(result.files)


@command(app, "checkpoint", _format_checkpoint)
def checkpoint(
    store: Store,
    task: Annotated[str | None, text_option("What the session is doing.")] = None,
    done: Annotated[list[str] | None, text_option("A step that is done. Repeatable.")] = None,
    next_step: Annotated[str | None, text_option("The next step.", "--next")] = None,
    paths: Annotated[
        list[str] | None, text_option("A file that matters. Repeatable.", "--file", metavar="PATH")
    ] = None,
    finished: Annotated[bool, flag_option("--finished", "The task is over.")] = False,
    session: SessionId = None,
) -> notes.CheckpointResult:
    """Show or set what the brief restores after compaction."""
    return notes.update_checkpoint(store, session, task, done or [], next_step, paths or [], finished)
