"""Where Copilot keeps its files."""

from __future__ import annotations

import os


def home() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("COPILOT_HOME") or "~/.copilot"))


def transcript_of(session: str) -> str:
    return os.path.join(home(), "session-state", os.path.basename(session), "events.jsonl")
