"""The client for Claude Code."""

from __future__ import annotations

from claude_memory.clients.claude_code import environment
from claude_memory.light_typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from claude_memory.core.client import Instructions, OwnMemory, Transcripts
    from claude_memory.core.events import HookAnswer, HookEvent
    from claude_memory.core.json_data import JsonObject


class ClaudeCode:
    """The `Client` for Claude Code. Its parts are imported when first used, so that a hook loads only what it needs."""

    name = "claude"
    takes_context_before_a_call = True
    starts_again_after_compaction = True
    may_save_unasked = False
    saving_hint = ""

    def current_session_id(self) -> str | None:
        """Return the id of the Claude Code session that started this process, if any."""
        return environment.current_session_id()

    def own_folders(self) -> list[str]:
        """Return the folders in which Claude Code keeps its plans and notes."""
        return environment.plan_and_note_folders()

    def launch_folder(self) -> str | None:
        """Return the folder in which the Claude Code session was started, if it is known."""
        return environment.session_start_folder()

    def scripted_by(self) -> str:
        """Return the name of what drives the current session if it is unattended, and otherwise ""."""
        return environment.current_unattended_entrypoint()

    def is_started_by_us(self) -> bool:
        """True if claude-memory itself started the current session, to ask the model a question."""
        return environment.is_nested_session()

    @property
    def transcripts(self) -> Transcripts:
        """Return the module that finds and reads the transcripts of all clients."""
        from claude_memory.clients import transcripts

        return transcripts

    @property
    def instructions(self) -> Instructions:
        """Return the module that knows which instruction files, such as CLAUDE.md, Claude Code loads."""
        from claude_memory.clients.claude_code import instructions

        return instructions

    @property
    def own_memory(self) -> OwnMemory:
        """Return the module that reads the notes that Claude Code keeps by itself."""
        from claude_memory.clients.claude_code import auto_memory

        return auto_memory

    def parse_event(self, payload: JsonObject) -> HookEvent | None:
        """Parse a hook's payload. Return None for an event that we do not handle."""
        from claude_memory.clients.claude_code import payloads

        return payloads.parse_payload(payload)

    def format_answer(self, event: HookEvent, answer: HookAnswer) -> str:
        """Format our answer to an event as the JSON that the hook prints."""
        from claude_memory.clients.claude_code import payloads

        return payloads.format_hook_output(event, answer)

    def ask_model(self, instructions: str, question: str, schema: object, timeout: float, folders: list[str]) -> Any:
        """Put a question to `claude -p`, and return its answer, which follows the JSON schema."""
        from claude_memory.clients.claude_code import headless

        return headless.ask_claude(instructions, question, schema, timeout, folders)
