"""`claude-memory query`."""

from typing import Annotated

import typer

from claude_memory.cli import fast_query
from claude_memory.cli.command import TAKES_DASHES, AllProjects, flag, refuse_option, text

app = typer.Typer()


@app.command("query", context_settings=TAKES_DASHES)
def query(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="What to look for.")],
    limit: Annotated[
        int, typer.Option(min=1, max=10**6, metavar="N", help="The most results to show.")
    ] = fast_query.DEFAULT_LIMIT,
    no_track: Annotated[bool, flag("--no-track", "Do not count this as an access.")] = False,
    all_projects: AllProjects = False,
    retired: Annotated[bool, flag("--retired", "Also show retired and superseded patterns, last.")] = False,
    diary: Annotated[bool, flag("--diary", "Also search what was said and concluded in past sessions.")] = False,
    since: Annotated[str, text("Search the diary from this date, or an offset back such as 7d.", metavar="DATE")] = "",
    until: Annotated[str, text("Search the diary up to and including this date.", metavar="DATE")] = "",
    as_json: Annotated[bool, flag("--json", "Print one JSON object.")] = False,
) -> None:
    """Search patterns and rules, best first."""
    for word in words[1:]:
        refuse_option(word)
    chosen = zip(fast_query.FLAGS, (as_json, no_track, all_projects, retired, diary), strict=True)
    fast_query.run(" ".join(words), limit, {name for name, is_set in chosen if is_set}, since, until)
