"""Times every command, hook, MCP tool and web page, in turn with the floor, other releases and memory-boost.

Run it from an installed wheel, so that modules are compiled as they are for users. Each release gets a home of its own.
"""

import argparse
import asyncio
import os
import re
import resource
import statistics
import subprocess
import tempfile
import time
import urllib.request
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from pathlib import Path

from common import FLOOR, PROGRAM, peak_mb, public_rules, ratio, scratch, timed
from worlds import Aged, World

PAGES = (
    "/",
    "/patterns",
    "/patterns?page=2",
    "/patterns?q=error+handling",
    "/patterns/ID",
    "/rules",
    "/review",
    "/drift",
)
# What is raised when a release lacks a command, an option or a page.
LACKING = (AssertionError, OSError, subprocess.CalledProcessError)


def row(name, world, times, floors=(), peer=(), memory=None):
    """`times` has a list for each release, ours first. Above 1, a ratio says that we are the slower."""
    own, *others = times
    cells = [name, f"{world.size:,}", f"{statistics.median(own):.1f}", f"{ratio(own, floors):.2f}" if floors else ""]
    cells += [f"{memory:.0f}" if memory else "", f"{ratio(peer, own):.1f}" if peer else ""]
    print("| " + " | ".join([*cells, *(f"{ratio(own, one):.2f}" if one else "" for one in others)]) + " |", flush=True)


def in_turn(worlds, runs, measure):
    """One round warms up. A release that lacks the work gets an empty list."""
    times = [[] for _ in worlds]
    for _ in range(runs + 1):
        for world, own in zip(worlds, times, strict=True):
            world.enter()
            try:
                own.append(measure(world))
            except LACKING:
                if world is worlds[0]:
                    raise
    return [own[1:] for own in times]


def process(name, worlds, runs):
    ours, floors, peer = worlds[0], [], []

    def measure(world):
        elapsed = timed(*world.cases()[name]())
        if world is ours:
            floors.append(timed(FLOOR))
            peer.extend([timed(*rival)] if ours.peer and (rival := ours.rival(name)) else [])
        return elapsed

    times = in_turn(worlds, runs, measure)
    ours.enter()
    row(name, ours, times, floors[1:], peer[1:], peak_mb(*ours.cases()[name]()))


def cpu_ms(command, stdin=""):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    timed(command, stdin)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000


def turn(worlds, runs):
    floors = []

    def measure(world):
        spent = [(cpu_ms(*hook), cpu_ms(FLOOR) if world is worlds[0] else 0) for hook in world.turn()]
        floors.extend([statistics.mean(floor for _, floor in spent)] if world is worlds[0] else [])
        return sum(hook for hook, _ in spent)

    row("CPU of a turn's hooks, with three guards", worlds[0], in_turn(worlds, runs, measure), floors[1:])


def mine(worlds, runs, folder):
    ours, peer = worlds[0], []

    def measure(world):
        peer.extend([timed([ours.peer, "mine", "--root", folder])] if world is ours and ours.peer else [])
        return timed(world.command("mine", folder))

    row("mine, on the given transcripts", ours, in_turn(worlds, runs, measure), peer=peer[1:])


def tool_calls(world):
    return {
        "query": lambda: {"text": world.query()},
        "brief": dict,
        "remember": lambda: {"text": f"Watch {world.query()} {world.next()}"},
        "verify": lambda: {"id": world.fresh(), "evidence_kind": "test_run", "link": "pytest"},
        "supersede": lambda: {"old": world.fresh(), "new": world.fresh()},
        "preflight": lambda: {"task": world.query()},
        "diary": lambda: {"markdown": f"Note {world.next()}"},
        "checkpoint": lambda: {"next": f"step {world.next()}"},
        "todo": lambda: {"action": "add", "text": f"Item {world.next()}"},
        "drift": dict,
    }


async def tools(worlds, runs):
    import mcp

    async def connect(world, program):
        world.enter()
        quiet = ["-c", 'exec "$0" serve 2>/dev/null', program]
        server = mcp.StdioServerParameters(command="sh", args=quiet, env=dict(os.environ))
        return await stack.enter_async_context(mcp.Client(server))

    async def call(client, name, given):
        start = time.perf_counter()
        assert not (await client.call_tool(name, given)).is_error, name
        return (time.perf_counter() - start) * 1000

    ours = worlds[0]
    async with AsyncExitStack() as stack:
        clients = [await connect(world, world.program) for world in worlds]
        rival = await connect(ours, ours.peer) if ours.peer else None
        for name in tool_calls(ours):
            times, peer = [[] for _ in worlds], []
            for _ in range(runs + 1):
                for world, client, own in zip(worlds, clients, times, strict=True):
                    world.enter()
                    own.append(await call(client, name, tool_calls(world)[name]()))
                if rival and name == "query":
                    peer.append(await call(rival, "memory_recall", {"query": ours.query()}))
            row(f"MCP {name}", ours, [own[1:] for own in times], peer=peer[1:])


def pages(worlds, runs):
    def load(path, world):
        start = time.perf_counter()
        browser, origin = browsers[world]
        browser.open(origin + path.replace("ID", world.ids[0][:8])).read()
        return (time.perf_counter() - start) * 1000

    with ExitStack() as stack:
        browsers = {}
        for world in worlds:
            world.enter()
            pipe = subprocess.PIPE
            server = subprocess.Popen(world.command("web", "--port", "0"), stdout=pipe, stderr=subprocess.DEVNULL)
            stack.callback(server.kill)
            address = re.search(r"(http://[^/]+)\S*", server.stdout.readline().decode())
            browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor, urllib.request.ProxyHandler({}))
            browser.open(address[0]).read()
            browsers[world] = browser, address[1]
        for path in PAGES:
            row(f"web {path}", worlds[0], in_turn(worlds, runs, partial(load, path)))


def measure(worlds, options):
    few = max(3, options.runs // 3)
    for name in worlds[0].cases():
        if is_wanted(name, options):
            process(name, worlds, options.runs if name.startswith(("hook", "query")) else few)
    if options.transcripts and is_wanted("mine", options):
        mine(worlds, options.runs, options.transcripts)
    if is_wanted("MCP", options):
        asyncio.run(tools(worlds, options.runs))
    if is_wanted("web", options):
        pages(worlds, few)
    assert not (worlds[0].home / ".claude/memory/inbox/faults.log").exists()


def is_wanted(name, options):
    return any(part in name for part in options.only.split(","))


def numbers(text):
    return [int(one) for one in text.split(",") if one]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--release", type=os.path.abspath, action="append", default=[], help="Its claude-memory.")
    parser.add_argument("--peer", type=os.path.abspath, help="The memory-boost program.")
    parser.add_argument("--transcripts", type=os.path.abspath, help="A folder of real ones, for `mine`.")
    parser.add_argument("--sizes", type=numbers, default="1000", help="Of stores that hold only patterns.")
    parser.add_argument("--years", type=numbers, default="", help="Of stores that have had heavy use.")
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--only", default="", help="Comma-separated parts of names, or turn, MCP or web.")
    options = parser.parse_args()
    rules = public_rules(options.data)

    def worlds(kind, size, peer=None, **more):
        programs = [(PROGRAM, peer), *((release, None) for release in options.release)]
        return [kind(Path(tempfile.mkdtemp(dir=home)), one, rules, size, own, **more) for one, own in programs]

    columns = ["Work", "Patterns", "Median ms", "Floors", "Peak MB", "Times as fast as memory-boost"]
    columns += [f"Times as slow as {release}" for release in options.release]
    print("| " + " | ".join(columns) + " |\n|---" + "|--:" * (len(columns) - 1) + "|")
    with scratch() as home:
        if is_wanted("turn", options):
            turn(worlds(World, 1000, guards=3), 3)
        for size in options.sizes:
            # memory-boost takes minutes to index a larger store.
            measure(worlds(World, size, options.peer if size <= 10_000 else None), options)
        for years in options.years:
            measure(worlds(Aged, years), options)


if __name__ == "__main__":
    main()
