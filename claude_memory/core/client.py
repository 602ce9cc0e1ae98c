"""What the rest of the program may ask of an agent's client. Each package in clients/ answers for one.

Only type checking imports this. The parts are apart so that a hook loads only those that it uses.
"""

from typing import Any, Protocol

from claude_memory.core.events import Answer, HookEvent
from claude_memory.core.transcript import Act, Given, Transcript


class Transcripts(Protocol):
    LAG_SECONDS: float  # how long after a prompt is sent the transcript may still lack it

    def find(self, paths: list[str] | None = None, subagents: bool = True) -> list[str]:
        """The transcripts in these files and folders, or in all history, oldest first."""

    def of_session(self, session: str) -> str | None: ...

    def session_of(self, path: str) -> str: ...

    def of_subagents(self, path: str, since: float = 0) -> list[str]: ...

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
        """`words` asks for what was said, and `calls` for each call in full. `in_bulk` loads a faster parser."""

    def latest_acts(self, path: str) -> list[Act]:
        """The current turn, with its calls in full, and the reply before it."""

    def given(self, path: str) -> list[Given]:
        """What hooks added to the session, and the instruction files that it loaded, as far as it records them."""

    def growth(self, path: str, offset: int) -> int:
        """By how many tokens the conversation has grown since the transcript had that size. Vast, if it was cut."""

    def may_be_scripted(self, path: str) -> bool:
        """A quick look, which spares reading the transcripts of attended sessions."""


class Instructions(Protocol):
    """The instruction files that the client loads by itself."""

    def are_loaded(self, agent_type: str | None, root: str) -> bool: ...

    def at_start(self, root: str) -> dict[str, str]:
        """The text of each, by path."""


class OwnMemory(Protocol):
    """The notes that the client keeps by itself. We only ever read them."""

    def loaded_index(self, project_folder: str) -> str: ...

    def statements_in(self, index: str) -> list[str]: ...

    def is_note(self, path: str, project_folder: str) -> bool: ...

    def is_feedback(self, path: str) -> bool: ...

    def holding(self, project_folder: str, text: str) -> str | None:
        """A file that says much the same as this text."""

    def project_of(self, path: str) -> str | None:
        """The project that a note or a folder of notes is about."""


class Client(Protocol):
    name: str  # as `--client` takes it
    takes_context_before_a_call: bool
    starts_again_after_compaction: bool  # with the event for a session's start
    may_save_unasked: bool  # by a setting of its own, which covers any `add-pattern` that a hook lets through
    saving_hint: str  # for the standing instruction

    @property
    def transcripts(self) -> Transcripts: ...

    @property
    def instructions(self) -> Instructions: ...

    @property
    def own_memory(self) -> OwnMemory: ...

    def session(self) -> str | None:
        """The id of the session that started this process."""

    def own_folders(self) -> list[str]:
        """Where it keeps its plans and notes."""

    def launch_folder(self) -> str | None: ...

    def scripted_by(self) -> str:
        """What drives the session that started this process, if no person does."""

    def is_ours(self) -> bool:
        """Whether `ask_model` started the session. Hooks then do nothing."""

    def event(self, payload: dict[str, Any]) -> HookEvent | None:
        """None for one that we do not handle."""

    def output(self, event: HookEvent, answer: Answer) -> str:
        """What the hook prints. A client that cannot ask the user turns an `ask` into a `deny`."""

    def ask_model(self, instructions: str, question: str, schema: object, timeout: float, folders: list[str]) -> Any:
        """One structured answer, with no tools, under the settings of the first of these folders that has any."""
