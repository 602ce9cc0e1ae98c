"""`claude-memory demo`: runs the product on example data in a temporary home, and narrates each step."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli.command import command
from claude_memory.cli.commands.report import format_rule_verdicts
from claude_memory.cli.options import text_option
from claude_memory.cli.output import styled
from claude_memory.install import demo as demo_run
from claude_memory.install.demo import DemoResult

app = typer.Typer()


def _format_demo_steps(result: DemoResult) -> Iterator[str]:
    yield styled("1. Said once. Claude saves it in your words:", "bold")
    yield f"   > {result.said[0]}"
    yield f"   {result.learned}"
    yield styled("\n   However you put it. No model runs here, so the demo makes Claude's calls:", "bold")
    yield f"   > {result.claudes_part.said}"
    yield f"   $ {result.claudes_part.call}"
    yield f"   {result.claudes_part.learned}"

    yield styled("\n2. In force. The next session starts with:", "bold")
    for line in result.brief:
        yield f"   {line}"

    yield styled(f"\n3. Stopped. Claude tries `{result.call}` all the same, and it does not run:", "bold")
    yield f"   {result.stopped}"

    yield styled("\n4. `report` shows whether each correction stopped:", "bold")
    for line in format_rule_verdicts(result.report):
        yield f"   {line}"

    yield styled("\n5. What is said in three sessions becomes a rule in CLAUDE.md:", "bold")
    for line in result.claude_md.splitlines():
        yield f"   {line}".rstrip()

    finding_kinds = ", ".join(dict.fromkeys(finding.kind for finding in result.findings))
    yield styled("\n6. In older memory, `drift` finds:", "bold") + f" {finding_kinds}.\n"

    if result.kept:
        yield f"To look around: cd {result.kept}/shop && CLAUDE_CONFIG_DIR={result.kept}/.claude claude-memory drift"
    else:
        yield "That ran in a temporary home, which is gone. To set up your own: claude-memory init"


@command(app, "demo", _format_demo_steps)
def demo(
    keep: Annotated[str | None, text_option("Build the example home here, and keep it.", metavar="FOLDER")] = None,
) -> DemoResult:
    """Run the whole flow on example data."""
    return demo_run.run_demo(keep)
