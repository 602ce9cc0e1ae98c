"""Runs `query` and prints its results. Simple arguments are parsed here, so that typer need not be imported."""

from __future__ import annotations

from collections.abc import Iterator

from claude_memory import clients
from claude_memory.cli import output
from claude_memory.core.errors import Refusal
from claude_memory.core.memory import Memory
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.recall import search
from claude_memory.store.store import RunMode, Store
from claude_memory.text import plain
from claude_memory.upkeep import opening

if TYPE_CHECKING:
    from claude_memory.recall.diary_search import DiarySearchResult

DEFAULT_LIMIT = 10
_MAX_LIMIT_DIGITS = 6
_FLAGS = ("--json", "--no-track", "--all-projects", "--retired", "--diary")
_SPEAKER_LABELS = {"script": "A script", "user": "User", "claude": "Claude"}


class QueryArguments(NamedTuple):
    text: str
    limit: int
    flags: set[str]  # as typed, such as "--json"
    since: str
    until: str


def parse_query_arguments(arguments: list[str]) -> QueryArguments | None:
    """Parse the arguments of `query`. Return None if any is invalid or unusual, so that typer handles them."""
    words = []
    limit = DEFAULT_LIMIT
    flags = set()
    dates = {"--since": "", "--until": ""}

    remaining_arguments = iter(arguments)
    for argument in remaining_arguments:
        if argument in _FLAGS:
            flags.add(argument)
        elif argument == "--limit":
            limit_text = next(remaining_arguments, "")
            if not _is_valid_limit(limit_text):
                return None
            limit = int(limit_text)
        elif argument in dates:
            date = next(remaining_arguments, "")
            if not date or date.startswith("-"):
                return None
            dates[argument] = date
        elif argument.startswith("-"):
            return None
        else:
            words.append(argument)

    if not words:
        return None
    return QueryArguments(" ".join(words), limit, flags, dates["--since"], dates["--until"])


def _is_valid_limit(text: str) -> bool:
    """True if the text is a positive whole number that is small enough for --limit."""
    is_number = text.isascii() and text.isdigit()
    return is_number and len(text) <= _MAX_LIMIT_DIGITS and int(text) > 0


def run_query(text: str, limit: int, flags: set[str], since: str = "", until: str = "") -> int:
    """Search the patterns, and the diary if asked to. Print the results, and return the exit code."""
    all_projects = "--all-projects" in flags
    has_printed = False

    def search_and_print(store: Store) -> int:
        nonlocal has_printed
        memories = search.search_patterns(store, text, limit, all_projects=all_projects, retired="--retired" in flags)

        diary_hits = None
        if "--diary" in flags or since or until:
            from claude_memory.core import period
            from claude_memory.recall import diary_search

            diary_hits = diary_search.search_diary(store, text, limit, all_projects, period.parse_period(since, until))
            memories = diary_search.drop_weak_pattern_matches(diary_hits, memories, text)

        # This function is run again if the index turns out to be corrupt.
        if not has_printed:
            has_printed = True
            output.warn_of_unreadable_data(store)
            if "--json" in flags:
                _print_results_as_json(memories, diary_hits)
            else:
                _print_results_as_text(memories, diary_hits, with_project=all_projects)

        if memories and "--no-track" not in flags:
            _record_access_or_warn(store, memories)
        return 0

    return opening.run_with_upkeep(
        Store(clients.detect_actor(), clients.current_client(), run_mode=RunMode.LIGHT), search_and_print
    )


def _record_access_or_warn(store: Store, memories: list[Memory]) -> None:
    """Record that the active patterns among `memories` were used. Only warn if the store can't be written."""
    from claude_memory.store import change

    try:
        change.record_access(store, [memory.id for memory in memories if memory.is_active])
    except Refusal as error:
        output.warn(f"Warning: the access was not recorded. {error}")


def _print_results_as_json(memories: list[Memory], diary_hits: list[DiarySearchResult] | None) -> None:
    """Print search results as JSON. `diary_hits` is None if the diary was not searched."""
    if diary_hits is None:
        output.print_json({"results": memories})
    else:
        output.print_json({"results": memories, "entries": diary_hits})


def _print_results_as_text(
    memories: list[Memory], diary_hits: list[DiarySearchResult] | None, *, with_project: bool
) -> None:
    """Print search results, or a hint if there are none. `diary_hits` is None if the diary was not searched."""
    for diary_hit in diary_hits or ():
        output.print_lines(_format_diary_hit(diary_hit))
    for memory in memories:
        output.print_lines([*output.format_pattern(memory, with_project=with_project), *_format_rationale(memory)])

    if memories or diary_hits:
        return
    if diary_hits is None:
        output.warn("No rule matches. Widen the search with --all-projects, --retired or --diary.")
    else:
        output.warn("No rule or diary entry matches. Try other words, other dates or --all-projects.")


def _format_diary_hit(hit: DiarySearchResult) -> Iterator[str]:
    """Yield a heading for a diary entry that matched a search, then the matching part of its conversation."""
    date_and_session = f"  {hit.best.at[:10]}"
    if hit.where.session:
        date_and_session += f"  session {hit.where.session}"
    yield output.styled(hit.where.entry, "bold") + output.styled(date_and_session, "dim")

    for passage in hit.exchange:
        yield f"  {_SPEAKER_LABELS[passage.by]}: {passage.excerpt}"


def _format_rationale(memory: Memory) -> Iterator[str]:
    """Yield a line for the pattern's reason and a line for its rejected alternatives, if it has them."""
    reason = memory.fields.get("why")
    if reason:
        yield f"{output.NOTE_INDENT}Why: {plain.one_line(reason, 200)}"

    alternatives = ", ".join(memory.fields.get("alternatives", ()))
    if alternatives:
        yield f"{output.NOTE_INDENT}Rejected: {plain.one_line(alternatives, 200)}"
