"""`claude-memory init`."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import typer

from claude_memory.cli import offering, showing
from claude_memory.cli.command import Clients, command, confirmed, flag, other_clients, text
from claude_memory.cli.output import warn
from claude_memory.cli.setting_up import RECORDED, AgentsSetUp, set_up_agents, show_agents, show_link
from claude_memory.clients.claude_code import sandbox, team_plugin
from claude_memory.core import bundled_files, json_data
from claude_memory.core.errors import BadInput
from claude_memory.diary import capture
from claude_memory.install import mcp_config, other_agents, setup
from claude_memory.learn import pages
from claude_memory.sharing.exchange import importing
from claude_memory.sharing.team.opt_in import OptedIn
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import orphaned_sessions

app = typer.Typer()


_APPROVED = """\
Claude saves your corrections without a permission prompt: a hook approves a lone
`claude-memory` call that reads memory or adds to it, and nothing else.
To be asked each time: claude-memory config hooks_off approval"""


_SANDBOXED = "Claude Code's Bash sandbox keeps Claude from saving to the store."


_WITH_PLUGIN = "Commit .claude/settings.json too. Teammates who trust this folder get the plugin and its guards"
_WITHOUT_PLUGIN = """\
Teammates get the text of shared rules from CLAUDE.md. Until they install the plugin, no guard stops their calls.
To enable it in this repository's settings: claude-memory init --project --team-plugin OWNER/REPO"""


class Initialised(NamedTuple):
    installed: setup.Installed
    starter: importing.Imported | None
    past_sessions: int
    backfill: capture.Captured | None
    waiting: dict[str, int]
    adoption: orphaned_sessions.Offer
    sandbox_allowed_in: str | None
    sandbox_blocks_saving: bool
    teammates_get_plugin: bool
    teammates_step: str
    other_agents: list[str]  # on this machine, and not set up

    def as_data(self) -> Any:
        fields = json_data.plain(self._asdict())
        return fields.pop("installed") | fields


def _show_project(project: OptedIn) -> Iterator[str]:
    yield f"This repository's rules go in {project.rules_file}. Commit that folder."
    if not project.merge_driver:
        warn("Warning: git's merge driver could not be set up. After a conflict, run `claude-memory resolve`.")
    if project.ignored_by:
        warn(
            f"Warning: git ignores the rules file ({project.ignored_by}), so teammates will not get it. "
            "In .gitignore, write `.claude/*` and then `!.claude/memory/`."
        )
    if ids := project.private_rules:
        yield f"To share this project's private rules: claude-memory promote {' '.join(one[:8] for one in ids)}"


def _show_init(result: Initialised | AgentsSetUp) -> Iterator[str]:
    if isinstance(result, AgentsSetUp):
        yield from show_agents(result)
        return
    installed = result.installed
    yield f"{'Installed the plugin' if installed.files else 'The plugin is up to date'} in {installed.plugin}"
    yield f"Your memory is in {installed.store}"
    yield from (f"Set aside your edited copy as {path}" for path in installed.kept)
    yield from (f"Registered the MCP server in {path}" for path in installed.mcp)
    yield from show_link(installed.link)
    if result.sandbox_allowed_in:
        yield f"Let the Bash sandbox write to the store, in {result.sandbox_allowed_in}"
    if result.sandbox_blocks_saving:
        yield f"{_SANDBOXED} {sandbox.FIX}"
    if result.starter:
        lessons = plain.count(result.starter.added, "starter lesson")
        yield f"Added {lessons}, as patterns; `claude-memory undo` takes them back."
        yield from (f"  {line}" for line in result.starter.examples)
    if installed.project:
        yield from _show_project(installed.project)
        step = f", once they run {result.teammates_step}" if result.teammates_step else ""
        yield f"{_WITH_PLUGIN}{step}." if result.teammates_get_plugin else _WITHOUT_PLUGIN
    if installed.files:
        yield from ("", RECORDED, "", _APPROVED, "")
    if result.backfill:
        yield f"Captured {plain.count(len(result.backfill.entries), 'past session')}."
    elif result.past_sessions and installed.files:
        yield f"To learn from your {plain.count(result.past_sessions, 'past session')}: claude-memory init --backfill"
    yield from showing.waiting(result.waiting, "to be read. Run /reflect in each project, or `/reflect all` once")
    yield from offering.lines(result.adoption)
    if found := result.other_agents:
        options = " ".join(f"--client {name}" for name in found)
        yield f"Also found {', '.join(map(str.title, found))}. For the same rules there: claude-memory init {options}"
    yield "Start a new Claude Code session, and correct Claude as you always do."


def _offer_to_teammates(store: Store, source: team_plugin.Source | None) -> bool:
    """Returns whether the repository's settings enable the plugin."""
    assert store.checkout
    may_ask = store.actor.speaks_for_user and "--json" not in sys.argv and not team_plugin.is_enabled(store.checkout)
    if (
        not source
        and may_ask
        and confirmed("Enable the plugin in .claude/settings.json, so that teammates get the guards?")
    ):
        question = "Where do they fetch it from? (OWNER/REPO or a git URL)"
        source = team_plugin.source_of(team_plugin.own_source() or typer.prompt(question, err=True))
    if source:
        team_plugin.enable(store.checkout, source)
    return team_plugin.is_enabled(store.checkout)


@command(app, "init", _show_init, takes_yes=True)
def init(
    store: Store,
    project: Annotated[bool, flag("--project", "Also opt this repository in to checked-in rules.")] = False,
    source: Annotated[
        str | None,
        text(
            "Enable the plugin for teammates, from this GitHub repository, git URL or folder.",
            "--team-plugin",
            metavar="SOURCE",
        ),
    ] = None,
    client: Clients = None,
    starter: Annotated[bool, flag("--starter", "Add a few starter lessons.")] = False,
    backfill: Annotated[bool, flag("--backfill", "Record past sessions, without asking.")] = False,
    link: Annotated[bool, flag("--link", "Put claude-memory in ~/.local/bin, for your own shell.")] = False,
    allow: Annotated[bool, flag("--sandbox", "Let the Bash sandbox write to the store.")] = False,
    mcp: Annotated[
        list[str] | None, text("Register the MCP server with Claude Code or Claude Desktop.", metavar="code|desktop")
    ] = None,
) -> Initialised | AgentsSetUp:
    """Install the skill, its commands and its hooks."""
    if names := other_clients(client):
        if project or source or starter or backfill or allow or mcp:
            raise BadInput("Run `init --client NAME` by itself, and `init` with the other options apart from it.")
        return set_up_agents(store, names)
    clients = [client.lower().removeprefix("claude-") for client in mcp or ()]
    if set(clients) - set(mcp_config.CLIENTS):
        raise BadInput("--mcp takes `code` or `desktop`.")
    if allow and store.actor.is_agent:
        raise BadInput(f"Only the user may widen the sandbox. {sandbox.FIX}")
    if source and store.actor.is_agent:
        raise BadInput("Only the user may have teammates run a plugin. They can run this in their own terminal.")
    chosen = team_plugin.source_of(source) if source else None
    installed = setup.init(store, project or bool(source), clients, link)
    has_team_plugin = bool(installed.project) and _offer_to_teammates(store, chosen)
    if not allow and not store.actor.is_agent and "--json" not in sys.argv and sandbox.needs_allowance():
        allow = confirmed(f"{_SANDBOXED} Add the store to sandbox.filesystem.allowWrite in your settings.json?")
    allowed_in = sandbox.allow() if allow else None
    lessons = importing.run(store, bundled_files.path("templates", "starter.md"), "global") if starter else None
    past = store.client.transcripts.find(subagents=False)
    if not backfill and installed.files and past and "--json" not in sys.argv:
        backfill = confirmed(f"{RECORDED}\nAlso record your {plain.count(len(past), 'past session')}?")
    captured = capture.history(store, []) if backfill else None
    waiting, offer = pages.waiting_by_project(store), orphaned_sessions.offer(store)
    return Initialised(
        installed,
        lessons,
        len(past),
        captured,
        waiting,
        offer,
        allowed_in,
        sandbox.needs_allowance(),
        has_team_plugin,
        team_plugin.install_step(store.checkout) if store.checkout and has_team_plugin else "",
        other_agents.found_but_not_set_up(),
    )
