"""Who is using the store. Each door says so."""

from __future__ import annotations

import os

from claude_memory.light_typing import NamedTuple


class Actor(NamedTuple):
    """Who is acting. An agent sees no private pattern, and saves only claims unless it quotes the user."""

    name: str
    is_agent: bool
    has_consent: bool = False  # it says that the user has agreed
    session: str = ""  # tells its changes from those of another agent of its name, if its client says

    @property
    def speaks_for_user(self) -> bool:
        """Whether it may set or lift a firm guard, overrule the user's words, or write in a repository unasked."""
        return self.has_consent or not self.is_agent

    def reading_for_a_model(self) -> Actor:
        """This actor, seeing only what an agent may. For output that goes to a model, whoever asked for it."""
        return self._replace(is_agent=True, has_consent=self.speaks_for_user)


CLAUDE = Actor("claude", is_agent=True)
MCP_CLIENT = Actor("mcp client", is_agent=True)
# A hook's output reaches the model, so it has an agent's rights.
HOOK = Actor("hook", is_agent=True)


def person() -> Actor:
    return Actor(os.environ.get("USER") or os.environ.get("USERNAME") or "user", is_agent=False)
