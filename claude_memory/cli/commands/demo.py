"""`claude-memory demo`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli.command import command, text
from claude_memory.cli.commands import report
from claude_memory.cli.output import styled
from claude_memory.install.demo import Story, run

app = typer.Typer()


def _show_demo(result: Story) -> Iterator[str]:
    yield styled("1. Said once. Claude saves it in your words:", "bold")
    yield f"   > {result.said[0]}"
    yield f"   {result.learned}"
    yield styled("\n   However you put it. No model runs here, so the demo makes Claude's calls:", "bold")
    yield f"   > {result.claudes_part.said}"
    yield f"   $ {result.claudes_part.call}"
    yield f"   {result.claudes_part.learned}"
    yield styled("\n2. In force. The next session starts with:", "bold")
    yield from (f"   {line}" for line in result.brief)
    yield styled(f"\n3. Stopped. Claude tries `{result.call}` all the same, and it does not run:", "bold")
    yield f"   {result.stopped}"
    yield styled("\n4. `report` shows whether each correction stopped:", "bold")
    yield from (f"   {line}" for line in report.verdict_lines(result.report))
    yield styled("\n5. What is said in three sessions becomes a rule in CLAUDE.md:", "bold")
    yield from (f"   {line}".rstrip() for line in result.claude_md.splitlines())
    kinds = ", ".join(dict.fromkeys(finding.kind for finding in result.findings))
    yield styled("\n6. In older memory, `drift` finds:", "bold") + f" {kinds}.\n"
    if result.kept:
        yield (f"To look around: cd {result.kept}/shop && CLAUDE_CONFIG_DIR={result.kept}/.claude claude-memory drift")
    else:
        yield "That ran in a temporary home, which is gone. To set up your own: claude-memory init"


@command(app, "demo", _show_demo)
def demo(
    keep: Annotated[str | None, text("Build the example home here, and keep it.", metavar="FOLDER")] = None,
) -> Story:
    """Run the whole flow on example data."""
    return run(keep)
