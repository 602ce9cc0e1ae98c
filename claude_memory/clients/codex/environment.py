"""Where Codex keeps its files."""

from __future__ import annotations

import os


def home() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex"))
