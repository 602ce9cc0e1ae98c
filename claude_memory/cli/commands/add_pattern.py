"""`claude-memory add-pattern`, also called `remember`: saves a pattern, and says whether it is in force."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import formatting
from claude_memory.cli.command import ALLOW_LEADING_DASHES, command
from claude_memory.cli.options import (
    Alongside,
    GlobalScope,
    ProjectScope,
    flag_option,
    reject_unknown_option,
    scope_from_flags,
    text_option,
)
from claude_memory.cli.output import styled, warn
from claude_memory.cli.pattern_options import with_guard_field_options, with_pattern_field_options
from claude_memory.cli.user_input import ask_yes_or_no, has_terminal
from claude_memory.core import finding
from claude_memory.core.effect import Difference
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import Memory, guards_of
from claude_memory.guards import describing, suggesting
from claude_memory.guards.guard_editing import validate_guards
from claude_memory.learn.remember import CAPTURE_IS_OFF, Lesson, RememberResult, remember
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()
_HEADINGS_BY_OUTCOME = {
    "added": "Added:",
    "reinforced": "Reinforced:",
    "unchanged": "Already known, and not counted again:",
}


def _format_save_result(result: RememberResult) -> Iterator[str]:
    """Yield the output of `add-pattern`: the saved pattern, whether it is in force, and its effect on other rules."""
    yield _format_outcome_heading(result)
    yield from _format_saved_pattern(result.pattern)
    if result.backtest:
        yield from formatting.format_guard_trial(result.backtest)
    if result.guard_warning:
        yield result.guard_warning

    yield from _format_whether_in_force(result)
    _warn_if_quote_was_rejected(result)
    if result.left_alone:
        yield f"Left as they were: its {', '.join(result.left_alone)}. To ask the user for that change, add --yes."

    yield from _format_effect_on_other_rules(result)
    yield from _format_contradictions(result)
    for similar_pattern in result.similar:
        yield f"Similar to {similar_pattern.short_id}  {plain.one_line(similar_pattern.text, 200)}"
    yield from formatting.format_receipt(result.receipt._replace(effect=_unreported_differences(result)))


def _format_outcome_heading(result: RememberResult) -> str:
    came_into_force = any(_puts_in_force(difference, result.pattern) for difference in result.receipt.effect)
    if result.outcome == "unchanged" and came_into_force:
        return "Confirmed:"
    return _HEADINGS_BY_OUTCOME[result.outcome]


def _puts_in_force(difference: Difference, memory: Memory) -> bool:
    """True if the difference, a part of a change's effect, is that this pattern comes into force."""
    return difference.id == memory.id and difference.change == "starts"


def _format_saved_pattern(memory: Memory) -> Iterator[str]:
    yield f"{styled(memory.short_id, 'dim')}  {styled(plain.one_line(memory.text), 'bold')}"
    yield f"          {memory.standing_text} · {memory.project or 'global'}"
    if memory.limits_text and not memory.is_expired_or_overridden:
        yield f"          Limits: {plain.one_line(memory.limits_text)}."
    for guard in guards_of(memory.fields):
        yield f"          {describing.describe(guard)}"


def _format_whether_in_force(result: RememberResult) -> Iterator[str]:
    """Yield lines that say whether the saved pattern is in force, and if it is not, why not and how to change that."""
    memory = result.pattern
    short_id = memory.short_id
    doubt = memory.fields.get("doubt")

    if result.in_force:
        yield "It is in force from now on."
        if not memory.active_guards:
            yield from _format_guard_suggestion(memory)
        has_limits = "paths" in memory.fields or "until" in memory.fields
        if result.outcome != "added" and has_limits:
            yield f"If it should now hold without limits: claude-memory edit {short_id} --clear until --clear paths"
    elif memory.has_ended:
        reason = memory.off_reason_text
        yield f"It is not in force: {reason}. To change that: claude-memory edit {short_id} --until DATE"
    elif memory.overriding_rule:
        advice = f"If this should hold instead, run it again with --supersedes {memory.overriding_rule.short_id}"
        yield f"It is not in force here: {plain.one_line(memory.off_reason_text, 200)}. {advice}"
    elif result.conflicts and not memory.is_delivered:
        yield "It is not in force yet."
    elif doubt:
        confirm_command = finding.format_confirm_command(short_id)
        yield f"It is not in force, since {doubt}. To ask the user, once: {confirm_command} --yes"


def _format_guard_suggestion(memory: Memory) -> Iterator[str]:
    """Yield the command that would add a guard to the pattern, if the pattern's wording suggests a guard."""
    guard = suggesting.suggest_guard(memory.text)
    if guard:
        guard_command = finding.format_command("guard", memory.short_id, *describing.as_cli_options(guard))
        yield f"The agent is told, but not stopped. To stop it: {guard_command}"


def _warn_if_quote_was_rejected(result: RememberResult) -> None:
    """Warn that the pattern is only a claim, because no words of the user's were found to support it."""
    memory = result.pattern
    if not result.objection or memory.is_users_own:
        return
    if memory.fields.get("doubt") == result.objection:
        return  # The output already gives this reason.

    if result.objection == CAPTURE_IS_OFF:
        advice = f"ask them, once: {finding.format_confirm_command(memory.short_id)} --yes"
    else:
        advice = "run this again with their exact words as --quote, and their key words in the text."
    warn(f"Warning: {result.objection}, so this counts only as an unverified claim. If the user said it, {advice}")


def _format_effect_on_other_rules(result: RememberResult) -> Iterator[str]:
    """Yield a line for each rule that the saved pattern replaces, is an exception to, or brings back into force."""
    for replaced_rule in result.replaced:
        line = f"It replaces {replaced_rule.short_id}  {plain.one_line(replaced_rule.text, 200)}"
        if "guard" in replaced_rule.fields:
            line += ", whose guard is now off"
        yield line

    reported_ids = {replaced_rule.id for replaced_rule in result.replaced}
    for difference in result.receipt.effect:
        rule = f"{difference.id[:8]}  {plain.one_line(difference.rule, 200)}"
        if difference.cause == "replaced" and difference.id not in reported_ids:
            yield f"It replaces {rule}, in {difference.where}."
        elif difference.cause == "excepted":
            yield (
                f"It is an exception to {rule}, which otherwise still holds. "
                f"In {difference.where}: {difference.detail}."
            )
        elif difference.cause == "resumed" and difference.id != result.pattern.id:
            fix = finding.format_command("supersede", difference.id[:8], result.pattern.short_id)
            yield f"That was an exception to {rule}, which now holds there again. If it should not: {fix}"


def _format_contradictions(result: RememberResult) -> Iterator[str]:
    """Yield each rule that the saved pattern may contradict, with the commands that resolve the contradiction."""
    new_id = result.pattern.short_id
    for old_rule in result.conflicts:
        old_id = old_rule.short_id
        yield f"{styled('It may contradict', 'red')} {old_id}  {plain.one_line(old_rule.text_with_limits, 200)}"
        if result.in_force:
            yield f"  If it replaces that, or is an exception to it: claude-memory supersede {old_id} {new_id}"
            yield f"  If both are right: claude-memory edit {new_id} --alongside {old_id}"
        else:
            yield f"  If it replaces that, or is an exception to it, run the same again with --supersedes {old_id}"
            yield f"  If both hold, run it again with --alongside {old_id}"
        if old_rule.reach.paths and not result.pattern.reach.paths:
            yield f"  If that one is an exception to this: claude-memory supersede {new_id} {old_id}"


def _unreported_differences(result: RememberResult) -> list[Difference]:
    """Return the parts of a save's effect that the rest of the output does not already report.

    The output says elsewhere that a new or local pattern comes into force, and which rules it supersedes.
    """
    differences = [difference for difference in result.receipt.effect if not difference.cause]
    if result.outcome == "added" or result.pattern.is_project_scoped:
        return [difference for difference in differences if not _puts_in_force(difference, result.pattern)]
    return differences


def _ask_about_contradictions(store: Store, lesson: Lesson) -> None:
    """Ask the user about each rule that the unsaved lesson may contradict, and record the answers in `lesson`."""
    for rule in remember(store, lesson, dry_run=True).conflicts:
        warn(f'It may contradict "{plain.one_line(rule.text_with_limits, 200)}" ({rule.short_id}).')
        if ask_yes_or_no("Does that rule give way to this one, wherever this one holds?"):
            lesson.supersedes.append(rule.id)
        elif ask_yes_or_no("Do both hold?", default=True):
            lesson.alongside.append(rule.id)
        else:
            raise BadInput("Nothing was saved.")


@command(app, "add-pattern", _format_save_result, context_settings=ALLOW_LEADING_DASHES, takes_yes=True)
@with_guard_field_options(prefix="--guard-")
@with_pattern_field_options
def add_pattern(
    store: Store,
    pattern: Annotated[str, typer.Argument(metavar="TEXT", help="One imperative line.")],
    source: Annotated[
        str | None, text_option("The diary entry or session that it comes from. Each counts once.", metavar="NAME")
    ] = None,
    quote: Annotated[
        str | None, text_option("The user's sentence in that source. If it is not there, this is a claim.")
    ] = None,
    claim: Annotated[
        bool, flag_option("--claim", "An unverified inference, which is never promoted by itself.")
    ] = False,
    same_as: Annotated[str | None, text_option("Count this as another wording of that pattern.", metavar="ID")] = None,
    supersedes: Annotated[
        list[str] | None, text_option("Replace that rule, or make an exception to it. Repeatable.", metavar="ID")
    ] = None,
    alongside: Alongside = None,
    is_global: GlobalScope = False,
    is_project: ProjectScope = False,
    *,
    fields: Fields,
    guard_fields: Fields,
) -> RememberResult:
    """Add a pattern, or count one more occurrence of it."""
    reject_unknown_option(pattern)
    if guard_fields:
        fields["guard"] = validate_guards(store, guard_fields)

    lesson = Lesson(
        pattern,
        fields,
        scope=scope_from_flags(is_global, is_project),
        source=source or store.session,
        quote=quote,
        claim=claim,
        same_as=same_as,
        supersedes=supersedes or [],
        alongside=alongside or [],
    )
    if has_terminal() and not store.actor.is_agent and not claim:
        _ask_about_contradictions(store, lesson)
    return remember(store, lesson)
