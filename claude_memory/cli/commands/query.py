"""`claude-memory query`, also called `search`: declares its options for typer. cli/fast_query.py does the search."""

from typing import Annotated

import typer

from claude_memory.cli import fast_query
from claude_memory.cli.command import ALLOW_LEADING_DASHES
from claude_memory.cli.options import AllProjects, flag_option, reject_unknown_option, text_option

app = typer.Typer()


@app.command("query", context_settings=ALLOW_LEADING_DASHES)
def query(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="What to look for.")],
    limit: Annotated[
        int, typer.Option(min=1, max=10**6, metavar="N", help="The most results to show.")
    ] = fast_query.DEFAULT_LIMIT,
    no_track: Annotated[bool, flag_option("--no-track", "Do not count this as an access.")] = False,
    all_projects: AllProjects = False,
    retired: Annotated[bool, flag_option("--retired", "Also show forgotten and replaced rules, last.")] = False,
    diary: Annotated[bool, flag_option("--diary", "Also search what was said and concluded in past sessions.")] = False,
    since: Annotated[
        str, text_option("Search the diary from this date, or an offset back such as 7d.", metavar="DATE")
    ] = "",
    until: Annotated[str, text_option("Search the diary up to and including this date.", metavar="DATE")] = "",
    as_json: Annotated[bool, flag_option("--json", "Print one JSON object.")] = False,
) -> None:
    """Find rules, best first."""
    for word in words[1:]:
        reject_unknown_option(word)

    is_set_by_flag = {
        "--json": as_json,
        "--no-track": no_track,
        "--all-projects": all_projects,
        "--retired": retired,
        "--diary": diary,
    }
    flags = {flag for flag, is_set in is_set_by_flag.items() if is_set}
    fast_query.run_query(" ".join(words), limit, flags, since, until)
