"""Where Claude Code keeps its files."""

import os

from claude_memory.core.places import config_folder

# Set for a client that we start, so that our hooks in it do nothing.
NESTED = "CLAUDE_MEMORY_NESTED"


def user_config_file() -> str:
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json")


def transcripts_folder() -> str:
    return os.path.join(config_folder(), "projects")


def current_session() -> str | None:
    return os.environ.get("CLAUDE_CODE_SESSION_ID") or None
