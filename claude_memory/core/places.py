"""Where Claude Code's configuration and our store lie on this machine."""

import os


def config_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def store_folder() -> str:
    chosen = os.environ.get("CLAUDE_MEMORY_HOME")
    return os.path.abspath(os.path.expanduser(chosen)) if chosen else os.path.join(config_folder(), "memory")
