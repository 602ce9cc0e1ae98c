"""What Claude Code's variables say of the session that started this process, and where it keeps its files."""

import json
import os

from claude_memory.core.places import config_folder

# Set for a client that we start, so that our hooks in it do nothing.
NESTED = "CLAUDE_MEMORY_NESTED"
SESSION = "CLAUDE_CODE_SESSION_ID"
_ENTRYPOINT = "CLAUDE_CODE_ENTRYPOINT"
_FOR_A_PERSON = ("claude-desktop", "claude-vscode")  # though they drive the SDK
_SCRIPTED = ("sdk", "claude-code-github-action")


def session() -> str | None:
    return os.environ.get(SESSION) or None


def launch_folder() -> str | None:
    return os.environ.get("CLAUDE_PROJECT_DIR")


def is_ours() -> bool:
    return bool(os.environ.get(NESTED))


def is_claudes_shell() -> bool:
    if os.environ.get("CLAUDE_CODE_CHILD_SESSION"):
        return True
    return bool(os.environ.get("CLAUDECODE")) and not _is_ide_terminal()


def _is_ide_terminal() -> bool:
    """IDE extensions set CLAUDECODE in the user's own terminal too, but no session."""
    if session() or os.environ.get(_ENTRYPOINT):
        return False
    in_ide = os.environ.get("CLAUDE_CODE_SSE_PORT") or os.environ.get("TERM_PROGRAM") == "vscode"
    return bool(in_ide) or os.isatty(0)


def scripted_by() -> str:
    return if_scripted(os.environ.get(_ENTRYPOINT, ""), os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0")


def if_scripted(entrypoint: str, is_marked: bool) -> str:
    """The entrypoint of a run under `-p`, the SDK or CI. For any other, nothing."""
    if entrypoint in _FOR_A_PERSON:
        return ""
    if entrypoint.startswith(_SCRIPTED):
        return entrypoint
    return (entrypoint or "sdk") if is_marked else ""


def own_folders() -> list[str]:
    return [os.path.join(config_folder(), "plans"), transcripts_folder()]


def user_config_file() -> str:
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json")


def transcripts_folder() -> str:
    return os.path.join(config_folder(), "projects")


def settings(project_root: str) -> list[dict[str, object]]:
    """The user's settings, then the project's, then its local ones."""
    own = [os.path.join(project_root, ".claude", name) for name in ("settings.json", "settings.local.json")]
    return [_settings(path) for path in (os.path.join(config_folder(), "settings.json"), *own)]


def _settings(path: str) -> dict[str, object]:
    try:
        with open(path, "rb") as file:
            return dict(json.load(file))
    except (OSError, ValueError, TypeError):
        return {}  # The client ignores such a file too.
