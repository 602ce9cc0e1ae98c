"""Times every command, hook, MCP tool and web page, in turn with the floor, other releases and memory-boost.

Run it from an installed wheel, so that modules are compiled as they are for users. Each release gets a home of its own.
"""

import argparse
import asyncio
import os
import re
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from common import (
    FLOOR_COMMAND,
    PROGRAM,
    children_cpu_seconds,
    load_public_rules,
    measure_peak_memory_mb,
    median_ratio,
    scratch_home,
    time_command_ms,
)
from worlds import AgedWorld, World

if TYPE_CHECKING:
    import mcp

WEB_PAGES = (
    "/",
    "/patterns",
    "/patterns?page=2",
    "/patterns?q=error+handling",
    "/patterns/ID",
    "/rules",
    "/review",
    "/drift",
)
# What is raised when another release lacks a command, an option or a page.
UNSUPPORTED_ERRORS = (AssertionError, OSError, subprocess.CalledProcessError)
MAX_MEMORY_BOOST_PATTERNS = 10_000  # It takes minutes to index a larger store.

# In every list of worlds below, the first is of this release, and the others are of the releases it is compared to.


class WebSession(NamedTuple):
    browser: urllib.request.OpenerDirector  # which holds the server's cookie
    origin: str


def print_table_header(other_releases: list[str]) -> None:
    columns = ["Work", "Patterns", "Median ms", "Floors", "Peak MB", "Times as fast as memory-boost"]
    columns += [f"Times as slow as {release}" for release in other_releases]
    print("| " + " | ".join(columns) + " |")
    print("|---" + "|--:" * (len(columns) - 1) + "|")


def print_table_row(
    name: str,
    pattern_count: int,
    times_by_release: list[list[float]],
    floor_times: Sequence[float] = (),
    memory_boost_times: Sequence[float] = (),
    peak_memory_mb: float | None = None,
) -> None:
    """Print one Markdown row: the median time, and its ratios to the floor, memory-boost and other releases."""
    own_times, *other_releases_times = times_by_release
    memory_cell = ""
    if peak_memory_mb:
        memory_cell = f"{peak_memory_mb:.0f}"

    cells = [
        name,
        f"{pattern_count:,}",
        f"{statistics.median(own_times):.1f}",
        format_median_ratio(own_times, floor_times, decimals=2),
        memory_cell,
        format_median_ratio(memory_boost_times, own_times, decimals=1),
    ]
    cells += [format_median_ratio(own_times, release_times, decimals=2) for release_times in other_releases_times]
    print("| " + " | ".join(cells) + " |", flush=True)


def format_median_ratio(times: Sequence[float], baseline_times: Sequence[float], decimals: int) -> str:
    """Return the median ratio of two series of times as text, or "" if either was not measured."""
    if not times or not baseline_times:
        return ""
    return f"{median_ratio(times, baseline_times):.{decimals}f}"


def measure_worlds_in_turn(worlds: list[World], runs: int, measure: Callable[[World], float]) -> list[list[float]]:
    """Measure each world in turn, `runs` times after one round to warm up, and return each world's times.

    Another release that lacks the command gets an empty list.
    """
    times_by_world: list[list[float]] = [[] for _ in worlds]
    for _ in range(runs + 1):
        for world, world_times in zip(worlds, times_by_world, strict=True):
            world.activate()
            try:
                world_times.append(measure(world))
            except UNSUPPORTED_ERRORS:
                if world is worlds[0]:
                    raise
    return [world_times[1:] for world_times in times_by_world]


def benchmark_case(case_name: str, worlds: list[World], runs: int) -> None:
    """Time one command or hook in every world, beside the floor and memory-boost, and print its row."""
    own_world = worlds[0]
    floor_times = []
    memory_boost_times = []

    def time_case_and_baselines(world: World) -> float:
        """Return the case's time in a world. In this release's world, also record the floor and memory-boost."""
        prepare_call = world.cases()[case_name]
        elapsed_ms = time_command_ms(*prepare_call())
        if world is own_world:
            floor_times.append(time_command_ms(FLOOR_COMMAND))
            memory_boost_call = world.memory_boost_call(case_name)
            if memory_boost_call:
                memory_boost_times.append(time_command_ms(*memory_boost_call))
        return elapsed_ms

    times = measure_worlds_in_turn(worlds, runs, time_case_and_baselines)
    own_world.activate()
    prepare_call = own_world.cases()[case_name]
    peak_memory_mb = measure_peak_memory_mb(*prepare_call())
    print_table_row(case_name, own_world.size, times, floor_times[1:], memory_boost_times[1:], peak_memory_mb)


def measure_cpu_ms(command: list[str], stdin: str = "") -> float:
    """Run a command, and return the milliseconds of CPU time that it used."""
    cpu_before = children_cpu_seconds()
    time_command_ms(command, stdin)
    return (children_cpu_seconds() - cpu_before) * 1000


def benchmark_hooks_of_one_turn(worlds: list[World], runs: int) -> None:
    """Measure the total CPU time of all the hooks of a typical turn in every world, and print its row."""
    own_world = worlds[0]
    mean_floor_times = []

    def measure_turn_and_floor(world: World) -> float:
        """Return the CPU time of a turn's hooks in a world. In this release's world, also record the mean floor."""
        hook_times = []
        floor_times = []
        for hook_call in world.hooks_of_one_turn():
            hook_times.append(measure_cpu_ms(*hook_call))
            if world is own_world:
                floor_times.append(measure_cpu_ms(FLOOR_COMMAND))
        if world is own_world:
            mean_floor_times.append(statistics.mean(floor_times))
        return sum(hook_times)

    times = measure_worlds_in_turn(worlds, runs, measure_turn_and_floor)
    print_table_row("CPU of a turn's hooks, with three guards", own_world.size, times, mean_floor_times[1:])


def benchmark_mine(worlds: list[World], runs: int, transcripts_folder: str) -> None:
    """Time `mine` on a folder of real transcripts in every world, beside memory-boost's, and print its row."""
    own_world = worlds[0]
    memory_boost_times = []

    def time_mine_and_memory_boost(world: World) -> float:
        """Return the time of `mine` in a world. In this release's world, also record that of memory-boost."""
        if world is own_world and world.memory_boost:
            memory_boost_times.append(time_command_ms([world.memory_boost, "mine", "--root", transcripts_folder]))
        return time_command_ms(*world.cli_call("mine", transcripts_folder))

    times = measure_worlds_in_turn(worlds, runs, time_mine_and_memory_boost)
    print_table_row("mine, on the given transcripts", own_world.size, times, memory_boost_times=memory_boost_times[1:])


def mcp_argument_builders(world: World) -> dict[str, Callable[[], dict]]:
    """Return, for each MCP tool, a function that makes the arguments of its next call in this world."""
    return {
        "query": lambda: {"text": world.next_query()},
        "brief": dict,
        "remember": lambda: {"text": f"Watch {world.next_query()} {world.next_number()}"},
        "verify": lambda: {"id": world.add_pattern(), "evidence_kind": "test_run", "link": "pytest"},
        "supersede": lambda: {"old": world.add_pattern(), "new": world.add_pattern()},
        "preflight": lambda: {"task": world.next_query()},
        "diary": lambda: {"markdown": f"Note {world.next_number()}"},
        "checkpoint": lambda: {"next": f"step {world.next_number()}"},
        "todo": lambda: {"action": "add", "text": f"Item {world.next_number()}"},
        "drift": dict,
    }


async def start_mcp_server(stack: AsyncExitStack, world: World, program: str) -> "mcp.Client":
    """Start the program's MCP server in a world, without its stderr, and return a client that the stack closes."""
    import mcp

    world.activate()
    shell_arguments = ["-c", 'exec "$0" serve 2>/dev/null', program]
    server = mcp.StdioServerParameters(command="sh", args=shell_arguments, env=dict(os.environ))
    return await stack.enter_async_context(mcp.Client(server))


async def time_mcp_call_ms(client: "mcp.Client", tool: str, arguments: dict) -> float:
    """Call an MCP tool, assert that it succeeded, and return how many milliseconds it took."""
    start = time.perf_counter()
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, tool
    return (time.perf_counter() - start) * 1000


async def benchmark_mcp_tools(worlds: list[World], runs: int) -> None:
    """Time each MCP tool in every world, and `query` beside memory-boost's recall. Print a row for each tool."""
    own_world = worlds[0]
    async with AsyncExitStack() as stack:
        clients = [await start_mcp_server(stack, world, world.program) for world in worlds]
        memory_boost_client = None
        if own_world.memory_boost:
            memory_boost_client = await start_mcp_server(stack, own_world, own_world.memory_boost)

        for tool in mcp_argument_builders(own_world):
            times_by_world: list[list[float]] = [[] for _ in worlds]
            memory_boost_times = []
            for _ in range(runs + 1):
                for world, client, world_times in zip(worlds, clients, times_by_world, strict=True):
                    world.activate()
                    build_arguments = mcp_argument_builders(world)[tool]
                    world_times.append(await time_mcp_call_ms(client, tool, build_arguments()))
                if memory_boost_client and tool == "query":
                    arguments = {"query": own_world.next_query()}
                    memory_boost_times.append(await time_mcp_call_ms(memory_boost_client, "memory_recall", arguments))

            # The first round only warms up.
            warm_times = [world_times[1:] for world_times in times_by_world]
            print_table_row(f"MCP {tool}", own_world.size, warm_times, memory_boost_times=memory_boost_times[1:])


def start_web_server(stack: ExitStack, world: World) -> WebSession:
    """Start the dashboard in a world, and open the link that it prints, which signs in. The stack kills the server."""
    world.activate()
    command = [world.program, "web", "--port", "0"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    stack.callback(server.kill)

    first_line = server.stdout.readline().decode()
    link = re.search(r"(?P<origin>http://[^/]+)\S*", first_line)
    browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor, urllib.request.ProxyHandler({}))
    browser.open(link[0]).read()
    return WebSession(browser, link["origin"])


def time_page_load_ms(sessions: dict[World, WebSession], path: str, world: World) -> float:
    """Load a page of a world's dashboard, and return how long that took. "ID" in the path stands for a pattern's id."""
    start = time.perf_counter()
    browser, origin = sessions[world]
    browser.open(origin + path.replace("ID", world.pattern_ids[0][:8])).read()
    return (time.perf_counter() - start) * 1000


def benchmark_web_pages(worlds: list[World], runs: int) -> None:
    """Time loading each page of the dashboard in every world, and print a row for each page."""
    with ExitStack() as stack:
        sessions = {world: start_web_server(stack, world) for world in worlds}
        for path in WEB_PAGES:
            times = measure_worlds_in_turn(worlds, runs, partial(time_page_load_ms, sessions, path))
            print_table_row(f"web {path}", worlds[0].size, times)


def benchmark_everything_selected(worlds: list[World], options: argparse.Namespace) -> None:
    """Time every command, hook, MCP tool and web page that --only selects, and assert that no hook logged a fault."""
    fewer_runs = max(3, options.runs // 3)
    for case_name in worlds[0].cases():
        if not is_selected(case_name, options.only):
            continue
        if case_name.startswith(("hook", "query")):
            benchmark_case(case_name, worlds, options.runs)
        else:
            benchmark_case(case_name, worlds, fewer_runs)

    if options.transcripts and is_selected("mine", options.only):
        benchmark_mine(worlds, options.runs, options.transcripts)
    if is_selected("MCP", options.only):
        asyncio.run(benchmark_mcp_tools(worlds, options.runs))
    if is_selected("web", options.only):
        benchmark_web_pages(worlds, fewer_runs)
    assert not (worlds[0].home / ".claude/memory/inbox/faults.log").exists()


def is_selected(name: str, only_option: str) -> bool:
    """True if the name contains any of the comma-separated parts of --only. An empty option selects every name."""
    return any(part in name for part in only_option.split(","))


def numbers(text: str) -> list[int]:
    """Parse a comma-separated list of integers. argparse names this function in its message for a bad value."""
    return [int(part) for part in text.split(",") if part]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--release", type=os.path.abspath, action="append", default=[], help="Its claude-memory.")
    parser.add_argument("--peer", type=os.path.abspath, help="The memory-boost program.")
    parser.add_argument("--transcripts", type=os.path.abspath, help="A folder of real ones, for `mine`.")
    parser.add_argument("--sizes", type=numbers, default="1000", help="Of stores that hold only patterns.")
    parser.add_argument("--years", type=numbers, default="", help="Of stores that have had heavy use.")
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--only", default="", help="Comma-separated parts of names, or turn, MCP or web.")
    return parser.parse_args()


def create_world_per_release(
    create_world: Callable[..., World], parent_folder: Path, other_releases: list[str], memory_boost: str | None = None
) -> list[World]:
    """Return a world for this release and one for each other release, in new homes. The first has memory-boost."""
    own_home = Path(tempfile.mkdtemp(dir=parent_folder))
    worlds = [create_world(own_home, PROGRAM, memory_boost=memory_boost)]
    for program in other_releases:
        home = Path(tempfile.mkdtemp(dir=parent_folder))
        worlds.append(create_world(home, program, memory_boost=None))
    return worlds


def main() -> None:
    """Print a Markdown table of timings, for a turn's hooks and for a store of each requested size and age."""
    options = parse_options()
    rules = load_public_rules(options.data)
    print_table_header(options.release)

    with scratch_home() as folder:
        if is_selected("turn", options.only):
            create_world = partial(World, rules=rules, size=1000, guard_count=3)
            benchmark_hooks_of_one_turn(create_world_per_release(create_world, folder, options.release), runs=3)

        for size in options.sizes:
            memory_boost = None
            if size <= MAX_MEMORY_BOOST_PATTERNS:
                memory_boost = options.peer
            create_world = partial(World, rules=rules, size=size)
            worlds = create_world_per_release(create_world, folder, options.release, memory_boost)
            benchmark_everything_selected(worlds, options)

        for years in options.years:
            create_world = partial(AgedWorld, rules=rules, years=years)
            benchmark_everything_selected(create_world_per_release(create_world, folder, options.release), options)


if __name__ == "__main__":
    main()
