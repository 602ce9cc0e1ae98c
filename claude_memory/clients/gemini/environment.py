"""Where Gemini keeps its files."""

from __future__ import annotations

import os


def home() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")
