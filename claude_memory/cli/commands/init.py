"""`claude-memory init`: installs the plugin into Claude Code. cli/agent_setup.py does so for the other agents."""

import sys
from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli import formatting
from claude_memory.cli.agent_setup import (
    DIARY_NOTICE,
    AgentsSetUp,
    format_agents_set_up,
    format_program_link,
    set_up_agents,
)
from claude_memory.cli.command import command
from claude_memory.cli.options import ClientNames, flag_option, parse_client_names, text_option
from claude_memory.cli.output import warn
from claude_memory.cli.user_input import ask_yes_or_no
from claude_memory.clients.claude_code import sandbox, team_plugin
from claude_memory.core import json_data, places
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import JsonObject
from claude_memory.diary import capture
from claude_memory.install import mcp_config, other_agents, setup
from claude_memory.learn import pages
from claude_memory.sharing.exchange import importing
from claude_memory.sharing.team.opt_in import OptInResult
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import orphaned_sessions

app = typer.Typer()

_AUTO_APPROVAL_NOTICE = """\
Claude saves your corrections without a permission prompt: a hook approves a lone
`claude-memory` call that reads memory or adds to it, and nothing else.
To be asked each time: claude-memory config hooks_off approval"""
_SANDBOX_NOTICE = "Claude Code's Bash sandbox keeps Claude from saving to the store."
_TEAM_PLUGIN_NOTICE = "Commit .claude/settings.json too. Teammates who trust this folder get the plugin and its guards"
_NO_TEAM_PLUGIN_NOTICE = """\
Teammates get the text of shared rules from CLAUDE.md. Until they install the plugin, no guard stops their calls.
To enable it in this repository's settings: claude-memory init --project --team-plugin OWNER/REPO"""


class InitOutput(NamedTuple):
    installed: setup.InstallResult
    starter: importing.ImportResult | None  # the starter lessons that were imported
    past_sessions: int
    backfill: capture.CaptureTotals | None  # the past sessions that were recorded in the diary
    waiting: dict[str, int]  # the number of prompts that wait for /reflect, by project
    adoption: orphaned_sessions.AdoptionOffer
    sandbox_allowed_in: str | None  # the settings file that now lets the sandbox write to the store
    sandbox_blocks_saving: bool
    teammates_get_plugin: bool
    teammates_step: str  # the command that teammates must run to get the plugin, if any
    other_agents: list[str]  # those that are on this machine, and not set up

    def as_data(self) -> JsonObject:
        """Return this result as JSON data, with the fields of `installed` at the top level."""
        fields = json_data.to_json_data(self._asdict())
        installed_fields = fields.pop("installed")
        return {**installed_fields, **fields}


def _format_init_result(result: InitOutput | AgentsSetUp) -> Iterator[str]:
    """Yield the output of `init`: what was installed, what is now recorded, and what the user can do next."""
    if isinstance(result, AgentsSetUp):
        yield from format_agents_set_up(result)
        return

    yield from _format_installed_files(result.installed)
    if result.sandbox_allowed_in:
        yield f"Let the Bash sandbox write to the store, in {result.sandbox_allowed_in}"
    if result.sandbox_blocks_saving:
        yield f"{_SANDBOX_NOTICE} {sandbox.HOW_TO_ALLOW}"

    if result.starter:
        lessons = plain.format_count(result.starter.added, "starter lesson")
        yield f"Added {lessons}; `claude-memory undo` takes them back."
        for example in result.starter.examples:
            yield f"  {example}"

    if result.installed.project:
        yield from _format_repository_setup(result.installed.project)
        yield _format_team_plugin_notice(result)

    if result.installed.files:
        yield from ("", DIARY_NOTICE, "", _AUTO_APPROVAL_NOTICE, "")
    yield from _format_past_sessions(result)

    if result.other_agents:
        titles = ", ".join(name.title() for name in result.other_agents)
        options = " ".join(f"--client {name}" for name in result.other_agents)
        yield f"Also found {titles}. For the same rules there: claude-memory init {options}"
    if result.installed.files or result.installed.mcp or result.sandbox_allowed_in:
        yield "Start a new Claude Code session, and correct Claude as you always do."


def _format_installed_files(installed: setup.InstallResult) -> Iterator[str]:
    if installed.files:
        yield f"Installed the plugin in {installed.plugin}"
    else:
        yield f"The plugin is up to date in {installed.plugin}"
    yield f"Your memory is in {installed.store}"

    for path in installed.kept:
        yield f"Set aside your edited copy as {path}"
    for path in installed.mcp:
        yield f"Registered the MCP server in {path}"
    yield from format_program_link(installed.link)


def _format_repository_setup(project: OptInResult) -> Iterator[str]:
    """Yield where the repository's checked-in rules go, and warn if git is not ready to merge or track them."""
    yield f"This repository's rules go in {project.rules_file}. Commit that folder."
    if not project.merge_driver:
        warn("Warning: git's merge driver could not be set up. After a conflict, run `claude-memory resolve`.")
    if project.ignored_by:
        warn(
            f"Warning: git ignores the rules file ({project.ignored_by}), so teammates will not get it. "
            "In .gitignore, write `.claude/*` and then `!.claude/memory/`."
        )
    if project.private_rules:
        short_ids = " ".join(rule_id[:8] for rule_id in project.private_rules)
        yield f"To share the rules that you kept for this project: claude-memory share {short_ids}"


def _format_team_plugin_notice(result: InitOutput) -> str:
    """Return a message that says whether teammates get the plugin from the repository's settings."""
    if not result.teammates_get_plugin:
        return _NO_TEAM_PLUGIN_NOTICE
    if result.teammates_step:
        return f"{_TEAM_PLUGIN_NOTICE}, once they run {result.teammates_step}."
    return f"{_TEAM_PLUGIN_NOTICE}."


def _format_past_sessions(result: InitOutput) -> Iterator[str]:
    """Yield how many past sessions were recorded or could be, and how to learn from them."""
    if result.backfill:
        yield f"Captured {plain.format_count(len(result.backfill.entries), 'past session')}."
    elif result.past_sessions and result.installed.files:
        past_sessions = plain.format_count(result.past_sessions, "past session")
        yield f"To learn from your {past_sessions}: claude-memory init --backfill"
    yield from formatting.format_waiting_prompts(
        result.waiting, "to be read. Run /reflect in each project, or `/reflect all` once"
    )
    yield from formatting.format_adoption_offer(result.adoption)


def _parse_mcp_client_names(typed_names: list[str]) -> list[str]:
    """Return the values of --mcp as "code" or "desktop". Raise BadInput for any other value."""
    names = [name.lower().removeprefix("claude-") for name in typed_names]
    if any(name not in mcp_config.CLIENTS for name in names):
        raise BadInput("--mcp takes `code` or `desktop`.")
    return names


def _offer_team_plugin(store: Store, source: team_plugin.MarketplaceSource | None) -> bool:
    """Enable the plugin in the repository's settings if `source` is given or the user agrees to it.

    Return True if those settings then enable the plugin.
    """
    assert store.checkout
    may_ask = (
        store.actor.has_user_authority
        and "--json" not in sys.argv
        and not team_plugin.is_enabled_for_team(store.checkout)
    )
    if not source and may_ask:
        if ask_yes_or_no("Enable the plugin in .claude/settings.json, so that teammates get the guards?"):
            question = "Where do they fetch it from? (OWNER/REPO or a git URL)"
            source = team_plugin.parse_marketplace_source(
                team_plugin.find_installation_origin() or typer.prompt(question, err=True)
            )

    if source:
        team_plugin.enable_for_team(store.checkout, source)
    return team_plugin.is_enabled_for_team(store.checkout)


def _ask_to_widen_sandbox(store: Store) -> bool:
    """True if the Bash sandbox blocks writes to the store, and the user agrees to allow them."""
    if store.actor.is_agent or "--json" in sys.argv:
        return False
    if not sandbox.needs_write_permission():
        return False
    return ask_yes_or_no(f"{_SANDBOX_NOTICE} Add the store to sandbox.filesystem.allowWrite in your settings.json?")


def _ask_to_record_past_sessions(session_count: int) -> bool:
    """True if there are past sessions, and the user agrees to record them in the diary."""
    if not session_count or "--json" in sys.argv:
        return False
    return ask_yes_or_no(f"{DIARY_NOTICE}\nAlso record your {plain.format_count(session_count, 'past session')}?")


def _run_optional_steps(
    store: Store,
    installed: setup.InstallResult,
    team_plugin_source: team_plugin.MarketplaceSource | None,
    *,
    widen_sandbox: bool,
    add_starter: bool,
    backfill: bool,
) -> InitOutput:
    """Do the steps of `init` that follow installing the plugin, each if its option was given or the user agrees."""
    has_team_plugin = False
    if installed.project:
        has_team_plugin = _offer_team_plugin(store, team_plugin_source)

    sandbox_settings_path = None
    if widen_sandbox or _ask_to_widen_sandbox(store):
        sandbox_settings_path = sandbox.allow_writes_to_store()

    starter_lessons = None
    if add_starter:
        starter_lessons = importing.import_source(store, places.bundled_path("templates", "starter.md"), "global")

    past_session_count = len(store.client.transcripts.find(subagents=False))
    if not backfill and installed.files:
        backfill = _ask_to_record_past_sessions(past_session_count)
    captured_sessions = None
    if backfill:
        captured_sessions = capture.capture_past_sessions(store, [])

    waiting_prompts = pages.count_unread_leads_by_project(store)
    adoption_offer = orphaned_sessions.build_adoption_offer(store)
    sandbox_blocks_saving = sandbox.needs_write_permission()
    teammates_step = ""
    if store.checkout and has_team_plugin:
        teammates_step = team_plugin.install_command_for_teammates(store.checkout)

    return InitOutput(
        installed=installed,
        starter=starter_lessons,
        past_sessions=past_session_count,
        backfill=captured_sessions,
        waiting=waiting_prompts,
        adoption=adoption_offer,
        sandbox_allowed_in=sandbox_settings_path,
        sandbox_blocks_saving=sandbox_blocks_saving,
        teammates_get_plugin=has_team_plugin,
        teammates_step=teammates_step,
        other_agents=other_agents.list_agents_not_set_up(),
    )


@command(app, "init", _format_init_result, takes_yes=True)
def init(
    store: Store,
    project: Annotated[bool, flag_option("--project", "Also let this repository share rules with a team.")] = False,
    team_plugin_address: Annotated[
        str | None,
        text_option(
            "Enable the plugin for teammates, from this GitHub repository, git URL or folder.",
            "--team-plugin",
            metavar="SOURCE",
        ),
    ] = None,
    client_names: ClientNames = None,
    starter: Annotated[bool, flag_option("--starter", "Add a few starter lessons.")] = False,
    backfill: Annotated[bool, flag_option("--backfill", "Record past sessions, without asking.")] = False,
    link: Annotated[bool, flag_option("--link", "Put claude-memory in ~/.local/bin, for your own shell.")] = False,
    widen_sandbox: Annotated[bool, flag_option("--sandbox", "Let the Bash sandbox write to the store.")] = False,
    mcp: Annotated[
        list[str] | None,
        text_option("Register the MCP server with Claude Code or Claude Desktop.", metavar="code|desktop"),
    ] = None,
) -> InitOutput | AgentsSetUp:
    """Install the skill, its commands and its hooks."""
    other_agent_names = parse_client_names(client_names)
    if other_agent_names:
        claude_code_options = (project, team_plugin_address, starter, backfill, widen_sandbox, mcp)
        if any(claude_code_options):
            raise BadInput("Run `init --client NAME` by itself, and `init` with the other options apart from it.")
        return set_up_agents(store, other_agent_names)

    mcp_clients = _parse_mcp_client_names(mcp or [])
    if widen_sandbox and store.actor.is_agent:
        raise BadInput(f"Only the user may widen the sandbox. {sandbox.HOW_TO_ALLOW}")
    team_plugin_source = None
    if team_plugin_address:
        if store.actor.is_agent:
            raise BadInput("Only the user may have teammates run a plugin. They can run this in their own terminal.")
        team_plugin_source = team_plugin.parse_marketplace_source(team_plugin_address)

    installed = setup.init(store, project or bool(team_plugin_address), mcp_clients, link)
    return _run_optional_steps(
        store, installed, team_plugin_source, widen_sandbox=widen_sandbox, add_starter=starter, backfill=backfill
    )
