"""`query`, which runs without typer when its arguments are plain."""

from __future__ import annotations

from collections.abc import Iterator

from claude_memory import clients
from claude_memory.cli import output
from claude_memory.core.errors import Refusal
from claude_memory.core.memory import Memory
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.recall import search
from claude_memory.store.store import Pace, Store
from claude_memory.upkeep import opening

if TYPE_CHECKING:
    from claude_memory.recall.diary_search import DiaryResults

FLAGS = ("--json", "--no-track", "--all-projects", "--retired", "--diary")
DEFAULT_LIMIT = 10
_SPEAKERS = {"script": "A script", "user": "User", "claude": "Claude"}


def parse(arguments: list[str]) -> tuple[str, int, set[str], str, str] | None:
    """The text, limit, flags and two dates, or None for anything that typer should explain."""
    words, limit, flags = [], DEFAULT_LIMIT, set()
    dates = {"--since": "", "--until": ""}
    remaining = iter(arguments)
    for argument in remaining:
        if argument in FLAGS:
            flags.add(argument)
        elif argument == "--limit":
            value = next(remaining, "")
            if not (value.isascii() and value.isdigit() and len(value) < 7 and int(value)):
                return None
            limit = int(value)
        elif argument in dates:
            dates[argument] = next(remaining, "")
            if not dates[argument] or dates[argument].startswith("-"):
                return None
        elif argument.startswith("-"):
            return None
        else:
            words.append(argument)
    return (" ".join(words), limit, flags, dates["--since"], dates["--until"]) if words else None


def run(text: str, limit: int, flags: set[str], since: str = "", until: str = "") -> int:
    all_projects, is_printed = "--all-projects" in flags, False

    def work(store: Store) -> int:
        nonlocal is_printed
        results = search.search(store, text, limit, all_projects=all_projects, retired="--retired" in flags)
        entries = None
        if "--diary" in flags or since or until:
            from claude_memory.core import period
            from claude_memory.recall import diary_search

            entries = diary_search.search(store, text, limit, all_projects, period.between(since, until))
            results = diary_search.worth_showing_beside(entries, results, text)
        # The work is done again if the index turns out to be corrupt.
        if not is_printed:
            is_printed = True
            output.warn_of_problems(store)
            _show(results, entries, flags)
        if results and "--no-track" not in flags:
            _track(store, results)
        return 0

    return opening.run(Store(clients.actor_of_shell(), clients.current(), pace=Pace.LIGHT), work)


def _track(store: Store, results: list[Memory]) -> None:
    from claude_memory.store import change

    try:
        change.record_access(store, [memory.id for memory in results if memory.is_active])
    except Refusal as error:
        output.warn(f"Warning: the access was not recorded. {error}")


def _show(results: list[Memory], entries: list[DiaryResults] | None, flags: set[str]) -> None:
    if "--json" in flags:
        output.as_json({"results": results} if entries is None else {"results": results, "entries": entries})
        return
    output.lines(line for found in entries or () for line in _entry_lines(found))
    for memory in results:
        output.lines([*output.pattern_lines(memory, "--all-projects" in flags), *output.reason_lines(memory)])
    if not results and entries == []:
        output.warn("No pattern or diary entry matches. Try other words, other dates or --all-projects.")
    elif not results and entries is None:
        output.warn("No pattern matches. Widen the search with --all-projects, --retired or --diary.")


def _entry_lines(found: DiaryResults) -> Iterator[str]:
    session = f"  session {found.where.session}" if found.where.session else ""
    yield output.styled(found.where.entry, "bold") + output.styled(f"  {found.best.at[:10]}{session}", "dim")
    for passage in found.exchange:
        yield f"  {_SPEAKERS[passage.by]}: {passage.excerpt}"
