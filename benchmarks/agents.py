"""Measures the CPU time of the hooks of Codex, Gemini and Copilot, and how fast each client's transcript is read.

usage: python benchmarks/agents.py
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from common import FLOOR_COMMAND, children_cpu_seconds, cli_command, scratch_home, seed_patterns

from claude_memory.clients import transcripts

RUNS = 15
TURNS = 3000
SESSION_ID = "5f1c2a9e-0000-4000-8000-00000000abcd"
TIMESTAMP = "2027-01-01T10:00:00Z"
PROMPT = "Tidy the cart module, and run its tests"
COMMAND = {"command": "make test"}
OUTPUT = "a line of output\n" * 200
# Each client's names for a prompt's event, and for the events before and after a tool call.
EVENT_NAMES = {
    "codex": ("UserPromptSubmit", "PreToolUse", "PostToolUse"),
    "gemini": ("BeforeAgent", "BeforeTool", "AfterTool"),
}
SHELL_TOOL_NAMES = {"codex": "Bash", "gemini": "run_shell_command"}


def hook_payloads(client: str, cwd: str) -> list[dict]:
    """Return the client's hook payloads for a prompt, for the start of a command, and for its end."""
    if client == "copilot":
        call = {"toolName": "bash", "toolArgs": COMMAND}
        call_with_result = call | {"toolResult": {"resultType": "success", "textResultForLlm": OUTPUT}}
        session_fields = {"sessionId": SESSION_ID, "cwd": cwd}
        return [payload | session_fields for payload in ({"prompt": PROMPT}, call, call_with_result)]

    call = {"tool_name": SHELL_TOOL_NAMES[client], "tool_input": COMMAND}
    call_with_result = call | {"tool_response": {"llmContent": OUTPUT}}
    payloads = []
    for event_name, fields in zip(EVENT_NAMES[client], [{"prompt": PROMPT}, call, call_with_result], strict=True):
        payloads.append(fields | {"hook_event_name": event_name, "session_id": SESSION_ID, "cwd": cwd})
    return payloads


def measure_cpu_seconds(command: list[str], stdin: str = "") -> float:
    """Run a command, and return the CPU time that it used."""
    cpu_before = children_cpu_seconds()
    subprocess.run(command, input=stdin.encode(), capture_output=True, check=True)
    return children_cpu_seconds() - cpu_before


def measure_hook_in_floors(client: str, payload: dict) -> float:
    """Return the median CPU time of the client's hook on this payload, as a multiple of starting bare Python."""
    ratios = []
    for _ in range(RUNS):
        hook_seconds = measure_cpu_seconds(cli_command("hook", "--client", client), json.dumps(payload))
        ratios.append(hook_seconds / measure_cpu_seconds(FLOOR_COMMAND))
    return statistics.median(ratios)


def codex_turn(_call_id: str) -> list[dict]:
    """Return the records of a Codex transcript for one turn: a prompt, and a command with its output."""
    items = [
        {"type": "UserMessage", "content": [{"text": PROMPT}]},
        {"type": "CommandExecution", "command": ["sh", "make test"], "exit_code": 0, "aggregated_output": OUTPUT},
    ]
    completed = {"type": "item_completed", "thread_id": SESSION_ID}
    return [{"type": "event_msg", "payload": completed | {"item": item}} for item in items]


def gemini_turn(call_id: str) -> list[dict]:
    """Return the records of a Gemini transcript for one turn: a prompt, and a command with its output."""
    result = [{"functionResponse": {"response": {"output": OUTPUT}}}]
    call = {"id": call_id, "name": "run_shell_command", "args": COMMAND, "status": "success", "result": result}
    return [{"type": "user", "content": [{"text": PROMPT}]}, {"type": "gemini", "toolCalls": [call]}]


def copilot_turn(call_id: str) -> list[dict]:
    """Return the records of a Copilot transcript for one turn: a prompt, and a command with its output."""
    return [
        {"type": "user.message", "data": {"content": PROMPT}},
        {"type": "tool.execution_start", "data": {"toolCallId": call_id, "toolName": "bash", "arguments": COMMAND}},
        {"type": "tool.execution_complete", "data": {"toolCallId": call_id, "result": {"content": OUTPUT}}},
    ]


def claude_turn(call_id: str) -> list[dict]:
    """Return the records of a Claude Code transcript for one turn: a prompt, and a command with its output."""
    messages = [
        {"role": "user", "content": PROMPT},
        {"role": "assistant", "content": [{"type": "tool_use", "id": call_id, "name": "Bash", "input": COMMAND}]},
        {"role": "user", "content": [{"tool_use_id": call_id, "type": "tool_result", "content": OUTPUT}]},
    ]
    return [{"parentUuid": None, "type": message["role"], "message": message} for message in messages]


TURN_BUILDERS = {"claude": claude_turn, "codex": codex_turn, "gemini": gemini_turn, "copilot": copilot_turn}
OPENING_RECORDS = {
    "claude": claude_turn("")[0],
    "codex": {"type": "session_meta", "payload": {"id": SESSION_ID, "cwd": "/a"}},
    "gemini": {"sessionId": SESSION_ID, "projectHash": "0"},
    "copilot": {"type": "session.start", "data": {"sessionId": SESSION_ID, "context": {"cwd": "/a"}}},
}


def write_transcript(client: str, path: Path) -> None:
    """Write a made-up transcript of TURNS equal turns, in the client's format."""
    records = [OPENING_RECORDS[client]]
    for turn_number in range(TURNS):
        records += TURN_BUILDERS[client](str(turn_number))

    lines = []
    for position, record in enumerate(records):
        identity = {"id": str(position), "uuid": str(position), "timestamp": TIMESTAMP}
        lines.append(json.dumps(record | identity, separators=(",", ":")) + "\n")
    path.write_text("".join(lines))


def measure_megabytes_read_per_second(transcript_path: Path) -> float:
    """Read a transcript five times, and return the median speed by CPU time."""
    cpu_seconds = []
    for _ in range(5):
        start = time.process_time()
        assert len(transcripts.read(str(transcript_path), calls=True).acts) >= TURNS
        cpu_seconds.append(time.process_time() - start)
    return transcript_path.stat().st_size / 1e6 / statistics.median(cpu_seconds)


def guard_for_first_three_patterns(position: int) -> dict:
    """Return the extra fields of the seeded pattern at this position: a guard for the first three, and else none."""
    if position < 3:
        return {"guard": {"mode": "pause", "command": "npm publish"}}
    return {}


def main() -> None:
    """Print the CPU time of each agent's hooks with 1,000 patterns stored, and the speed of reading its transcript."""
    with scratch_home() as home:
        texts_by_id = {f"{number:032}": f"Rule {number}" for number in range(1000)}
        seed_patterns(home, texts_by_id, guard_for_first_three_patterns)
        subprocess.run(["git", "init", "-q", "shop"], check=True)
        subprocess.run(cli_command("rules"), check=True, capture_output=True)  # Builds the index.

        for client in ("codex", "gemini", "copilot"):
            payloads = hook_payloads(client, str(home / "shop"))
            floors = [f"{measure_hook_in_floors(client, payload):.2f}" for payload in payloads]
            print(f"{client}: a prompt, a command and its end take {', '.join(floors)} floors")
        assert not (home / ".claude/memory/inbox/faults.log").exists()

        for client in TURN_BUILDERS:
            transcript_path = home / f"{client}.jsonl"
            write_transcript(client, transcript_path)
            print(f"{client}: a transcript is read at {measure_megabytes_read_per_second(transcript_path):.0f} MB/s")


if __name__ == "__main__":
    sys.exit(main())
