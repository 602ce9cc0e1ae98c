"""The context in which a hook judges a call."""

from __future__ import annotations

from functools import cached_property

from claude_memory.core import projects
from claude_memory.guards.context import GuardContext
from claude_memory.guards.project_guards import ProjectGuards
from claude_memory.guards.user_requests import TurnRequests, UserRequest
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.session import Hook

if TYPE_CHECKING:
    from claude_memory.core.transcript import Act


class HookContext(GuardContext):
    """The context of a call in a live session, which knows the session's state and what the user has asked for."""

    def __init__(self, hook: Hook, project: ProjectGuards) -> None:
        store = project.store
        if store.checkout:
            super().__init__(store.checkout.root, hook.session.guard_state)
        else:
            super().__init__(store.project_key, hook.session.guard_state)

        self._hook = hook
        self.is_call_project = project.is_call_project
        self.client_folders = store.client.own_folders()

        launch_folder = store.client.launch_folder() or hook.event.cwd or store.folder
        launch_checkout = projects.find_checkout(launch_folder)
        if launch_checkout:
            self.session_root = launch_checkout.root
        else:
            self.session_root = launch_folder

    def user_asked_for(self, request: UserRequest) -> bool:
        """True if the user made the request in this turn, by the transcript or, if that lags, by session state."""
        if self._turn_requests.has_request(request):
            return True
        if not self._transcript_lags:
            return False
        return self.state.has_prompt_request(request.key)

    @cached_property
    def _latest_acts(self) -> list[Act]:
        """The current turn as the transcript has it, which alone shows answers, plans and who wrote a prompt."""
        return self._hook.store.client.transcripts.latest_acts(self._hook.event.transcript)

    @cached_property
    def _transcript_lags(self) -> bool:
        """True if the transcript does not hold the user's latest prompt yet."""
        if not self.state.has_recorded_prompt:
            return False
        return not any(act.opens_turn and self.state.is_latest_prompt(act.text) for act in self._latest_acts)

    @cached_property
    def _turn_requests(self) -> TurnRequests:
        """What the user has said in the current turn, as far as the transcript and the session's state show it."""
        from claude_memory.core.transcript import Act

        if not self._transcript_lags:
            return TurnRequests(self._latest_acts)
        if self.state.prompt_is_yes.is_set:
            # The missing prompt agrees to whatever the agent last offered.
            return TurnRequests([*self._latest_acts, Act("said", "", "", "", "yes")])

        # An answer to a question, or the reason for a rejection, belongs to this turn if nothing has followed it.
        messages = [act for act in self._latest_acts if act.kind != "call"]
        if messages and messages[-1].is_user_message and not messages[-1].opens_turn:
            return TurnRequests([messages[-1]])
        return TurnRequests()
