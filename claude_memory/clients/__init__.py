"""One package for each agent's client. Nothing else knows its payloads, tool names, variables or files.

This module finds out which client, and which actor, started the process.
"""

from __future__ import annotations

import os

from claude_memory.clients.claude_code import ClaudeCode, environment
from claude_memory.core import actor
from claude_memory.core.actor import Actor
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.client import Client

# The names of the supported clients besides Claude Code.
OTHER_CLIENT_NAMES = ("codex", "gemini", "copilot")
# The environment variable that each of those clients sets in its shell.
_SHELL_VARIABLE_BY_CLIENT = {"codex": "CODEX_THREAD_ID", "gemini": "GEMINI_CLI", "copilot": "COPILOT_CLI"}
# These show that an agent runs the shell, but lead to no client that we support.
_UNKNOWN_AGENT_VARIABLES = (
    "AI_AGENT",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CURSOR_AGENT",
    "OPENCODE",
    "CLINE_ACTIVE",
)


def client_named(name: str) -> Client:
    """Import and return the client with this name. Any unknown name gives Claude Code."""
    if name == "codex":
        from claude_memory.clients.codex import Codex

        return Codex()
    if name == "gemini":
        from claude_memory.clients.gemini import Gemini

        return Gemini()
    if name == "copilot":
        from claude_memory.clients.copilot import Copilot

        return Copilot()
    return ClaudeCode()


def current_client() -> Client:
    """Return the client in whose shell this process runs. The default is Claude Code."""
    for client_name, variable in _SHELL_VARIABLE_BY_CLIENT.items():
        if os.environ.get(variable):
            return client_named(client_name)
    return ClaudeCode()


def detect_actor() -> Actor:
    """Return the agent or the person who started this process, judging by its environment variables."""
    client = current_client()
    if client.name in OTHER_CLIENT_NAMES:
        return Actor(client.name, is_agent=True, session=client.current_session_id() or "")
    if environment.is_claudes_shell():
        return actor.CLAUDE._replace(session=environment.current_session_id() or "")
    if any(os.environ.get(variable) for variable in _UNKNOWN_AGENT_VARIABLES):
        return Actor("agent", is_agent=True)
    return actor.current_person()
