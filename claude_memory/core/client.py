"""The protocols through which the program talks to an agent's client. Each package in clients/ implements them.

Only type checking imports this module. The protocols are separate so that a hook loads only the parts that it uses.
"""

from typing import Any, Protocol

from claude_memory.core.events import HookAnswer, HookEvent
from claude_memory.core.json_data import JsonObject
from claude_memory.core.transcript import Act, InjectedText, Transcript


class Transcripts(Protocol):
    """Finds and reads the transcripts of a client's sessions."""

    LAG_SECONDS: float  # how long after a prompt is sent the transcript may still lack it

    def find(self, paths: list[str] | None = None, subagents: bool = True) -> list[str]:
        """Return the paths of the transcripts in these files and folders, or in all history, oldest first."""

    def find_for_session(self, session: str) -> str | None:
        """Return the path of the transcript of the session with this id, or None if there is none."""

    def session_id_of(self, path: str) -> str:
        """Return the id of the session that the transcript at `path` records."""

    def find_for_subagents(self, path: str, since: float = 0) -> list[str]:
        """Return the paths of the transcripts of a session's subagents that were written to after `since`."""

    def read(
        self,
        path: str,
        offset: int = 0,
        *,
        words: bool = True,
        calls: bool = False,
        deadline: float | None = None,
        in_bulk: bool = False,
    ) -> Transcript:
        """Parse the transcript at `path`, starting at `offset`.

        `words` includes what was said, and `calls` includes each tool call in full. `in_bulk` loads a faster parser.
        """

    def latest_acts(self, path: str) -> list[Act]:
        """Return the acts of the current turn, with its tool calls in full, and the reply before that turn."""

    def read_injected_texts(self, path: str) -> list[InjectedText]:
        """Return the text that hooks added and the instruction files that were loaded, as far as a transcript says."""

    def tokens_added_since(self, path: str, offset: int) -> int:
        """Return the number of tokens that the conversation has gained since the transcript had `offset` bytes.

        The number is very large if the transcript was truncated.
        """

    def may_be_scripted(self, path: str) -> bool:
        """True if the session may have been unattended. This quick check avoids parsing most transcripts."""


class Instructions(Protocol):
    """The instruction files, such as CLAUDE.md, that the client loads by itself."""

    def are_loaded(self, agent_type: str | None, root: str) -> bool:
        """True if the client loads its instruction files for this type of agent in this project."""

    def read_files_loaded_at_start(self, root: str) -> dict[str, str]:
        """Return the text of each instruction file that is loaded when a session starts, by path."""


class OwnMemory(Protocol):
    """The notes that the client keeps by itself. This program only reads them."""

    def loaded_index(self, project_folder: str) -> str:
        """Return the text of the notes' index that the client loads for this project."""

    def statements_in(self, index: str) -> list[str]:
        """Return the statements that the text of a notes' index makes."""

    def is_note(self, path: str, project_folder: str) -> bool:
        """True if `path` is one of the client's notes for this project."""

    def is_feedback(self, path: str) -> bool:
        """True if the note at `path` records feedback from the user."""

    def find_note_saying(self, project_folder: str, text: str) -> str | None:
        """Return the path of a note that says much the same as `text`, or None."""

    def project_of(self, path: str) -> str | None:
        """Return the project that a note or a folder of notes is about."""


class Client(Protocol):
    """An agent's client program, such as Claude Code."""

    name: str  # as `--client` takes it
    takes_context_before_a_call: bool  # a hook that runs before a tool call can add text for the model
    starts_again_after_compaction: bool  # the client sends its session-start event again after compacting
    may_save_unasked: bool  # a setting of the client approves any `add-pattern` that a hook lets through
    saving_hint: str  # is appended to the brief's instruction on how to save a pattern

    @property
    def transcripts(self) -> Transcripts: ...

    @property
    def instructions(self) -> Instructions: ...

    @property
    def own_memory(self) -> OwnMemory: ...

    def current_session_id(self) -> str | None:
        """Return the id of the session that started this process."""

    def own_folders(self) -> list[str]:
        """Return the folders in which the client keeps its plans and notes."""

    def launch_folder(self) -> str | None:
        """Return the folder in which the client was started, if it says."""

    def scripted_by(self) -> str:
        """Return what drives the session that started this process, or "" if a person does."""

    def is_started_by_us(self) -> bool:
        """True if `ask_model` started the current session. Hooks then do nothing."""

    def parse_event(self, payload: JsonObject) -> HookEvent | None:
        """Parse a hook's payload into an event. Return None for an event that this program does not handle."""

    def format_answer(self, event: HookEvent, answer: HookAnswer) -> str:
        """Format an answer as the text that the hook prints. A client that can't ask turns an `ask` into a `deny`."""

    def ask_model(self, instructions: str, question: str, schema: object, timeout: float, folders: list[str]) -> Any:
        """Ask the client's model one question, with no tools, and return its answer in the shape of `schema`.

        The client runs under the settings of the first of `folders` that has any.
        """
