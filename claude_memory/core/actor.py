"""Who is using the store: a person or an agent. Each interface (CLI, hooks, MCP, web) names its actor."""

from __future__ import annotations

import os

from claude_memory.light_typing import NamedTuple


class Actor(NamedTuple):
    """A person or an agent. An agent sees no private pattern, and saves only claims unless it quotes the user."""

    name: str
    is_agent: bool
    has_consent: bool = False  # the agent says that the user has agreed
    session: str = ""  # distinguishes two agents of the same name, if their client reports a session id

    @property
    def has_user_authority(self) -> bool:
        """True for a person, or for an agent that has the user's consent.

        Only such an actor may set or lift an ask or deny guard, overrule the user's words, or write in a repository
        without being asked.
        """
        return self.has_consent or not self.is_agent

    def with_agent_visibility(self) -> Actor:
        """Return a copy of this actor that keeps its authority but sees only what an agent may see.

        Use it for output that goes to a model, even when a person asked for that output.
        """
        return self._replace(is_agent=True, has_consent=self.has_user_authority)


CLAUDE = Actor("claude", is_agent=True)
MCP_CLIENT = Actor("mcp client", is_agent=True)
# A hook's output reaches the model, so it has an agent's rights.
HOOK = Actor("hook", is_agent=True)


def current_person() -> Actor:
    """Return the actor for the person who is logged in."""
    login_name = os.environ.get("USER") or os.environ.get("USERNAME") or "user"
    return Actor(login_name, is_agent=False)
