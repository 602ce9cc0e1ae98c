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

from common import cli_command, load_public_rules, measure_peak_memory_mb, median_ratio, scratch_home, time_command_ms

SESSION_BYTES = 1_250_000
TIMED_RUNS = 4
SHELL_COMMANDS = ["pytest -q", "git status", "npm run build", "cd src && make"]


class SessionGenerator:
    """Makes up one Claude Code transcript, whose prompts are public rules and whose other text is cut from `prose`."""

    def __init__(self, rng: random.Random, rules: list[str], prose: str, project_folder: Path) -> None:
        self.rng = rng
        self.rules = rules
        self.prose = prose
        self.project_folder = project_folder
        self.session_id = self.random_uuid()
        self.timestamp = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T10:00:00.000Z"

    def generate_transcript(self) -> str:
        """Return the JSON lines of a made-up session of about SESSION_BYTES: prompts, replies and tool calls."""
        lines: list[str] = []
        size = 0
        while size < SESSION_BYTES:
            new_lines = []
            if not lines or self.rng.random() < 0.07:
                prompt = " ".join(self.rng.sample(self.rules, 2))
                new_lines.append(self.format_record(type="user", message={"role": "user", "content": prompt}))
            if self.rng.random() < 0.5:
                new_lines.append(self.format_assistant_record({"type": "text", "text": self.random_prose(400)}))
            new_lines += self.generate_tool_call_records()

            lines += new_lines
            size += sum(map(len, new_lines))
        return "".join(lines)

    def generate_tool_call_records(self) -> list[str]:
        """Return the JSON lines of one random Bash, Read or Edit call: the call, a progress record and the result."""
        call_id = f"toolu_{self.rng.getrandbits(96):x}"
        path = str(self.project_folder / f"src/file{self.rng.randrange(40)}.py")
        possible_calls = [
            ("Bash", {"command": self.rng.choice(SHELL_COMMANDS)}),
            ("Read", {"file_path": path}),
            ("Edit", {"file_path": path, "old_string": self.random_prose(400), "new_string": self.random_prose(600)}),
        ]
        tool, tool_input = self.rng.choice(possible_calls)

        output_length = min(int(self.rng.lognormvariate(7.2, 1.3)), 450_000)
        output = self.random_prose(output_length)
        is_error = self.rng.random() < 0.06
        result = {"tool_use_id": call_id, "type": "tool_result", "content": output, "is_error": is_error}
        return [
            self.format_assistant_record({"type": "tool_use", "id": call_id, "name": tool, "input": tool_input}),
            self.format_record(type="progress", data={"type": "bash_progress", "output": self.random_prose(2100)}),
            self.format_record(
                type="user", message={"role": "user", "content": [result]}, toolUseResult={"stdout": output}
            ),
        ]

    def format_assistant_record(self, content_block: dict) -> str:
        """Return a transcript's JSON line for an assistant message with one content block."""
        usage = {"input_tokens": 9, "cache_read_input_tokens": 50_000, "output_tokens": 99, "service_tier": "standard"}
        message = {
            "model": "m",
            "id": "msg",
            "type": "message",
            "role": "assistant",
            "content": [content_block],
            "usage": usage,
        }
        return self.format_record(message=message, type="assistant")

    def format_record(self, **fields: object) -> str:
        """Return a transcript's JSON line with these fields, and with those that every record has."""
        record = {
            "parentUuid": None,
            "isSidechain": False,
            "userType": "external",
            "cwd": str(self.project_folder),
            "sessionId": self.session_id,
            "version": "2.1.20",
            "gitBranch": "main",
            **fields,
            "uuid": self.random_uuid(),
            "timestamp": self.timestamp,
        }
        return json.dumps(record, separators=(",", ":")) + "\n"

    def random_prose(self, length: int) -> str:
        """Return a random slice of the prose, `length` characters long."""
        start = self.rng.randrange(len(self.prose) - length)
        return self.prose[start : start + length]

    def random_uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128)))


def write_transcripts(folder: Path, project_folder: Path, rules: list[str], total_bytes: int) -> None:
    """Write made-up transcripts of the project into the folder, until they add up to `total_bytes`."""
    rng = random.Random(1)
    prose = "\n".join(rules)
    folder.mkdir(parents=True)
    written_bytes = 0
    while written_bytes < total_bytes:
        generator = SessionGenerator(rng, rules, prose, project_folder)
        written_bytes += (folder / f"{generator.session_id}.jsonl").write_text(generator.generate_transcript())


def main(data_folder: str, megabytes: str, memory_boost: str | None = None) -> None:
    """Generate transcripts, and print the time and peak memory of each command that reads them all."""
    rules = load_public_rules(data_folder)
    if memory_boost:
        memory_boost = os.path.abspath(memory_boost)

    with scratch_home() as home:
        transcripts_root = home / ".claude/projects"
        write_transcripts(transcripts_root / "shop", home / "shop", rules, int(megabytes) * 10**6)
        commands = {"mine": cli_command("mine"), "diary capture": cli_command("diary", "capture")}
        if memory_boost:
            commands["memory-boost mine"] = [memory_boost, "mine", "--root", str(transcripts_root)]

        # Each run starts with no store. The first round measures memory, and also warms the caches up.
        store_folder = home / ".claude/memory"
        peak_memory_mb = {}
        for name, command in commands.items():
            shutil.rmtree(store_folder, ignore_errors=True)
            peak_memory_mb[name] = measure_peak_memory_mb(command)

        times_ms: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(TIMED_RUNS):
            for name, command in commands.items():
                shutil.rmtree(store_folder, ignore_errors=True)
                times_ms[name].append(time_command_ms(command))

    for name in commands:
        print(
            f"{name}: {statistics.median(times_ms[name]) / 1000:.2f} s, "
            f"{median_ratio(times_ms[name], times_ms['mine']):.2f}x mine, largest process {peak_memory_mb[name]:.0f} MB"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
