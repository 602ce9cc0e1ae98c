"""What Codex, Gemini and Copilot have in common as a `Client`."""

from __future__ import annotations

import os

from claude_memory.clients.claude_code import ClaudeCode
from claude_memory.core import files, limits
from claude_memory.core.errors import Unusable
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.client import Instructions, OwnMemory


class _NoOwnMemory:
    """Theirs is off by default, or not on this machine."""

    def loaded_index(self, project_folder: str) -> str:
        return ""

    def statements_in(self, index: str) -> list[str]:
        return []

    def is_note(self, path: str, project_folder: str) -> bool:
        return False

    def is_feedback(self, path: str) -> bool:
        return False

    def holding(self, project_folder: str, text: str) -> str | None:
        return None

    def project_of(self, path: str) -> str | None:
        return None


class OtherAgent(ClaudeCode):
    """It keeps from Claude Code only what is not about a session: all transcripts, and the model that reflects."""

    loaded_bytes = limits.TARGET_BYTES  # of an instruction file

    def instruction_files(self, root: str) -> list[str]:
        raise NotImplementedError

    @property
    def instructions(self) -> Instructions:
        return self

    @property
    def own_memory(self) -> OwnMemory:
        return _NoOwnMemory()

    def are_loaded(self, agent_type: str | None, root: str) -> bool:
        """A subagent is told all, since it may inherit nothing."""
        return agent_type is None

    def at_start(self, root: str) -> dict[str, str]:
        texts = {}
        for path in filter(os.path.isfile, self.instruction_files(root)):
            try:
                texts[path] = (files.read(path, self.loaded_bytes) or b"").decode("utf-8-sig", errors="replace")
            except (OSError, Unusable):
                continue  # The brief then says all that it holds.
        return texts

    def launch_folder(self) -> str | None:
        return None

    def scripted_by(self) -> str:
        """Only the transcript tells."""
        return ""
