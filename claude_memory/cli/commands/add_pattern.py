"""`claude-memory add-pattern`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import (
    TAKES_DASHES,
    Alongside,
    Global,
    Project,
    command,
    confirmed,
    flag,
    has_terminal,
    refuse_option,
    scope,
    text,
)
from claude_memory.cli.output import styled, warn
from claude_memory.cli.pattern_options import with_fields, with_guard
from claude_memory.core import finding
from claude_memory.core.errors import BadInput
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
    has_started = any((entry.id, entry.change) == (memory.id, "starts") for entry in result.receipt.effect)
    yield "Confirmed:" if result.outcome == "unchanged" and has_started else titles[result.outcome]
    yield f"{styled(short, 'dim')}  {styled(plain.line(memory.text), 'bold')}"
    yield f"          {memory.standing} · {memory.project or 'global'}"
    if memory.limits and not memory.is_set_aside:
        yield f"          Limits: {plain.line(memory.limits)}."
    yield from (f"          {describing.describe(guard)}" for guard in guards_of(memory.fields))
    yield from showing.trial(result.backtest) if result.backtest else ()
    if result.guard_warning:
        yield result.guard_warning
    yield from _whether_it_holds(result)
    if result.left_alone:
        yield f"Left as they were: its {', '.join(result.left_alone)}. To ask the user for that change, add --yes."
    yield from _on_others(result)
    yield from _ways_out(result)
    yield from (f"Similar to {other.short}  {plain.line(other.text, 200)}" for other in result.similar)
    # The lines above have said that this one starts to hold, and which rules give way to it.
    unsaid = [other for other in result.receipt.effect if not other.cause]
    if result.outcome == "added" or memory.is_local:
        unsaid = [other for other in unsaid if (other.id, other.change) != (memory.id, "starts")]
    yield from showing.moves(result.receipt._replace(effect=unsaid))


def _whether_it_holds(result: Remembered) -> Iterator[str]:
    memory, short = result.pattern, result.pattern.short
    if result.in_force:
        yield "It is in force from now on."
        yield from () if memory.guards else _how_to_enforce(memory)
        if result.outcome != "added" and memory.fields.keys() & {"paths", "until"}:
            yield f"If it should now hold without limits: claude-memory edit {short} --clear until --clear paths"
    elif memory.has_ended:
        yield f"It is not in force: {memory.why_off}. To change that: claude-memory edit {short} --until DATE"
    elif memory.winner:
        again = f"If this should hold instead, run it again with --supersedes {memory.winner.short}"
        yield f"It is not in force here: {plain.line(memory.why_off, 200)}. {again}"
    elif result.conflicts and not memory.is_told:
        yield "It is not in force yet."
    elif doubt := memory.fields.get("doubt"):
        yield f"It is not in force, since {doubt}. To ask the user, once: {finding.confirming(short)} --yes"
    if result.objection and not memory.is_users_own and memory.fields.get("doubt") != result.objection:
        fix = "run this again with their exact words as --quote, and their key words in the text."
        if result.objection == NOT_RECORDED:
            fix = f"ask them, once: {finding.confirming(short)} --yes"
        warn(f"Warning: {result.objection}, so this counts only as an unverified claim. If the user said it, {fix}")


def _on_others(result: Remembered) -> Iterator[str]:
    named = {old.id for old in result.replaced}
    for old in result.replaced:
        guard = ", whose guard is now off" if "guard" in old.fields else ""
        yield f"It replaces {old.short}  {plain.line(old.text, 200)}{guard}"
    for other in result.receipt.effect:
        rule = f"{other.id[:8]}  {plain.line(other.rule, 200)}"
        if other.cause == "replaced" and other.id not in named:
            yield f"It replaces {rule}, in {other.where}."
        elif other.cause == "excepted":
            yield f"It is an exception to {rule}, which otherwise still holds. In {other.where}: {other.detail}."
        elif other.cause == "resumed" and other.id != result.pattern.id:
            keep = finding.command("supersede", other.id[:8], result.pattern.short)
            yield f"That was an exception to {rule}, which now holds there again. If it should not: {keep}"


def _ways_out(result: Remembered) -> Iterator[str]:
    new = result.pattern.short
    for other in result.conflicts:
        old = other.short
        yield f"{styled('It may contradict', 'red')} {old}  {plain.line(other.with_limits, 200)}"
        if result.in_force:
            yield f"  If it replaces that, or is an exception to it: claude-memory supersede {old} {new}"
            yield f"  If both are right: claude-memory edit {new} --alongside {old}"
        else:
            yield f"  If it replaces that, or is an exception to it, run the same again with --supersedes {old}"
            yield f"  If both hold, run it again with --alongside {old}"
        if other.reach.paths and not result.pattern.reach.paths:
            yield f"  If that one is an exception to this: claude-memory supersede {new} {old}"


def _ask_about_conflicts(store: Store, lesson: Lesson) -> None:
    """Asks a person at a terminal, before anything is saved."""
    for other in remember(store, lesson, dry_run=True).conflicts:
        warn(f'It may contradict "{plain.line(other.with_limits, 200)}" ({other.short}).')
        if confirmed("Does that rule give way to this one, wherever this one holds?"):
            lesson.supersedes.append(other.id)
        elif confirmed("Do both hold?", default=True):
            lesson.alongside.append(other.id)
        else:
            raise BadInput("Nothing was saved.")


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
    supersedes: Annotated[
        list[str] | None, text("Replace that rule, or make an exception to it. Repeatable.", metavar="ID")
    ] = None,
    alongside: Alongside = None,
    is_global: Global = False,
    project: Project = False,
    *,
    fields: dict[str, Any],
    guard: dict[str, Any],
) -> Remembered:
    """Add a pattern, or count one more occurrence of it."""

    refuse_option(pattern)
    if guard:
        fields["guard"] = checked_guards(store, guard)
    lesson = Lesson(
        pattern,
        fields,
        scope(is_global, project),
        source or store.session,
        quote,
        claim,
        same_as,
        supersedes or [],
        alongside or [],
    )
    if has_terminal() and not store.actor.is_agent and not claim:
        _ask_about_conflicts(store, lesson)
    return remember(store, lesson)
