"""The fault tests at full size: faults at every step, mixed processes, and kills at random.

usage: python benchmarks/faults.py [TRIAL…]

A trial is `mixed[:OPERATIONS]`, `random[:KILLS]`, `kill[:NAME]` or `full[:NAME]`, where NAME is a writer or a command
of tests/faulty.py. With none, all run.
"""

import asyncio
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import faulty
import mcp
from support import PROGRAM, User

WORKERS = 16
LATER_SESSIONS = 2


class AcknowledgedWrites(NamedTuple):
    """What one worker wrote with no error, and so must be in the store exactly once."""

    patterns: list[str]
    prompts: list[str]


def run_cli_worker(user: User, worker_number: int, operations: int) -> AcknowledgedWrites:
    """Add patterns through the command line. Every fourth operation is another command, chosen at random."""
    saved_texts = []
    last_id = "a"
    for number in range(operations):
        if number % 4 == 3:
            user.run(*random.choice([("query", "lesson"), ("curate",), ("sync-rules",), ("promote", last_id)]))
        else:
            text = f"lesson {worker_number} {number}"
            last_id = user.add(text)
            saved_texts.append(text)
    return AcknowledgedWrites(patterns=saved_texts, prompts=[])


def run_hook_worker(user: User, worker_number: int, operations: int) -> AcknowledgedWrites:
    """Alternate between a hook that captures a new prompt of one session, and a prompt hook of a fresh session."""
    session = user.session()
    prompts = []
    for number in range(operations):
        if number % 2:
            user.hook("UserPromptSubmit", session=f"{worker_number}-{number}", prompt="sign the tags")
        else:
            prompt = f"words {worker_number} {number} end"
            session.say(prompt).hook()
            prompts.append(prompt)
    return AcknowledgedWrites(patterns=[], prompts=prompts)


def run_mcp_worker(user: User, worker_number: int, operations: int) -> AcknowledgedWrites:
    """Start an MCP server, and alternate between its `remember` and `query` tools."""
    saved_texts = []

    async def remember_and_query_in_turn() -> None:
        server = mcp.StdioServerParameters(command=PROGRAM, args=["serve"], env=user.env, cwd=user.home)
        async with mcp.Client(server) as client:
            for number in range(operations):
                if number % 2:
                    result = await client.call_tool("query", {"text": "lesson"})
                else:
                    text = f"lesson {worker_number} {number}"
                    result = await client.call_tool("remember", {"text": text})
                    saved_texts.append(text)
                assert not result.is_error

    asyncio.run(remember_and_query_in_turn())
    return AcknowledgedWrites(patterns=saved_texts, prompts=[])


def check_parallel_writers(user: User, operations: int) -> None:
    """Run commands, hooks and MCP servers on one store at once, and assert that each write is there exactly once."""
    faulty.prepare(user)
    worker_functions = [run_cli_worker, run_hook_worker, run_mcp_worker]
    with ThreadPoolExecutor(WORKERS) as pool:
        futures = []
        for worker_number in range(WORKERS):
            run_worker = worker_functions[worker_number % len(worker_functions)]
            futures.append(pool.submit(run_worker, user, worker_number, operations // WORKERS))

    saved_texts = []
    prompts = []
    for future in futures:
        writes = future.result()
        saved_texts += writes.patterns
        prompts += writes.prompts

    # A hook that finds the lock held leaves its lines to later hooks, each of which catches up on a few sessions.
    for number in range(LATER_SESSIONS):
        user.hook("SessionStart", session=f"later-{number}", source="startup")

    stored_counts = Counter(user.texts())
    diary_text = "".join(path.read_text() for path in (user.store / "diary").iterdir())
    assert all(stored_counts[text] == 1 for text in saved_texts)
    assert all(diary_text.count(prompt) == 1 for prompt in prompts)
    assert user.claude_md.read_bytes().startswith(faulty.USERS_TEXT)

    hook_faults = user.faults()
    print(
        f"{operations} operations in {WORKERS} processes: {len(saved_texts) + len(prompts)} writes, each there once; "
        f"{len(hook_faults.splitlines())} hook faults"
    )
    print(hook_faults, end="")


def check_random_kills(user: User, wanted_kills: int) -> None:
    """Kill commands at random moments, and assert that the store stays sound and loses no acknowledged pattern."""
    faulty.prepare(user)
    user.seed(*(f"Filler {number} {number * 7}" for number in range(2000)))
    rule_id = user.rule("Sign each tag")

    # This is timed once the index is built, or nearly every command would end before its kill.
    start = time.perf_counter()
    subprocess.run([PROGRAM, "add-pattern", "Timing"], env=user.env, cwd=user.home, capture_output=True, check=True)
    usual_seconds = time.perf_counter() - start

    rng = random.Random(1)
    acknowledged_texts = []
    kills = 0
    while kills < wanted_kills:
        text = f"lesson {kills} {len(acknowledged_texts)} {rng.random()}"
        arguments = rng.choice(
            [
                ["add-pattern", text],
                ["add-pattern", text, "--supersedes", rule_id],
                ["query", "filler"],
                ["promote", "b"],
                ["edit", "a", "--text", text],
            ]
        )
        seconds_until_kill = rng.uniform(0.7, 1.7) * usual_seconds
        if arguments[0] == "query":
            seconds_until_kill *= 0.2  # A query ends that much sooner than a write.

        exit_code = run_or_kill(user, arguments, seconds_until_kill)
        assert exit_code in (None, 0, 2)
        if exit_code is None:
            kills += 1
        elif exit_code == 0 and arguments[0] == "add-pattern":
            acknowledged_texts.append(text)
        assert user.claude_md.read_bytes().startswith(faulty.USERS_TEXT)

    user.run("init")
    findings = user.json("doctor", code=None)["findings"]
    assert not [finding for finding in findings if finding["kind"] in ("store", "block")]
    assert set(acknowledged_texts) <= {pattern["pattern"] for pattern in user.stored().values()}
    print(f"{kills} kills at random: {len(acknowledged_texts)} acknowledged patterns, all there")


def run_or_kill(user: User, arguments: list[str], timeout_seconds: float) -> int | None:
    """Run claude-memory and return its exit code. If it is still running at the timeout, kill it and return None."""
    with subprocess.Popen(
        [PROGRAM, *arguments], env=user.env, cwd=user.home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        try:
            return child.wait(timeout_seconds)
        except subprocess.TimeoutExpired:
            child.kill()
            return None


def inject_fault_at_each_step(fresh_users: Iterator[User], fault: str, operation_names: list[str]) -> int:
    """Inject a kill or a full disk at every step of each operation. Return how often that left the store wrong."""
    wrong_count = 0
    for name in operation_names:
        if name in faulty.WRITERS:
            outcomes = faulty.writer_at_each_step(next(fresh_users), faulty.WRITERS[name], fault)
        else:
            outcomes = faulty.at_each_step(next(fresh_users), faulty.COMMANDS[name], fault)
        print(
            f"{fault} at each step of {name}: {outcomes['before']} undone, {outcomes['after']} finished, "
            f"{outcomes['wrong']} wrong",
            flush=True,
        )
        wrong_count += outcomes["wrong"]
    return wrong_count


def main(*trials: str) -> bool | str:
    """Run the named fault trials, or all. Return True if a fault left the store wrong, or the usage for a bad name."""
    wrong_count = 0
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        fresh_users = (User(root / str(number) / "home") for number in range(100))
        for trial in trials or ("kill", "full", "mixed", "random"):
            kind, _, argument = trial.partition(":")
            if kind == "mixed":
                check_parallel_writers(next(fresh_users), int(argument or 2000))
            elif kind == "random":
                check_random_kills(next(fresh_users), int(argument or 300))
            elif kind in ("kill", "full"):
                operation_names = [*faulty.WRITERS, *faulty.COMMANDS]
                if argument:
                    operation_names = [argument]
                wrong_count += inject_fault_at_each_step(fresh_users, kind, operation_names)
            else:
                return __doc__
    return bool(wrong_count)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
