"""Sessions of Codex, Gemini and Copilot, played without those programs."""

import json

from support import day

SESSION = "5f1c2a9e-0000-4000-8000-00000000abcd"


class Played:
    """An attended session, with its transcript as that client writes it."""

    def __init__(self, user, client):
        self.user, self.client, self.count, cwd = user, client, 0, str(user.cwd)
        names = {
            "codex": f".codex/sessions/2030/03/01/rollout-2030-{SESSION}.jsonl",
            "gemini": f".gemini/tmp/shop/chats/session-2030-{SESSION[:8]}.jsonl",
            "copilot": f".copilot/session-state/{SESSION}/events.jsonl",
        }
        self.path = user.home / names[client]
        self.path.parent.mkdir(parents=True)
        self.typed = []
        if client == "gemini":
            (self.path.parent.parent / ".project_root").write_text(cwd)
        self.record(
            codex={"type": "session_meta", "payload": {"id": SESSION, "cwd": cwd, "originator": "codex-tui"}},
            gemini={"sessionId": SESSION, "projectHash": "0", "kind": "main"},
            copilot={"type": "session.start", "data": {"sessionId": SESSION, "context": {"cwd": cwd}}},
        )

    def record(self, **by_client):
        self.count += 1
        with self.path.open("a", encoding="utf-8") as file:
            if record := by_client.get(self.client):
                whole = record | {"id": str(self.count), "timestamp": day(0)}
                file.write(json.dumps(whole, separators=(",", ":")) + "\n")

    def say(self, text, is_typed=True):
        item = {"type": "UserMessage" if is_typed else "HookPrompt", "content": [{"text": text}], "id": str(self.count)}
        self.record(
            codex={"type": "event_msg", "payload": {"type": "item_completed", "thread_id": SESSION, "item": item}},
            gemini={"type": "user", "content": [{"text": text}]},
            copilot={"type": "user.message", "data": {"content": text}},
        )
        if is_typed and self.client == "gemini":
            self.typed.append({"sessionId": SESSION, "message": text})
            (self.path.parent.parent / "logs.json").write_text(json.dumps(self.typed))
        return self.hook("UserPromptSubmit", "BeforeAgent", prompt=text)

    def hook(self, codex, gemini, **fields):
        named = {"hook_event_name": codex if self.client == "codex" else gemini, "transcript_path": str(self.path)}
        payload = {"sessionId": SESSION} if self.client == "copilot" else named | {"session_id": SESSION}
        done = self.user.run(
            "hook", "--client", self.client, stdin=json.dumps(payload | fields | {"cwd": str(self.user.cwd)})
        )
        assert not self.user.faults()
        return done.stdout

    def call(self, command, is_over=False):
        tool = {"codex": "Bash", "gemini": "run_shell_command", "copilot": "bash"}[self.client]
        fields = {"tool_name": tool, "tool_input": {"command": command}, "tool_response": {"llmContent": ""}}
        if self.client == "copilot":
            result = {
                "toolResult": {"resultType": "success", "textResultForLlm": "<shellId: 0 completed with exit code 0>"}
            }
            fields = {"toolName": tool, "toolArgs": {"command": command}} | (result if is_over else {})
        return self.hook(*(("PostToolUse", "AfterTool") if is_over else ("PreToolUse", "BeforeTool")), **fields)

    def stop(self, **fields):
        return self.hook("Stop", "AfterAgent", stopReason="end_turn", **fields)
