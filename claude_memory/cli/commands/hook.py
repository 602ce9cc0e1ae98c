"""`claude-memory hook`."""

import typer

app = typer.Typer()


@app.command("hook")
def hook() -> None:
    """Answer a Claude Code hook. It reads the event from stdin, and always exits 0."""
    from claude_memory.hooks import dispatch

    dispatch.run()
