"""`claude-memory init`."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import Result, command, confirmed, flag, text
from claude_memory.cli.output import warn
from claude_memory.cli.tiers import capture
from claude_memory.core.errors import BadInput
from claude_memory.install import mcp_config, setup
from claude_memory.learn import pages
from claude_memory.store.store import Store
from claude_memory.text import plain

Result = dict[str, Any]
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

    clients = [client.lower().removeprefix("claude-") for client in mcp or ()]
    if set(clients) - set(mcp_config.CLIENTS):
        raise BadInput("--mcp takes `code` or `desktop`.")
    result = setup.init(store, project, clients, starter)
    question = f"{_RECORDED}\nAlso record your {plain.count(result['past_sessions'], 'past session')}?"
    may_ask = result["files"] and result["past_sessions"] and "--json" not in sys.argv
    wanted = backfill or (may_ask and confirmed(question))
    captured = capture(store, None) if wanted else None
    return result | {"backfill": captured, "waiting": pages.waiting_by_project(store)}
