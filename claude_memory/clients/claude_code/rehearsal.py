"""Plays Claude Code's part, for `demo` and `doctor`: its payloads, its transcript and its shell."""

import json
import os
import subprocess
import uuid

from claude_memory.clients.claude_code import environment, payloads, plugin
from claude_memory.core import files
from claude_memory.core.events import Answer, EventKind
from claude_memory.store import journal


def payload(event: str, session: str, cwd: str, command: str = "git status", transcript: str = "") -> bytes:
    """It has the fields of every event."""
    shared = {"hook_event_name": event, "session_id": session, "cwd": cwd, "transcript_path": transcript}
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "error": "Exit code 1"}
    return files.json_line(shared | call | {"source": "startup", "prompt": "Run the tests"})


class PlayedSession:
    def __init__(self, cwd: str) -> None:
        self._cwd, self._id = cwd, str(uuid.uuid4())
        self._transcript = os.path.join(environment.transcripts_folder(), os.path.basename(cwd), f"{self._id}.jsonl")

    def record(self, said: list[str], ran: list[str], at: str) -> None:
        """The commands run after the first prompt."""
        messages: list[tuple[str, object]] = [("user", text) for text in said]
        messages[1:1] = [
            ("assistant", [{"type": "tool_use", "id": str(uuid.uuid4()), "name": "Bash", "input": {"command": one}}])
            for one in ran
        ]
        shared = {"timestamp": at, "cwd": self._cwd, "sessionId": self._id, "gitBranch": "main"}
        records = (
            {"type": role, "message": {"role": role, "content": content}, "uuid": str(uuid.uuid4()), **shared}
            for role, content in messages
        )
        journal.replace(self._transcript, b"".join(files.json_line(record) + b"\n" for record in records))

    def run_as_claude(self, *arguments: str) -> None:
        variables = os.environ | {"CLAUDECODE": "1", environment.SESSION: self._id}
        subprocess.run([*plugin.launcher(), *arguments], env=variables, capture_output=True, check=True)

    def fire(self, kind: EventKind, command: str = "") -> Answer:
        """Runs the real hook."""
        event = next(name for name in payloads.EVENTS if payloads.EVENTS[name] == kind)
        sent = payload(event, self._id, self._cwd, command, self._transcript)
        done = subprocess.run([*plugin.launcher(), "hook"], input=sent, capture_output=True)
        printed = json.loads(done.stdout or "{}")
        fields = printed.get("hookSpecificOutput", {})
        return Answer(
            context=fields.get("additionalContext", ""),
            reason=fields.get("permissionDecisionReason", ""),
            notice=printed.get("systemMessage", ""),
        )
