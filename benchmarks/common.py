"""Scratch homes, seeded stores and timers that the benchmarks share.

Times are often given in floors. A floor is the time that FLOOR_COMMAND takes, which no Python program can beat.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

PROGRAM = str(Path(sys.executable).with_name("claude-memory"))
FLOOR_COMMAND = [sys.executable, "-c", "import json, sqlite3"]
_COMMANDS_THAT_EXIT_1_ON_FINDINGS = ("check", "doctor")
# A child's peak memory starts from its parent's, so this small program launches the command that is measured.
_PRINT_PEAK_MEMORY_OF_COMMAND = (
    "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss, "
    "file=sys.stderr)"
)
# A download of the sentence model needs the variables that start like this. All others are scrubbed.
_KEPT_VARIABLE_PREFIXES = ("PATH", "HF_", "SSL_", "REQUESTS_CA", "HTTP_PROXY", "HTTPS_PROXY")


def scrubbed_environment(home: Path | str, **extra_variables: str) -> dict[str, str]:
    """Return environment variables with this home and semantic search off, inheriting only what downloads need."""
    kept = {name: value for name, value in os.environ.items() if name.upper().startswith(_KEPT_VARIABLE_PREFIXES)}
    return kept | {"HOME": str(home), "LANG": "C.UTF-8", "CLAUDE_MEMORY_SEMANTIC": "0", **extra_variables}


@contextmanager
def scratch_home(**extra_variables: str) -> Iterator[Path]:
    """Make a temporary folder this process's home and working folder, with a scrubbed environment, and yield it."""
    old_environment = dict(os.environ)
    old_working_folder = os.getcwd()
    with tempfile.TemporaryDirectory() as home:
        new_environment = scrubbed_environment(home, **extra_variables)
        os.environ.clear()
        os.environ.update(new_environment)
        os.chdir(home)
        try:
            yield Path(home).resolve()
        finally:
            os.chdir(old_working_folder)
            os.environ.clear()
            os.environ.update(old_environment)


def load_public_rules(data_folder: Path | str) -> list[str]:
    """Return the text of each rule in the data folder's rules.jsonl."""
    with open(Path(data_folder) / "rules.jsonl", encoding="utf-8") as file:
        return [json.loads(line)["text"] for line in file]


def seed_patterns(home: Path, texts_by_id: dict, extra_fields: Callable[[int], dict] = lambda position: {}) -> Path:
    """Write a patterns.jsonl with these texts into the home's store, and return its path.

    `extra_fields` returns more fields for the pattern at each position.
    """
    path = Path(home) / ".claude/memory/patterns/patterns.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        for position, (pattern_id, text) in enumerate(texts_by_id.items()):
            seen_at = timestamp_days_ago(position % 50)
            record = {
                "id": str(pattern_id),
                "category": "preferences",
                "pattern": text,
                "source_diaries": [f"diary/{seen_at[:10]}-session-1.md"],
                "confidence": 0.3,
                "created_at": seen_at,
                "last_seen": seen_at,
                "occurrences": 1,
                "active": True,
                "lastAccessed": seen_at,
                "accessCount": 0,
            }
            file.write(json.dumps(record | extra_fields(position), ensure_ascii=False) + "\n")
    return path


def timestamp_days_ago(days: float) -> str:
    return (datetime.now(UTC) - timedelta(days=days)).strftime("%Y-%m-%dT%H:%M:%SZ")


def time_command_ms(command: Sequence[str], stdin: str = "", *, may_fail: bool = False) -> float:
    """Run a command, assert that it succeeded, and return how many milliseconds it took."""
    start = time.perf_counter()
    result = subprocess.run(command, input=stdin.encode(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    elapsed_ms = (time.perf_counter() - start) * 1000

    allowed_exit_codes = [0]
    if may_fail or command[-1] in _COMMANDS_THAT_EXIT_1_ON_FINDINGS:
        allowed_exit_codes.append(1)
    assert result.returncode in allowed_exit_codes, (command, result.stderr)
    return elapsed_ms


def children_cpu_seconds() -> float:
    """Return the user and system CPU time of all the child processes that have ended so far."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_peak_memory_mb(command: Sequence[str], stdin: str = "") -> float:
    """Run a command, and return the peak resident memory of its largest process, in megabytes."""
    result = subprocess.run(
        [sys.executable, "-S", "-c", _PRINT_PEAK_MEMORY_OF_COMMAND, *command],
        input=stdin.encode(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    peak_kilobytes = int(result.stderr.split()[-1])
    return peak_kilobytes / 1024


def cli_command(*arguments: str) -> list[str]:
    """Return the command line that runs claude-memory with these arguments."""
    return [PROGRAM, *arguments]


def median_ratio(times: Sequence[float], baseline_times: Sequence[float]) -> float:
    """Return the median of each time divided by the baseline time taken next to it, as the machine's speed drifts."""
    return statistics.median(measured / baseline for measured, baseline in zip(times, baseline_times, strict=False))
