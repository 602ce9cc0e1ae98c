"""`init --client`, which sets up Codex, Gemini or Copilot, and the messages that it shares with plain `init`."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.cli.output import warn
from claude_memory.cli.user_input import ask_yes_or_no
from claude_memory.install import other_agents, setup
from claude_memory.store.store import Store

DIARY_NOTICE = """\
Each session now gets a diary entry in the store: your own words, the files edited,
commits, and commands that failed. Tool output, long pastes, credentials and
<private>…</private> spans are left out. Nothing leaves this machine unless you sync.
To leave a project out: claude-memory config exclude_projects PATH"""


class AgentsSetUp(NamedTuple):
    agents: list[other_agents.AgentInstallResult]
    link: str | None  # the path of the link to the program, if one was written


def set_up_agents(store: Store, agent_names: list[str]) -> AgentsSetUp:
    """Install claude-memory into each named agent, after asking whether the agent may save without a prompt."""
    is_permitted_by_agent = {name: _ask_to_write_permission_settings(store, name) for name in agent_names}
    agents, link_path = setup.init_other_agents(store, is_permitted_by_agent)
    return AgentsSetUp(agents, link_path)


def _ask_to_write_permission_settings(store: Store, agent_name: str) -> bool:
    """Show the settings that the agent needs to save without a prompt, and return True if the user agrees to them.

    Return False without asking if the agent can already save.
    """
    agent_setup = other_agents.load_agent_setup(agent_name)
    if other_agents.may_save_without_prompt(agent_setup):
        return False

    for path, setting in agent_setup.permission_files.items():
        warn(f"To save with no prompt, {agent_setup.title} needs this in {os.path.join(agent_setup.home, path)}:")
        warn(setting)

    if store.actor.has_consent:
        return True
    if store.actor.is_agent:
        return False
    return ask_yes_or_no("Write it?", default=True)


def format_agents_set_up(result: AgentsSetUp) -> Iterator[str]:
    for agent in result.agents:
        if agent.files:
            yield f"Set up {agent.client}. {agent.next_step}"
        else:
            yield f"Up to date: {agent.client}. {agent.next_step}"
        for path in agent.kept:
            yield f"  Left your own {path} alone."
        if not agent.may_save:
            yield "  It can't save a correction unasked. To write the setting shown above, run this again with --yes."

    yield from format_program_link(result.link)
    if any(agent.files for agent in result.agents):
        yield DIARY_NOTICE


def format_program_link(link_path: str | None) -> Iterator[str]:
    """Yield a line saying that a link to the program was written, and a hint if its folder is not on PATH."""
    if not link_path:
        return

    yield f"Wrote {link_path}"
    folder = os.path.dirname(link_path)
    if folder not in os.get_exec_path():
        yield f"Add {folder} to your PATH."
