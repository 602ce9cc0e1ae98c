"""Times `mine` and `diary capture` on generated transcripts, in turn with `memory-boost mine`.

usage: python benchmarks/transcripts.py DATA MEGABYTES [PATH_TO_MEMORY_BOOST]
The shape is that of public sessions: 1.25 MB each, 60% tool results, a fifth progress records, lines up to 1 MB.
"""

import json
import os
import random
import shutil
import statistics
import sys
import uuid
from pathlib import Path

from common import ours, peak_mb, public_rules, ratio, scratch, timed

SESSION_BYTES = 1_250_000


def session(chance, rules, prose, folder):
    identifier = str(uuid.UUID(int=chance.getrandbits(128)))
    at = f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}T10:00:00.000Z"

    def text(size):
        start = chance.randrange(len(prose) - size)
        return prose[start : start + size]

    def line(**fields):
        head = {
            "parentUuid": None,
            "isSidechain": False,
            "userType": "external",
            "cwd": str(folder),
            "sessionId": identifier,
            "version": "2.1.20",
            "gitBranch": "main",
        }
        return (
            json.dumps(
                head | fields | {"uuid": str(uuid.UUID(int=chance.getrandbits(128))), "timestamp": at},
                separators=(",", ":"),
            )
            + "\n"
        )

    def assistant(block):
        usage = {"input_tokens": 9, "cache_read_input_tokens": 50_000, "output_tokens": 99, "service_tier": "standard"}
        return line(
            message={
                "model": "m",
                "id": "msg",
                "type": "message",
                "role": "assistant",
                "content": [block],
                "usage": usage,
            },
            type="assistant",
        )

    lines, size = [], 0
    while size < SESSION_BYTES:
        step = []
        if not lines or chance.random() < 0.07:
            step.append(line(type="user", message={"role": "user", "content": " ".join(chance.sample(rules, 2))}))
        if chance.random() < 0.5:
            step.append(assistant({"type": "text", "text": text(400)}))
        call, path = f"toolu_{chance.getrandbits(96):x}", str(folder / f"src/file{chance.randrange(40)}.py")
        tool, given = chance.choice(
            [
                ("Bash", {"command": chance.choice(["pytest -q", "git status", "npm run build", "cd src && make"])}),
                ("Read", {"file_path": path}),
                ("Edit", {"file_path": path, "old_string": text(400), "new_string": text(600)}),
            ]
        )
        output = text(min(int(chance.lognormvariate(7.2, 1.3)), 450_000))
        result = {"tool_use_id": call, "type": "tool_result", "content": output, "is_error": chance.random() < 0.06}
        step.append(assistant({"type": "tool_use", "id": call, "name": tool, "input": given}))
        step.append(line(type="progress", data={"type": "bash_progress", "output": text(2100)}))
        step.append(line(type="user", message={"role": "user", "content": [result]}, toolUseResult={"stdout": output}))
        lines += step
        size += sum(map(len, step))
    return identifier, "".join(lines)


def main(data, megabytes, peer=None):
    rules, chance, peer = public_rules(data), random.Random(1), peer and os.path.abspath(peer)
    prose = "\n".join(rules)
    with scratch() as home:
        folder, written = home / ".claude/projects/shop", 0
        folder.mkdir(parents=True)
        while written < int(megabytes) * 10**6:
            identifier, text = session(chance, rules, prose, home / "shop")
            written += Path(folder / f"{identifier}.jsonl").write_text(text)
        commands = {"mine": ours("mine"), "diary capture": ours("diary", "capture")} | (
            {"memory-boost mine": [peer, "mine", "--root", str(folder.parent)]} if peer else {}
        )
        times, memory = {name: [] for name in commands}, {}
        for _ in range(5):
            for name, command in commands.items():
                shutil.rmtree(home / ".claude/memory", ignore_errors=True)
                if name in memory:
                    times[name].append(timed(command))
                else:
                    memory[name] = peak_mb(command)
    for name in commands:
        print(
            f"{name}: {statistics.median(times[name]) / 1000:.2f} s, "
            f"{ratio(times[name], times['mine']):.2f}x mine, largest process {memory[name]:.0f} MB"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
