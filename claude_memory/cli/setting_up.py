"""The questions and answers of `init --client`, and the lines that it shares with plain `init`."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.cli.command import confirmed
from claude_memory.cli.output import warn
from claude_memory.install import other_agents, setup
from claude_memory.store.store import Store

RECORDED = """\
Each session now gets a diary entry in the store: your own words, the files edited,
commits, and commands that failed. Tool output, long pastes, credentials and
<private>…</private> spans are left out. Nothing leaves this machine unless you sync.
To leave a project out: claude-memory config exclude_projects PATH"""


class AgentsSetUp(NamedTuple):
    agents: list[other_agents.SetUp]
    link: str | None


def show_link(link: str | None) -> Iterator[str]:
    if link:
        yield f"Wrote {link}"
        if (folder := os.path.dirname(link)) not in os.get_exec_path():
            yield f"Add {folder} to your PATH."


def show_agents(result: AgentsSetUp) -> Iterator[str]:
    for one in result.agents:
        yield f"{'Set up' if one.files else 'Up to date:'} {one.client}. {one.next_step}"
        yield from (f"  Left your own {path} alone." for path in one.kept)
        if not one.may_save:
            yield "  It can't save a correction unasked. To write the setting shown above, run this again with --yes."
    yield from show_link(result.link)
    if any(one.files for one in result.agents):
        yield RECORDED


def set_up_agents(store: Store, names: list[str]) -> AgentsSetUp:
    permitted = {}
    for name in names:
        wanted, permitted[name] = other_agents.setup_of(name), False
        if not other_agents.may_save(wanted):
            for path, setting in wanted.permission.items():
                warn(f"To save with no prompt, {wanted.title} needs this in {os.path.join(wanted.home, path)}:")
                warn(setting)
            permitted[name] = store.actor.has_consent or (
                not store.actor.is_agent and confirmed("Write it?", default=True)
            )
    return AgentsSetUp(*setup.init_agents(store, permitted))
