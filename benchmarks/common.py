"""Scratch homes, stores and timers for the benchmarks."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

PROGRAM = str(Path(sys.executable).with_name("claude-memory"))
FLOOR = [sys.executable, "-c", "import json, sqlite3"]
_JUDGES = ("check", "doctor")  # these exit with 1 for a finding
# A child's peak memory starts from its parent's, so a small process launches what is measured.
_PEAK = (
    "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss, "
    "file=sys.stderr)"
)
# What a download of the sentence model needs. All else is scrubbed.
_KEPT = ("PATH", "HF_", "SSL_", "REQUESTS_CA", "HTTP_PROXY", "HTTPS_PROXY")


def environment(home, **more):
    kept = {name: value for name, value in os.environ.items() if name.upper().startswith(_KEPT)}
    return kept | {"HOME": str(home), "LANG": "C.UTF-8", "CLAUDE_MEMORY_SEMANTIC": "0", **more}


@contextmanager
def scratch(**more):
    """Makes a temporary folder this process's home and working folder."""
    before, start = dict(os.environ), os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        inside = environment(folder, **more)
        os.environ.clear()
        os.environ.update(inside)
        os.chdir(folder)
        try:
            yield Path(folder).resolve()
        finally:
            os.chdir(start)
            os.environ.clear()
            os.environ.update(before)


def public_rules(data):
    with open(Path(data) / "rules.jsonl", encoding="utf-8") as file:
        return [json.loads(line)["text"] for line in file]


def seed(home, texts, extra=lambda number: {}):
    """Writes patterns whose ids are the keys of `texts`."""
    path = Path(home) / ".claude/memory/patterns/patterns.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        for number, (key, text) in enumerate(texts.items()):
            at = (datetime.now(UTC) - timedelta(days=number % 50)).strftime("%Y-%m-%dT%H:%M:%SZ")
            record = {
                "id": str(key),
                "category": "preferences",
                "pattern": text,
                "source_diaries": [f"diary/{at[:10]}-session-1.md"],
                "confidence": 0.3,
                "created_at": at,
                "last_seen": at,
                "occurrences": 1,
                "active": True,
                "lastAccessed": at,
                "accessCount": 0,
            }
            file.write(json.dumps(record | extra(number), ensure_ascii=False) + "\n")
    return path


def timed(command, stdin="", may_fail=False):
    start = time.perf_counter()
    done = subprocess.run(command, input=stdin.encode(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    elapsed = (time.perf_counter() - start) * 1000
    assert done.returncode == 0 or (done.returncode == 1 and (may_fail or command[-1] in _JUDGES)), (
        command,
        done.stderr,
    )
    return elapsed


def peak_mb(command, stdin=""):
    done = subprocess.run(
        [sys.executable, "-S", "-c", _PEAK, *command],
        input=stdin.encode(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    return int(done.stderr.split()[-1]) / 1024


def ours(*arguments):
    return [PROGRAM, *arguments]


def ratio(times, others):
    """The median over runs taken in turn, since the machine's speed wanders."""
    return statistics.median(one / other for one, other in zip(times, others, strict=False))
