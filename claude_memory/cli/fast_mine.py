"""Runs `mine` without typer when it is given only paths, and formats its result.

Importing typer takes as long as reading 100 MB of transcripts.
"""

from collections.abc import Iterator

from claude_memory import clients
from claude_memory.audit.mine import TranscriptStatistics, mine_transcripts
from claude_memory.cli import formatting, output
from claude_memory.cli.output import styled
from claude_memory.store.store import RunMode, Store
from claude_memory.text import plain
from claude_memory.upkeep import opening


def run_mine(transcript_paths: list[str]) -> int:
    """Print statistics about the sessions in these transcripts, and return the exit code."""

    def mine_and_warn(store: Store) -> TranscriptStatistics:
        statistics = mine_transcripts(store, transcript_paths)
        output.warn_of_unreadable_data(store)
        return statistics

    store = Store(clients.detect_actor(), clients.current_client(), run_mode=RunMode.LIGHT)
    statistics = opening.run_with_upkeep(store, mine_and_warn)
    output.print_lines(format_session_statistics(statistics))
    return 0


def format_session_statistics(result: TranscriptStatistics) -> Iterator[str]:
    yield f"{plain.format_count(result.sessions, 'session')}, {plain.format_count(result.tool_calls, 'tool call')}."

    tables_by_title = {
        "Tools": [f"{row.calls:>8,}  {row.tool} ({row.failures:,} failed)" for row in result.tools],
        "Programs that failed most": [
            f"{row.failures:>8,}  {row.program} (of {plain.format_count(row.runs, 'run')})"
            for row in result.failed_programs
        ],
        "Failures that recur, by sessions": [
            f"{row.sessions:>8,}  {row.signature}" for row in result.recurring_failures
        ],
        "Files read again in one session": [f"{row.rereads:>8,}  {row.file}" for row in result.reread_files],
        "Loops of three or more identical calls": [f"{row.loops:>8,}  {row.tool}" for row in result.loops],
    }
    for title, rows in tables_by_title.items():
        if rows:
            yield styled(title, "bold")
            yield from rows

    subagents = result.subagents
    yield (
        f"Subagents: {subagents.total:,} in {plain.format_count(subagents.sessions, 'session')}, "
        f"at most {subagents.most_in_one_session} in one."
    )
    yield f"Sessions that left nothing in memory: {result.sessions_without_memory:,}."
    yield from formatting.format_skipped_records(result.unknown_records, result.invalid_lines)
