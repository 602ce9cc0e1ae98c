"""The CPU of each other agent's hooks, and how fast each client's transcript is read.

usage: python benchmarks/agents.py
"""

import json
import resource
import statistics
import subprocess
import sys
import time

from common import FLOOR, ours, scratch, seed

from claude_memory.clients import transcripts

RUNS, TURNS = 15, 3000
SESSION, AT = "5f1c2a9e-0000-4000-8000-00000000abcd", "2027-01-01T10:00:00Z"
SAID, COMMAND, OUTPUT = "Tidy the cart module, and run its tests", {"command": "make test"}, "a line of output\n" * 200
GUARD = {"guard": {"mode": "pause", "command": "npm publish"}}
EVENTS = {
    "codex": ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Bash"),
    "gemini": ("BeforeAgent", "BeforeTool", "AfterTool", "run_shell_command"),
}


def payloads(client, cwd):
    """A prompt, and a command's start and end."""
    if client == "copilot":
        call = {"toolName": "bash", "toolArgs": COMMAND}
        some = [{"prompt": SAID}, call, call | {"toolResult": {"resultType": "success", "textResultForLlm": OUTPUT}}]
        return [one | {"sessionId": SESSION, "cwd": cwd} for one in some]
    *names, tool = EVENTS[client]
    call = {"tool_name": tool, "tool_input": COMMAND}
    some = zip(names, [{"prompt": SAID}, call, call | {"tool_response": {"llmContent": OUTPUT}}], strict=True)
    return [one | {"hook_event_name": name, "session_id": SESSION, "cwd": cwd} for name, one in some]


def cpu(command, stdin=""):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, input=stdin.encode(), capture_output=True, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def records(client, key):
    """A transcript's opening, and a turn: a prompt and a command with its output."""
    if client == "codex":
        items = [
            {"type": "UserMessage", "content": [{"text": SAID}]},
            {"type": "CommandExecution", "command": ["sh", "make test"], "exit_code": 0, "aggregated_output": OUTPUT},
        ]
        completed = {"type": "item_completed", "thread_id": SESSION}
        turn = [{"type": "event_msg", "payload": completed | {"item": one}} for one in items]
        return {"type": "session_meta", "payload": {"id": SESSION, "cwd": "/a"}}, turn
    if client == "gemini":
        result = [{"functionResponse": {"response": {"output": OUTPUT}}}]
        call = {"id": key, "name": "run_shell_command", "args": COMMAND, "status": "success", "result": result}
        turn = [{"type": "user", "content": [{"text": SAID}]}, {"type": "gemini", "toolCalls": [call]}]
        return {"sessionId": SESSION, "projectHash": "0"}, turn
    if client == "copilot":
        turn = [
            {"type": "user.message", "data": {"content": SAID}},
            {"type": "tool.execution_start", "data": {"toolCallId": key, "toolName": "bash", "arguments": COMMAND}},
            {"type": "tool.execution_complete", "data": {"toolCallId": key, "result": {"content": OUTPUT}}},
        ]
        return {"type": "session.start", "data": {"sessionId": SESSION, "context": {"cwd": "/a"}}}, turn
    messages = [
        ("user", SAID),
        ("assistant", [{"type": "tool_use", "id": key, "name": "Bash", "input": COMMAND}]),
        ("user", [{"tool_use_id": key, "type": "tool_result", "content": OUTPUT}]),
    ]
    turn = [{"parentUuid": None, "type": role, "message": {"role": role, "content": one}} for role, one in messages]
    return turn[0], turn


def megabytes_a_second(client, path):
    lines = [records(client, "")[0], *(one for number in range(TURNS) for one in records(client, str(number))[1])]
    marked = (one | {"id": str(at), "uuid": str(at), "timestamp": AT} for at, one in enumerate(lines))
    path.write_text("".join(json.dumps(one, separators=(",", ":")) + "\n" for one in marked))
    times = []
    for _ in range(5):
        start = time.process_time()
        assert len(transcripts.read(str(path), calls=True).acts) >= TURNS
        times.append(time.process_time() - start)
    return path.stat().st_size / 1e6 / statistics.median(times)


def main():
    with scratch() as home:
        seed(home, {f"{one:032}": f"Rule {one}" for one in range(1000)}, lambda number: GUARD if number < 3 else {})
        subprocess.run(["git", "init", "-q", "shop"], check=True)
        subprocess.run(ours("rules"), check=True, capture_output=True)
        for client in ("codex", "gemini", "copilot"):
            hook = ours("hook", "--client", client)
            floors = [
                statistics.median(cpu(hook, json.dumps(one)) / cpu(FLOOR) for _ in range(RUNS))
                for one in payloads(client, str(home / "shop"))
            ]
            print(f"{client}: a prompt, a command and its end take {', '.join(f'{one:.2f}' for one in floors)} floors")
        assert not (home / ".claude/memory/inbox/faults.log").exists()
        for client in ("claude", "codex", "gemini", "copilot"):
            print(f"{client}: a transcript is read at {megabytes_a_second(client, home / f'{client}.jsonl'):.0f} MB/s")


if __name__ == "__main__":
    sys.exit(main())
