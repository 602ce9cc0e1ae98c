"""`claude-memory checkpoint`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import Session, command, flag, text
from claude_memory.diary import notes
from claude_memory.store.store import Store

app = typer.Typer()


def _show_checkpoint(result: notes.Checkpointed) -> Iterator[str]:
    if not (state := result.checkpoint):
        yield "No checkpoint here. Set one with --task and --next."
        return
    yield f"Task: {state.task}" + (" (finished)" if state.finished else "")
    yield from (f"Done: {step}" for step in state.done)
    yield from [f"Next: {state.next}"] if state.next else ()
    yield from [f"Files: {', '.join(state.files)}"] if state.files else ()
    yield from showing.written(result.files)


@command(app, "checkpoint", _show_checkpoint)
def checkpoint(
    store: Store,
    task: Annotated[str | None, text("What the session is doing.")] = None,
    done: Annotated[list[str] | None, text("A step that is done. Repeatable.")] = None,
    next_step: Annotated[str | None, text("The next step.", "--next")] = None,
    paths: Annotated[list[str] | None, text("A file that matters. Repeatable.", "--file", metavar="PATH")] = None,
    finished: Annotated[bool, flag("--finished", "The task is over.")] = False,
    session: Session = None,
) -> notes.Checkpointed:
    """Show or set what the brief restores after compaction."""

    return notes.checkpoint(store, session, task, done or [], next_step, paths or [], finished)
