"""What Claude Code's environment variables say of the session that started this process, and where its files are."""

import json
import os

from claude_memory.core.places import config_folder

# We set this for a Claude Code process that we start, so that our hooks in that process do nothing.
NESTED_VARIABLE = "CLAUDE_MEMORY_NESTED"
SESSION_VARIABLE = "CLAUDE_CODE_SESSION_ID"
_ENTRYPOINT_VARIABLE = "CLAUDE_CODE_ENTRYPOINT"
_ATTENDED_ENTRYPOINTS = ("claude-desktop", "claude-vscode")  # A person uses these, although they drive the SDK.
_UNATTENDED_ENTRYPOINT_PREFIXES = ("sdk", "claude-code-github-action")


def current_session_id() -> str | None:
    """Return the id of the Claude Code session that started this process, if any."""
    return os.environ.get(SESSION_VARIABLE) or None


def session_start_folder() -> str | None:
    """Return the folder in which the Claude Code session was started, if its environment says."""
    return os.environ.get("CLAUDE_PROJECT_DIR")


def is_nested_session() -> bool:
    """True if this process runs under a Claude Code session that claude-memory itself started."""
    return bool(os.environ.get(NESTED_VARIABLE))


def is_claudes_shell() -> bool:
    """True if Claude Code, and not a person at a terminal, started this process."""
    if os.environ.get("CLAUDE_CODE_CHILD_SESSION"):
        return True
    return bool(os.environ.get("CLAUDECODE")) and not _is_users_own_terminal()


def _is_users_own_terminal() -> bool:
    """True if a person is typing here, though CLAUDECODE is set. IDE extensions set it in their terminals too."""
    if current_session_id() or os.environ.get(_ENTRYPOINT_VARIABLE):
        return False
    if os.environ.get("CLAUDE_CODE_SSE_PORT") or os.environ.get("TERM_PROGRAM") == "vscode":
        return True
    return os.isatty(0)


def current_unattended_entrypoint() -> str:
    """Return the entrypoint, such as "sdk-cli", of the current session if it is unattended, and otherwise ""."""
    entrypoint = os.environ.get(_ENTRYPOINT_VARIABLE, "")
    is_marked_unattended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
    return entrypoint_if_unattended(entrypoint, is_marked_unattended=is_marked_unattended)


def entrypoint_if_unattended(entrypoint: str, *, is_marked_unattended: bool) -> str:
    """Return the entrypoint of a run under `claude -p`, the SDK or CI. For a run that a person attends, return ""."""
    if entrypoint in _ATTENDED_ENTRYPOINTS:
        return ""
    if entrypoint.startswith(_UNATTENDED_ENTRYPOINT_PREFIXES):
        return entrypoint
    if is_marked_unattended:
        return entrypoint or "sdk"
    return ""


def plan_and_note_folders() -> list[str]:
    """Return the folders in which Claude Code keeps its plans and its auto memory notes."""
    return [os.path.join(config_folder(), "plans"), transcripts_folder()]


def user_config_file() -> str:
    """Return the path of Claude Code's .claude.json, which lists the user's MCP servers."""
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~")
    return os.path.join(folder, ".claude.json")


def transcripts_folder() -> str:
    """Return the folder in which Claude Code keeps each project's transcripts and auto memory."""
    return os.path.join(config_folder(), "projects")


def load_settings_layers(project_root: str) -> list[dict[str, object]]:
    """Return Claude Code's user, project and local settings, in that order. A later layer overrides an earlier."""
    return [
        _load_settings_file(os.path.join(config_folder(), "settings.json")),
        _load_settings_file(os.path.join(project_root, ".claude", "settings.json")),
        _load_settings_file(os.path.join(project_root, ".claude", "settings.local.json")),
    ]


def _load_settings_file(path: str) -> dict[str, object]:
    try:
        with open(path, "rb") as file:
            return dict(json.load(file))
    except (OSError, ValueError, TypeError):
        return {}  # Claude Code ignores a missing or invalid file too.
