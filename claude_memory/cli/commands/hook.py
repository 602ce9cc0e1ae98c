"""`claude-memory hook`: declares the command for `--help`. `__main__` sends a real hook to hooks/dispatch.py."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command("hook")
def hook(
    client: Annotated[str, typer.Option(help="codex, gemini or copilot.", metavar="NAME", show_default=False)] = "",
) -> None:
    """Answer an agent's hook. It reads the event from stdin, and always exits 0."""
    from claude_memory.hooks import dispatch

    dispatch.run_hook(client)
