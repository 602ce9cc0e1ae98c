"""Claude Code."""

from __future__ import annotations

from claude_memory.clients.claude_code import environment
from claude_memory.light_typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from claude_memory.core.client import Instructions, OwnMemory, Transcripts
    from claude_memory.core.events import Answer, HookEvent


class ClaudeCode:
    """A `Client` whose parts are imported when first used."""

    name = "claude"
    takes_context_before_a_call = True
    starts_again_after_compaction = True
    may_save_unasked = False
    saving_hint = ""

    def session(self) -> str | None:
        return environment.session()

    def own_folders(self) -> list[str]:
        return environment.own_folders()

    def launch_folder(self) -> str | None:
        return environment.launch_folder()

    def scripted_by(self) -> str:
        return environment.scripted_by()

    def is_ours(self) -> bool:
        return environment.is_ours()

    @property
    def transcripts(self) -> Transcripts:
        from claude_memory.clients import transcripts

        return transcripts

    @property
    def instructions(self) -> Instructions:
        from claude_memory.clients.claude_code import instructions

        return instructions

    @property
    def own_memory(self) -> OwnMemory:
        from claude_memory.clients.claude_code import auto_memory

        return auto_memory

    def event(self, payload: dict[str, Any]) -> HookEvent | None:
        from claude_memory.clients.claude_code import payloads

        return payloads.event(payload)

    def output(self, event: HookEvent, answer: Answer) -> str:
        from claude_memory.clients.claude_code import payloads

        return payloads.output(event, answer)

    def ask_model(self, instructions: str, question: str, schema: object, timeout: float, folders: list[str]) -> Any:
        from claude_memory.clients.claude_code import headless

        return headless.ask(instructions, question, schema, timeout, folders)
