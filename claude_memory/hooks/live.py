"""A judge for a call that is happening now."""

from claude_memory.core.calls import ToolCall
from claude_memory.guards.evaluator import Judge
from claude_memory.guards.scene import Scene
from claude_memory.hooks import asked
from claude_memory.hooks.call import Call


class _LiveScene(Scene):
    def __init__(self, call: Call, is_own: bool) -> None:
        store = call.store
        super().__init__(store.checkout.root if store.checkout else store.project_key, call.session)
        self._call, self.is_own = call, is_own

    def was_asked(self, words: str) -> bool:
        return asked.was_asked(self._call, words)


def judge(call: Call, tool_call: ToolCall, is_own: bool = True) -> Judge:
    return Judge(tool_call, _LiveScene(call, is_own))
