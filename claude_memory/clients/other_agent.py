"""The base class of the Codex, Gemini and Copilot clients, and where each of the three keeps its files."""

from __future__ import annotations

import os

from claude_memory.clients.claude_code import ClaudeCode
from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.client import Instructions, OwnMemory


def codex_home() -> str:
    """Return the folder in which Codex keeps its settings and sessions."""
    folder = os.environ.get("CODEX_HOME") or "~/.codex"
    return os.path.abspath(os.path.expanduser(folder))


def gemini_home() -> str:
    """Return the folder in which Gemini keeps its settings and sessions."""
    parent = os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")
    return os.path.join(parent, ".gemini")


def copilot_home() -> str:
    """Return the folder in which Copilot keeps its settings and sessions."""
    folder = os.environ.get("COPILOT_HOME") or "~/.copilot"
    return os.path.abspath(os.path.expanduser(folder))


def copilot_transcript_path(session: str) -> str:
    return os.path.join(copilot_home(), "session-state", os.path.basename(session), "events.jsonl")


class _NoOwnMemory:
    """An `OwnMemory` that is always empty. These clients' own memory is off by default, or is not on this machine."""

    def loaded_index(self, project_folder: str) -> str:
        """Return "", since this client has no index of its own notes."""
        return ""

    def statements_in(self, index: str) -> list[str]:
        """Return no statements, since this client has no index of its own notes."""
        return []

    def is_note(self, path: str, project_folder: str) -> bool:
        """Always False, since this client keeps no notes of its own."""
        return False

    def is_feedback(self, path: str) -> bool:
        """Always False, since this client keeps no notes of the user's feedback."""
        return False

    def find_note_saying(self, project_folder: str, text: str) -> str | None:
        """Return None, since this client has no notes that could repeat the text."""
        return None

    def project_of(self, path: str) -> str | None:
        """Return None, since this client has no notes that belong to a project."""
        return None


class OtherAgent(ClaudeCode):
    """The base class of the Codex, Gemini and Copilot clients. It also serves as their `Instructions`.

    It inherits from Claude Code what does not depend on the session: the transcripts of all clients, and the model
    that is asked for a reflection.
    """

    max_instruction_file_bytes = files.MAX_TARGET_BYTES

    def instruction_files(self, root: str) -> list[str]:
        """Return the paths at which the client looks for instruction files in the project at `root`."""
        raise NotImplementedError

    @property
    def instructions(self) -> Instructions:
        """Return the object that knows which instruction files this client loads, which is the client itself."""
        return self

    @property
    def own_memory(self) -> OwnMemory:
        """Return an empty stand-in for the notes that a client keeps by itself."""
        return _NoOwnMemory()

    def are_loaded(self, agent_type: str | None, root: str) -> bool:
        """True if the agent has loaded the instruction files, which is certain only of the main agent."""
        return agent_type is None

    def read_files_loaded_at_start(self, root: str) -> dict[str, str]:
        """Return the text of each instruction file that a session loads at its start, by path."""
        text_by_path = {}
        for path in self.instruction_files(root):
            if not os.path.isfile(path):
                continue
            try:
                data = files.read(path, self.max_instruction_file_bytes) or b""
            except (OSError, Unusable):
                continue  # The file counts as not loaded, so the brief includes its rules.
            text_by_path[path] = data.decode("utf-8-sig", errors="replace")
        return text_by_path

    def launch_folder(self) -> str | None:
        """Return None, since this client does not say in which folder its session was started."""
        return None

    def scripted_by(self) -> str:
        """Return "", since only this client's transcript, and not its environment, shows that a run is unattended."""
        return ""
