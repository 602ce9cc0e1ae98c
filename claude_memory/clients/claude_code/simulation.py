"""Simulates Claude Code for `demo` and `doctor`: its hook payloads, its transcript and its shell."""

import json
import os
import subprocess
import uuid

from claude_memory.clients.claude_code import environment, payloads, plugin
from claude_memory.core import files
from claude_memory.core.events import EventKind, HookAnswer
from claude_memory.store import journal


def sample_hook_payload(
    event_name: str, session: str, cwd: str, command: str = "git status", transcript_path: str = ""
) -> bytes:
    """Return a made-up JSON payload for a Claude Code hook. It has the fields of every event, so it suits any."""
    return files.encode_json_line(
        {
            "hook_event_name": event_name,
            "session_id": session,
            "cwd": cwd,
            "transcript_path": transcript_path,
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "error": "Exit code 1",
            "source": "startup",
            "prompt": "Run the tests",
        }
    )


class SimulatedSession:
    """A simulated Claude Code session, which runs our real hooks and commands."""

    def __init__(self, cwd: str) -> None:
        self._cwd = cwd
        self._session_id = str(uuid.uuid4())
        project_folder = os.path.join(environment.transcripts_folder(), os.path.basename(cwd))
        self._transcript_path = os.path.join(project_folder, f"{self._session_id}.jsonl")

    def write_transcript(self, prompts: list[str], commands: list[str], timestamp: str) -> None:
        """Write the session's transcript: the first prompt, then the shell commands, then the other prompts."""
        prompt_lines = [self._transcript_line("user", prompt, timestamp) for prompt in prompts]

        command_lines = []
        for command in commands:
            tool_use = {"type": "tool_use", "id": str(uuid.uuid4()), "name": "Bash", "input": {"command": command}}
            command_lines.append(self._transcript_line("assistant", [tool_use], timestamp))

        lines = prompt_lines[:1] + command_lines + prompt_lines[1:]
        journal.replace_file(self._transcript_path, b"".join(lines))

    def _transcript_line(self, role: str, content: object, timestamp: str) -> bytes:
        """Format one message as a line of a Claude Code transcript."""
        record = {
            "type": role,
            "message": {"role": role, "content": content},
            "uuid": str(uuid.uuid4()),
            "timestamp": timestamp,
            "cwd": self._cwd,
            "sessionId": self._session_id,
            "gitBranch": "main",
        }
        return files.encode_json_line(record) + b"\n"

    def run_as_claude(self, *arguments: str) -> None:
        """Run claude-memory with these arguments, as if Claude had run it in this session's shell."""
        variables = os.environ | {"CLAUDECODE": "1", environment.SESSION_VARIABLE: self._session_id}
        subprocess.run([*plugin.launch_command(), *arguments], env=variables, capture_output=True, check=True)

    def run_hook(self, kind: EventKind, command: str = "") -> HookAnswer:
        """Run our real hook in a subprocess for an event of this kind, and return its answer."""
        event_name_by_kind = {event_kind: name for name, event_kind in payloads.EVENT_KINDS.items()}
        event_name = event_name_by_kind[kind]
        payload = sample_hook_payload(event_name, self._session_id, self._cwd, command, self._transcript_path)
        process = subprocess.run([*plugin.launch_command(), "hook"], input=payload, capture_output=True)

        output = json.loads(process.stdout or "{}")
        specific_output = output.get("hookSpecificOutput", {})
        return HookAnswer(
            context=specific_output.get("additionalContext", ""),
            reason=specific_output.get("permissionDecisionReason", ""),
            notice=output.get("systemMessage", ""),
        )
