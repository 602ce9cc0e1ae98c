"""Where Claude Code keeps its files."""

import json
import os

from claude_memory.core.places import config_folder

# Set for a client that we start, so that our hooks in it do nothing.
NESTED = "CLAUDE_MEMORY_NESTED"
SESSION = "CLAUDE_CODE_SESSION_ID"


def user_config_file() -> str:
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json")


def transcripts_folder() -> str:
    return os.path.join(config_folder(), "projects")


def current_session() -> str | None:
    return os.environ.get(SESSION) or None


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
