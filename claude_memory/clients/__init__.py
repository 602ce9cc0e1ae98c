"""One package for each agent's client. Nothing else knows its payloads, tool names, variables or files."""

from __future__ import annotations

import os

from claude_memory.clients.claude_code import ClaudeCode, environment
from claude_memory.core import actor
from claude_memory.core.actor import Actor
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.client import Client

# Set in the shells of Codex, Cursor, Gemini, Copilot and others.
_OTHER_AGENTS = (
    "AI_AGENT",
    "CODEX_SANDBOX",
    "CODEX_THREAD_ID",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "COPILOT_CLI",
    "OPENCODE",
    "CLINE_ACTIVE",
)


def current() -> Client:
    return ClaudeCode()


def actor_of_shell() -> Actor:
    """Whoever started this process."""
    if environment.is_claudes_shell():
        return actor.CLAUDE._replace(session=environment.session() or "")
    if any(map(os.environ.get, _OTHER_AGENTS)):
        return Actor("agent", is_agent=True, session=os.environ.get("CODEX_THREAD_ID", ""))
    return actor.person()
