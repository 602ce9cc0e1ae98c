"""`claude-memory add-pattern`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import TAKES_DASHES, Global, Project, command, flag, refuse_option, scope, text
from claude_memory.cli.output import styled, warn
from claude_memory.cli.pattern_options import with_fields, with_guard
from claude_memory.core import finding
from claude_memory.core.memory import Memory, guards_of
from claude_memory.guards import describing, suggesting
from claude_memory.guards.guarding import checked_guards
from claude_memory.learn.remember import NOT_RECORDED, Lesson, Remembered, remember
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


def _how_to_enforce(memory: Memory) -> Iterator[str]:
    if guard := suggesting.guard_for(memory.text):
        options = describing.options(guard)
        yield f"The agent is told, but not stopped. To stop it: {finding.command('guard', memory.short, *options)}"


def _show_added(result: Remembered) -> Iterator[str]:
    memory, short = result.pattern, result.pattern.short
    titles = {"added": "Added:", "reinforced": "Reinforced:", "unchanged": "Already known, and not counted again:"}
    yield titles[result.outcome]
    yield f"{styled(short, 'dim')}  {styled(plain.line(memory.text), 'bold')}"
    yield f"          {memory.standing} · {memory.project or 'global'}"
    if memory.limits and not memory.is_off:
        yield f"          Limits: {plain.line(memory.limits)}."
    yield from (f"          {describing.describe(guard)}" for guard in guards_of(memory.fields))
    yield from showing.trial(result.backtest) if result.backtest else ()
    if result.guard_warning:
        yield result.guard_warning
    if result.in_force:
        yield "It is in force from now on."
        yield from () if memory.guards else _how_to_enforce(memory)
    if doubt := memory.fields.get("doubt"):
        yield f"It is not in force, since {doubt}. To ask the user, once: {finding.confirming(short)} --yes"
    elif result.objection and not memory.is_users_own:
        fix = "run this again with their exact words as --quote, and their key words in the text."
        if result.objection == NOT_RECORDED:
            fix = f"ask them, once: {finding.confirming(short)} --yes"
        warn(f"Warning: {result.objection}, so this counts only as an unverified claim. If the user said it, {fix}")
    if result.left_alone:
        yield f"Left as they were: its {', '.join(result.left_alone)}. To ask the user for that change, add --yes."
    yield from (f"It replaces {old.short}  {plain.line(old.text, 200)}" for old in result.replaced)
    for wide in result.back_in_force:
        keep = finding.command("supersede", wide.short, short)
        yield f"That was an exception to {wide.short}, which now holds there again. If it should not: {keep}"
    for wide in result.exception_to:
        yield f"It is an exception to {wide.short}  {plain.line(wide.text, 200)}, which otherwise still holds."
    for wide in result.held_up_by:
        lift = finding.command("mute", wide.short, *(f"--path={path}" for path in memory.reach.paths), "--yes")
        yield f"The ask or deny guard of {wide.short}  {plain.line(wide.text, 200)} still holds there."
        yield f"  If the user agrees to lift it: {lift}"
    if result.outcome != "added" and memory.is_in_force and memory.fields.keys() & {"paths", "until"}:
        yield f"If it should now hold without limits: claude-memory edit {short} --clear until --clear paths"
    if memory.has_ended:
        yield f"It is not in force: {memory.limits}. To change that: claude-memory edit {short} --until DATE"
    for other in [one for one in result.conflicts if one.id not in [wide.id for wide in result.held_up_by]]:
        yield f"{styled('Conflicts with', 'red')} {other.short}  {plain.line(other.text, 200)}"
        yield styled(f"  To retire that one for this: claude-memory supersede {other.short} {short}", "dim")
    yield from (f"Similar to {other.short}  {plain.line(other.text, 200)}" for other in result.similar)
    yield from showing.moves(result.receipt)


@command(app, "add-pattern", _show_added, context_settings=TAKES_DASHES, takes_yes=True)
@with_guard("--guard-")
@with_fields
def add_pattern(
    store: Store,
    pattern: Annotated[str, typer.Argument(metavar="TEXT", help="One imperative line.")],
    source: Annotated[
        str | None, text("The diary entry or session that it comes from. Each counts once.", metavar="NAME")
    ] = None,
    quote: Annotated[
        str | None, text("The user's sentence in that source. If it is not there, this is a claim.")
    ] = None,
    claim: Annotated[bool, flag("--claim", "An unverified inference, which is never promoted by itself.")] = False,
    same_as: Annotated[str | None, text("Count this as another wording of that pattern.", metavar="ID")] = None,
    supersedes: Annotated[str | None, text("Replace that pattern with this.", metavar="ID")] = None,
    is_global: Global = False,
    project: Project = False,
    *,
    fields: dict[str, Any],
    guard: dict[str, Any],
) -> Remembered:
    """Add a pattern, or count one more occurrence of it."""

    refuse_option(pattern)
    if guard:
        fields["guard"] = checked_guards(guard)
    source = source or store.client.session()
    return remember(
        store, Lesson(pattern, fields, scope(is_global, project), source, quote, claim, same_as, supersedes)
    )
