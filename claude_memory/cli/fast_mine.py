"""`mine`, which runs without typer when it is given only paths. Importing typer takes as long as reading 100 MB."""

from collections.abc import Iterator

from claude_memory import clients
from claude_memory.audit.mine import Mined, mine
from claude_memory.cli import output, showing
from claude_memory.cli.output import styled
from claude_memory.store.store import Pace, Store
from claude_memory.text import plain
from claude_memory.upkeep import opening


def run(paths: list[str]) -> int:
    def work(store: Store) -> Mined:
        mined = mine(store, paths)
        output.warn_of_problems(store)
        return mined

    output.lines(show(opening.run(Store(clients.actor_of_shell(), clients.current(), pace=Pace.LIGHT), work)))
    return 0


def show(result: Mined) -> Iterator[str]:
    yield f"{plain.count(result.sessions, 'session')}, {plain.count(result.tool_calls, 'tool call')}."
    tables = {
        "Tools": [f"{row.calls:>8,}  {row.tool} ({row.failures:,} failed)" for row in result.tools],
        "Programs that failed most": [
            f"{row.failures:>8,}  {row.program} (of {plain.count(row.runs, 'run')})" for row in result.failed_programs
        ],
        "Failures that recur, by sessions": [
            f"{row.sessions:>8,}  {row.signature}" for row in result.recurring_failures
        ],
        "Files read again in one session": [f"{row.rereads:>8,}  {row.file}" for row in result.reread_files],
        "Loops of three or more identical calls": [f"{row.loops:>8,}  {row.tool}" for row in result.loops],
    }
    for title, lines in tables.items():
        if lines:
            yield styled(title, "bold")
            yield from lines
    agents = result.subagents
    yield (
        f"Subagents: {agents.total:,} in {plain.count(agents.sessions, 'session')}, "
        f"at most {agents.most_in_one_session} in one."
    )
    yield f"Sessions that left nothing in memory: {result.sessions_without_memory:,}."
    yield from showing.unread(result.unknown_records, result.invalid_lines)
