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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import faulty
import mcp
from support import PROGRAM, User

WORKERS = 16
LATER_SESSIONS = 2


def cli_worker(user, name, count):
    saved, last = [], "a"
    for number in range(count):
        if number % 4 == 3:
            user.run(*random.choice([("query", "lesson"), ("curate",), ("sync-rules",), ("promote", last)]))
        else:
            saved.append(f"lesson {name} {number}")
            last = user.add(saved[-1])
    return saved, []


def hook_worker(user, name, count):
    session, said = user.session(), []
    for number in range(count):
        if number % 2:
            user.hook("UserPromptSubmit", session=f"{name}-{number}", prompt="sign the tags")
        else:
            said.append(f"words {name} {number} end")
            session.say(said[-1]).hook()
    return [], said


def mcp_worker(user, name, count):
    async def run():
        async with mcp.Client(
            mcp.StdioServerParameters(command=PROGRAM, args=["serve"], env=user.env, cwd=user.home)
        ) as client:
            for number, text in enumerate(texts):
                tool, arguments = ("remember", {"text": text}) if number % 2 == 0 else ("query", {"text": "lesson"})
                assert not (await client.call_tool(tool, arguments)).is_error

    texts = [f"lesson {name} {number}" for number in range(count)]
    asyncio.run(run())
    return texts[::2], []


def mixed(user, operations):
    faulty.prepare(user)
    kinds = [cli_worker, hook_worker, mcp_worker]
    with ThreadPoolExecutor(WORKERS) as pool:
        results = list(pool.map(lambda name: kinds[name % 3](user, name, operations // WORKERS), range(WORKERS)))
    # A hook that finds the lock held leaves its lines to later hooks, each of which catches up on a few sessions.
    for number in range(LATER_SESSIONS):
        user.hook("SessionStart", session=f"later-{number}", source="startup")
    stored, diary = Counter(user.texts()), "".join(path.read_text() for path in (user.store / "diary").iterdir())
    assert all(stored[text] == 1 for saved, _ in results for text in saved)
    assert all(diary.count(words) == 1 for _, said in results for words in said)
    assert user.claude_md.read_bytes().startswith(faulty.USERS_TEXT)
    print(
        f"{operations} operations in {WORKERS} processes: "
        f"{sum(len(saved) + len(said) for saved, said in results)} writes, each there once; "
        f"{len(user.faults().splitlines())} hook faults"
    )
    print(user.faults(), end="")


def random_kills(user, wanted):
    faulty.prepare(user)
    user.seed(*(f"Filler {number} {number * 7}" for number in range(2000)))
    chance, acknowledged, kills = random.Random(1), [], 0
    last = user.rule("Sign each tag")
    # Timed once the index is built, or nearly every command would end before its kill.
    start = time.perf_counter()
    subprocess.run([PROGRAM, "add-pattern", "Timing"], env=user.env, cwd=user.home, capture_output=True, check=True)
    usual = time.perf_counter() - start
    while kills < wanted:
        text = f"lesson {kills} {len(acknowledged)} {chance.random()}"
        command = chance.choice(
            [
                ["add-pattern", text],
                ["add-pattern", text, "--supersedes", last],
                ["query", "filler"],
                ["promote", "b"],
                ["edit", "a", "--text", text],
            ]
        )
        with subprocess.Popen(
            [PROGRAM, *command], env=user.env, cwd=user.home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as child:
            try:
                assert child.wait(chance.uniform(0.7, 1.7) * usual * (0.2 if command[0] == "query" else 1)) in (0, 2)
                acknowledged += [text] if command[0] == "add-pattern" and child.returncode == 0 else []
            except subprocess.TimeoutExpired:
                child.kill()
                kills += 1
        assert user.claude_md.read_bytes().startswith(faulty.USERS_TEXT)
    user.run("init")
    assert not [one for one in user.json("doctor", code=None)["findings"] if one["kind"] in ("store", "block")]
    assert set(acknowledged) <= {one["pattern"] for one in user.stored().values()}
    print(f"{kills} kills at random: {len(acknowledged)} acknowledged patterns, all there")


def at_each_step(homes, fault, names):
    wrong = 0
    for name in names:
        if name in faulty.WRITERS:
            outcomes = faulty.writer_at_each_step(next(homes), faulty.WRITERS[name], fault)
        else:
            outcomes = faulty.at_each_step(next(homes), faulty.COMMANDS[name], fault)
        print(
            f"{fault} at each step of {name}: {outcomes['before']} undone, {outcomes['after']} finished, "
            f"{outcomes['wrong']} wrong",
            flush=True,
        )
        wrong += outcomes["wrong"]
    return wrong


def main(*trials):
    wrong = 0
    with tempfile.TemporaryDirectory() as folder:
        homes = (User(Path(folder).resolve() / str(number) / "home") for number in range(100))
        for trial in trials or ("kill", "full", "mixed", "random"):
            kind, _, detail = trial.partition(":")
            if kind == "mixed":
                mixed(next(homes), int(detail or 2000))
            elif kind == "random":
                random_kills(next(homes), int(detail or 300))
            elif kind in ("kill", "full"):
                wrong += at_each_step(homes, kind, [detail] if detail else [*faulty.WRITERS, *faulty.COMMANDS])
            else:
                return __doc__
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
