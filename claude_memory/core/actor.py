"""Who is using the store. Each door says so."""

import os
from typing import NamedTuple

# Set in the shells of Claude Code, Codex, Cursor, Gemini, Copilot and others.
_AGENT_SHELLS = (
    "CLAUDE_CODE_CHILD_SESSION",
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


class Actor(NamedTuple):
    """An agent sees no private pattern, and saves only claims unless it quotes the user."""

    name: str
    is_agent: bool
    has_consent: bool = False  # it says that the user has agreed
    session: str = ""  # tells its changes from those of another agent of its name, if its client says

    @property
    def speaks_for_user(self) -> bool:
        """Whether it may set or lift a firm guard, overrule the user's words, or write in a repository unasked."""
        return self.has_consent or not self.is_agent

    def reading_for_a_model(self) -> "Actor":
        """For output that goes to a model, whoever asked for it."""
        return self._replace(is_agent=True, has_consent=self.speaks_for_user)


CLAUDE = Actor("claude", is_agent=True)
MCP_CLIENT = Actor("mcp client", is_agent=True)
# A hook's output reaches the model, so it has an agent's rights.
HOOK = Actor("hook", is_agent=True)


def person() -> Actor:
    return Actor(os.environ.get("USER") or os.environ.get("USERNAME") or "user", is_agent=False)


def of_shell() -> Actor:
    """Whoever started this process."""
    as_claude = CLAUDE._replace(session=os.environ.get("CLAUDE_CODE_SESSION_ID", ""))
    other = Actor("agent", is_agent=True, session=os.environ.get("CODEX_THREAD_ID", ""))
    if os.environ.get("CLAUDECODE") and not _is_ide_terminal():
        return as_claude
    if any(map(os.environ.get, _AGENT_SHELLS)):
        return as_claude if os.environ.get("CLAUDE_CODE_CHILD_SESSION") else other
    return person()


def _is_ide_terminal() -> bool:
    """IDE extensions set CLAUDECODE in the user's own terminal too, but no session."""
    if os.environ.get("CLAUDE_CODE_SESSION_ID") or os.environ.get("CLAUDE_CODE_ENTRYPOINT"):
        return False
    in_ide = os.environ.get("CLAUDE_CODE_SSE_PORT") or os.environ.get("TERM_PROGRAM") == "vscode"
    return bool(in_ide) or os.isatty(0)
