"""`claude-memory mute`: turns rules off for the user in this project, or with --off turns them on again."""

from collections.abc import Iterable
from typing import Annotated

import typer

from claude_memory.audit import receipts
from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import Ids, flag_option, text_option
from claude_memory.core.errors import BadInput
from claude_memory.patterns import muting
from claude_memory.patterns.editing import EditedPatterns
from claude_memory.store.store import Store

app = typer.Typer()


def _format_mute_result(result: EditedPatterns) -> Iterable[str]:
    memories = [result.pattern, *result.others]
    subjects = [receipts.muted_subject(memory, formatting.place_of(memory)) for memory in memories]
    return formatting.format_receipt_or_unchanged(result.receipt, subjects)


@command(app, "mute", _format_mute_result, takes_yes=True)
def mute(
    store: Store,
    ids: Ids,
    paths: Annotated[list[str] | None, text_option("Only there. Repeatable.", "--path", metavar="GLOB")] = None,
    until: Annotated[str, text_option("Its last day: a date, a weekday, or +2w.", metavar="DATE")] = "",
    unmute: Annotated[bool, flag_option("--off", "Lift its mutes in this project.")] = False,
) -> EditedPatterns:
    """Turn a rule off for you, in this project. No tracked file changes."""
    if unmute:
        if paths or until:
            raise BadInput("--off lifts all of its mutes here, so it takes no --path or --until.")
        return muting.unmute(store, ids)
    return muting.mute(store, ids, paths or [], until)
