"""One package for each agent's client. Nothing else knows its payloads, tool names, variables or files."""

from __future__ import annotations

import os

from claude_memory.clients.claude_code import ClaudeCode, environment
from claude_memory.core import actor
from claude_memory.core.actor import Actor
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.client import Client

OTHERS = ("codex", "gemini", "copilot")
# Set in each one's shell.
_SHELL_SIGNS = {"codex": "CODEX_THREAD_ID", "gemini": "GEMINI_CLI", "copilot": "COPILOT_CLI"}
_UNKNOWN_AGENTS = (
    "AI_AGENT",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CURSOR_AGENT",
    "OPENCODE",
    "CLINE_ACTIVE",
)


def named(name: str) -> Client:
    """Any other name is Claude Code's."""
    if name not in OTHERS:
        return ClaudeCode()
    client: Client = getattr(__import__(f"claude_memory.clients.{name}", fromlist=["_"]), name.title())()
    return client


def current() -> Client:
    """The one in whose shell this process runs."""
    return named(next((name for name, sign in _SHELL_SIGNS.items() if os.environ.get(sign)), ""))


def actor_of_shell() -> Actor:
    """Whoever started this process."""
    if (client := current()).name in OTHERS:
        return Actor(client.name, is_agent=True, session=client.session() or "")
    if environment.is_claudes_shell():
        return actor.CLAUDE._replace(session=environment.session() or "")
    return Actor("agent", is_agent=True) if any(map(os.environ.get, _UNKNOWN_AGENTS)) else actor.person()
