"""`query`, which runs without typer when its arguments are plain."""

from __future__ import annotations

from claude_memory.cli import output
from claude_memory.core import actor
from claude_memory.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from claude_memory.store.home import Store

FLAGS = ("--json", "--no-track", "--all-projects", "--retired", "--diary")
DEFAULT_LIMIT = 10
_SPEAKERS = {"user": "User", "claude": "Claude"}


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
    from claude_memory.store import home

    printed = False

    def work(store: Store) -> int:
        nonlocal printed
        from claude_memory.search import query

        all_projects = "--all-projects" in flags
        results = query.search(store, text, limit, all_projects=all_projects, retired="--retired" in flags)
        found: dict[str, Any] = {"results": results}
        if "--diary" in flags or since or until:
            from claude_memory.diary import browsing
            from claude_memory.search import period

            found["entries"] = browsing.search(store, text, limit, all_projects, period.between(since, until))
        if not printed:
            printed = True
            output.warn_of_problems(store)
            _show(found, flags)
        if results and "--no-track" not in flags:
            from claude_memory.store import change

            try:
                change.record_access(store, [view["id"] for view in results if view["active"]])
            except Refusal as error:
                output.warn(f"Warning: the access was not recorded. {error}")
        return 0

    return home.use(actor.of_shell(), work)


def _show(found: dict[str, Any], flags: set[str]) -> None:
    if "--json" in flags:
        output.as_json(found)
        return
    output.lines(
        line
        for view in found["results"]
        for line in (*output.pattern_lines(view, "--all-projects" in flags), *output.reason_lines(view))
    )
    output.lines(line for entry in found.get("entries", ()) for line in _entry_lines(entry))
    if any(found.values()):
        return
    if "entries" in found:
        output.warn("No pattern or diary entry matches. Try other words, other dates or --all-projects.")
    else:
        output.warn("No pattern matches. Widen the search with --all-projects, --retired or --diary.")


def _entry_lines(entry: dict[str, Any]) -> Iterator[str]:
    session = f"  session {entry['session']}" if entry["session"] else ""
    yield output.styled(entry["entry"], "bold") + output.styled(f"  {entry['at'][:10]}{session}", "dim")
    for passage in entry["exchange"]:
        yield f"  {_SPEAKERS[passage['by']]}: {passage['excerpt']}"
