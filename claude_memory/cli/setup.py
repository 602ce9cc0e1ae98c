"""Commands that set the product up."""

import json
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import Result, command, confirmed, flag, text
from claude_memory.cli.output import styled, warn
from claude_memory.errors import BadInput
from claude_memory.store.home import Store
from claude_memory.text import plain

app = typer.Typer()
_APPROVED = """\
Claude saves your corrections without a permission prompt: a hook approves a lone
`claude-memory` call that reads memory or adds to it, and nothing else.
To be asked each time: claude-memory config hooks_off approval"""
_RECORDED = """\
Each session now gets a diary entry in the store: your own words, the files edited,
commits, and commands that failed. Tool output, long pastes, credentials and
<private>…</private> spans are left out. Nothing leaves this machine.
To leave a project out: claude-memory config exclude_projects PATH"""


def _show_init(result: Result) -> Iterator[str]:
    yield (
        f"Installed the plugin in {result['plugin']}"
        if result["files"]
        else f"The plugin is up to date in {result['plugin']}"
    )
    yield f"Your memory is in {result['store']}"
    yield from (f"Set aside your edited copy as {path}" for path in result["kept"])
    yield from (f"Registered the MCP server in {path}" for path in result["mcp"])
    if starter := result["starter"]:
        yield (
            f"Added {plain.count(starter['added'], 'starter lesson')}, as patterns; "
            "`claude-memory undo` takes them back."
        )
        yield from (f"  {line}" for line in starter["examples"])
    if project := result["project"]:
        yield f"This repository's rules go in {project['rules_file']}. Commit that folder."
        if not project["merge_driver"]:
            warn("Warning: git's merge driver could not be set up. After a conflict, run `claude-memory resolve`.")
        if project["ignored_by"]:
            warn(
                f"Warning: git ignores the rules file ({project['ignored_by']}), so teammates will not get it. "
                "In .gitignore, write `.claude/*` and then `!.claude/memory/`."
            )
        if ids := project["private_rules"]:
            yield f"To share this project's private rules: claude-memory promote {' '.join(one[:8] for one in ids)}"
    if result["files"]:
        yield from ("", _RECORDED, "", _APPROVED, "")
    if result["backfill"]:
        yield f"Captured {plain.count(len(result['backfill']['entries']), 'past session')}."
    elif result["past_sessions"] and result["files"]:
        past = plain.count(result["past_sessions"], "past session")
        yield f"To learn from your {past}: claude-memory init --backfill"
    yield from showing.waiting(result["waiting"], "to be read. Run /reflect in each project, or `/reflect all` once")
    yield "Start a new Claude Code session, and correct Claude as you always do."


@command(app, "init", _show_init)
def init(
    store: Store,
    project: Annotated[bool, flag("--project", "Also opt this repository in to checked-in rules.")] = False,
    starter: Annotated[bool, flag("--starter", "Add a few starter lessons.")] = False,
    backfill: Annotated[bool, flag("--backfill", "Record past sessions, without asking.")] = False,
    mcp: Annotated[
        list[str] | None, text("Register the MCP server with Claude Code or Claude Desktop.", metavar="code|desktop")
    ] = None,
) -> Result:
    """Install the skill, its commands and its hooks."""
    from claude_memory.cli.tiers import capture
    from claude_memory.install import mcp_config, setup
    from claude_memory.learn import pages

    clients = [client.lower().removeprefix("claude-") for client in mcp or ()]
    if set(clients) - set(mcp_config.CLIENTS):
        raise BadInput("--mcp takes `code` or `desktop`.")
    result = setup.init(store, project, clients, starter)
    question = f"{_RECORDED}\nAlso record your {plain.count(result['past_sessions'], 'past session')}?"
    may_ask = result["files"] and result["past_sessions"] and "--json" not in sys.argv
    wanted = backfill or (may_ask and confirmed(question))
    captured = capture(store, None) if wanted else None
    return result | {"backfill": captured, "waiting": pages.waiting_by_project(store)}


def _show_uninstall(result: Result) -> Iterator[str]:
    yield (f"Removed the plugin from {result['plugin']}" if result["removed"] else "The plugin is not installed.")
    yield from (f"Kept your edited copy as {path}" for path in result["kept"])
    yield from (f"Removed the MCP server from {path}" for path in result["mcp"])
    yield f"Your memory stays in {result['store']}, and the rules stay in CLAUDE.md."


@command(app, "uninstall", _show_uninstall)
def uninstall(store: Store) -> Result:
    """Remove the plugin, and keep the memory."""
    from claude_memory.install import setup

    return setup.uninstall(store)


@command(
    app,
    "doctor",
    lambda result: showing.findings(result["findings"]) or ["All is well."],
    lambda result: result["findings"],
)
def doctor(clear: Annotated[bool, flag("--clear", "Forget the hook faults that were logged.")] = False) -> Result:
    """Check the installation and the store."""
    from claude_memory.install.doctor import examine

    return {"findings": examine(clear)}


def _show_demo(result: Result) -> Iterator[str]:
    yield styled("1. Said once.", "bold")
    yield f"   > {result['said'][0]}"
    yield f"   {result['learned']}"
    yield styled("\n2. In force. The next session starts with:", "bold")
    yield from (f"   {line}" for line in result["brief"])
    yield styled(f"\n3. Stopped. Claude tries `{result['call']}` all the same, and it does not run:", "bold")
    yield f"   {result['stopped']}"
    yield styled("\n4. `report` shows whether each correction stopped:", "bold")
    yield from (f"   {line}" for line in showing.verdicts(result["report"]))
    yield styled("\n5. What is said in three sessions becomes a rule in CLAUDE.md:", "bold")
    yield from (f"   {line}".rstrip() for line in result["claude_md"].splitlines())
    kinds = ", ".join(dict.fromkeys(finding["kind"] for finding in result["findings"]))
    yield styled("\n6. In older memory, `drift` finds:", "bold") + f" {kinds}.\n"
    if result["kept"]:
        yield (
            f"To look around: cd {result['kept']}/shop && "
            f"CLAUDE_CONFIG_DIR={result['kept']}/.claude claude-memory drift"
        )
    else:
        yield "That ran in a temporary home, which is gone. To set up your own: claude-memory init"


@command(app, "demo", _show_demo)
def demo(
    keep: Annotated[str | None, text("Build the example home here, and keep it.", metavar="FOLDER")] = None,
) -> Result:
    """Run the whole flow on example data."""
    from claude_memory.install.demo import run

    return run(keep)


def _show_config(result: Result) -> Iterator[str]:
    yield from (f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in result["settings"].items())
    yield from showing.moves(result)


@command(app, "config", _show_config)
def config(
    store: Store,
    name: Annotated[str | None, typer.Argument(help="The setting. Leave it out to list them all.")] = None,
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="[VALUE]...", help="Its new value: words, or JSON. '[]' empties a list."),
    ] = None,
    project: Annotated[bool, flag("--project", "This repository's settings, in its rules.json.")] = False,
) -> Result:
    """Show or change settings."""
    from claude_memory.rules.configure import configure

    return configure(store, name, values or [], project)
