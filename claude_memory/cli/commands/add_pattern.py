"""`claude-memory add-pattern`, also called `remember`: saves a pattern, and says whether it is in force."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.audit import receipts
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
from claude_memory.cli.output import format_id_and_text, styled, warn
from claude_memory.cli.pattern_options import with_guard_field_options, with_pattern_field_options
from claude_memory.cli.user_input import ask_yes_or_no, has_terminal
from claude_memory.core import finding, json_data
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import Fields, JsonObject
from claude_memory.core.memory import explain_doubt_to_agent, guards_of
from claude_memory.guards import describing, suggesting
from claude_memory.guards.guard_editing import validate_guards
from claude_memory.learn.remember import CAPTURE_IS_OFF, Lesson, RememberResult, remember
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


class SaveOutput(NamedTuple):
    result: RememberResult
    gave_limits: bool  # the call had --path or --until
    by_agent: bool

    def as_data(self) -> JsonObject:
        """Return the result alone, as `--json` prints it."""
        return dict(json_data.to_json_data(self.result))


class _WhyNotInForce(NamedTuple):
    reason: str
    way_out: str = ""


def _format_save_result(output: SaveOutput) -> Iterator[str]:
    """Yield the output of `add-pattern`: the saved rule and where it holds, its effect on other rules, then advice."""
    result = output.result
    why_not_in_force = _explain_why_not_in_force(output)

    subjects = [_saved_subject(result, why_not_in_force)]
    subjects += [receipts.replaced_subject(rule, formatting.place_of(rule)) for rule in result.replaced]
    yield from formatting.format_receipt(result.receipt, subjects)

    if result.guard_warning:
        yield result.guard_warning
    if result.left_alone:
        yield f"Not changed: its {', '.join(result.left_alone)}. To ask the user for that change, add --yes."

    if not why_not_in_force:
        yield from _format_advice_on_rule_in_force(output)
    elif why_not_in_force.way_out:
        yield why_not_in_force.way_out

    for resumed_rule in result.back_in_force:
        fix = finding.format_command("supersede", resumed_rule.short_id, result.pattern.short_id)
        yield f"If {resumed_rule.short_id} should not hold there: {fix}"
    yield from _format_contradictions(result)
    for similar_pattern in result.similar:
        yield f"Similar to {similar_pattern.short_id}  {plain.one_line(similar_pattern.text, 200)}"


def _saved_subject(result: RememberResult, why_not_in_force: _WhyNotInForce | None) -> receipts.Subject:
    """Return the saved rule under a heading that says what happened and where, with lines for its guards."""
    memory = result.pattern
    verb = "Saved"
    if _is_repeat(result):
        verb = "Already saved"
    subject = receipts.in_force_subject(memory, formatting.place_of(memory), verb)
    if why_not_in_force:
        subject = subject._replace(heading=f"Not in force ({plain.one_line(why_not_in_force.reason, 200)})")

    lines = [describing.describe(guard) for guard in guards_of(memory.fields)]
    if result.backtest:
        lines += formatting.format_guard_trial(result.backtest)
    return subject._replace(lines=lines, stated_topics=["new guard", "off"])


def _is_repeat(result: RememberResult) -> bool:
    """True if the rule was saved before, and this save changed nothing about it that the user would notice."""
    if result.outcome == "added":
        return False
    return all(difference.id != result.pattern.id for difference in result.receipt.effect)


def _explain_why_not_in_force(output: SaveOutput) -> _WhyNotInForce | None:
    """Return why the saved rule is not in force and how to change that, or None if it holds where it belongs."""
    result = output.result
    memory = result.pattern
    short_id = memory.short_id
    doubt = memory.fields.get("doubt", "")
    ask_the_user = f"To ask the user, once: {finding.format_confirm_command(short_id)} --yes"

    was_turned_off = not memory.is_active or memory.off_reason == "muted"
    if was_turned_off and output.by_agent:
        # An agent follows the advice that it is given, and must not reverse the user's decision unasked.
        return _WhyNotInForce(memory.off_reason_text, "Leave it so, unless the user asks to have it back.")
    if not memory.is_active:
        return _WhyNotInForce(memory.off_reason_text, f"To bring it back: claude-memory edit {short_id} --restore")

    has_no_usable_quote = result.objection not in ("", doubt) and not memory.is_users_own
    if has_no_usable_quote and result.objection == CAPTURE_IS_OFF:
        return _WhyNotInForce(result.objection, ask_the_user)
    if has_no_usable_quote:
        way_out = (
            "If the user said it, run this again with their exact words as --quote, and their key words in the text."
        )
        return _WhyNotInForce(explain_doubt_to_agent(result.objection), way_out)

    if memory.has_ended:
        return _WhyNotInForce(memory.off_reason_text, f"To change that: claude-memory edit {short_id} --until DATE")
    if memory.overriding_rule:
        way_out = f"If this should hold instead, run it again with --supersedes {memory.overriding_rule.short_id}"
        return _WhyNotInForce(memory.off_reason_text, way_out)
    if memory.off_reason == "muted":
        return _WhyNotInForce(memory.off_reason_text, f"To change that: claude-memory mute {short_id} --off")

    if result.conflicts and not memory.is_delivered:
        return _WhyNotInForce("it waits for a choice between rules")  # The rules follow, with their own way out.
    if doubt:
        return _WhyNotInForce(explain_doubt_to_agent(doubt), ask_the_user)
    if not memory.is_users_own:
        way_out = f"To confirm it: {finding.format_confirm_command(short_id)}"
        if output.by_agent:
            way_out = ""  # An agent's own inference is no reason to ask the user.
        return _WhyNotInForce("it is saved as unconfirmed", way_out)
    if memory.off_reason not in ("", "elsewhere"):
        return _WhyNotInForce(memory.off_reason_text)
    return None


def _format_advice_on_rule_in_force(output: SaveOutput) -> Iterator[str]:
    """Yield how to guard a rule that has just come into force, and how to lift limits that this save did not give."""
    result = output.result
    memory = result.pattern

    if not _is_repeat(result) and not memory.active_guards:
        guard = suggesting.suggest_guard(memory.text)
        if guard:
            guard_command = finding.format_command("guard", memory.short_id, *describing.as_cli_options(guard))
            yield f"The agent is told, but not stopped. To stop it: {guard_command}"

    has_limits = "paths" in memory.fields or "until" in memory.fields
    if has_limits and not output.gave_limits:
        yield f"If it should now hold without limits: claude-memory edit {memory.short_id} --clear until --clear paths"


def _format_contradictions(result: RememberResult) -> Iterator[str]:
    """Yield each rule that the saved rule may contradict, then, once, the commands that resolve a contradiction."""
    if not result.conflicts:
        return

    yield styled("It may contradict:", "red")
    for old_rule in result.conflicts:
        yield format_id_and_text(old_rule.id, plain.one_line(old_rule.text_with_limits, 200))

    new_id = result.pattern.short_id
    old_id = "ID"
    if len(result.conflicts) == 1:
        old_id = result.conflicts[0].short_id

    if result.in_force:
        yield f"If it replaces that, or is an exception to it: claude-memory supersede {old_id} {new_id}"
        yield f"If both are right: claude-memory edit {new_id} --alongside {old_id}"
    else:
        yield f"If it replaces that, or is an exception to it, run the same again with --supersedes {old_id}"
        yield f"If both hold, run it again with --alongside {old_id}"
    if not result.pattern.reach.paths and any(old_rule.reach.paths for old_rule in result.conflicts):
        yield f"If that one is an exception to this: claude-memory supersede {new_id} {old_id}"


def _ask_about_contradictions(store: Store, lesson: Lesson) -> None:
    """Ask the user about each rule that the unsaved lesson may contradict, and record the answers in `lesson`."""
    for rule in remember(store, lesson, dry_run=True).conflicts:
        warn(f"It may contradict {rule.short_id}: {plain.one_line(rule.text_with_limits, 200)}")
        if rule.is_checked_in:
            warn("That rule is shared with the team.")
        if rule.active_guards:
            warn("That rule has a guard.")

        if ask_yes_or_no("Replace it with the new rule, wherever the new rule applies?"):
            lesson.supersedes.append(rule.id)
        elif ask_yes_or_no("Keep both?", default=True):
            lesson.alongside.append(rule.id)
        else:
            raise BadInput("Nothing was saved.")


@command(app, "add-pattern", _format_save_result, context_settings=ALLOW_LEADING_DASHES, takes_yes=True)
@with_guard_field_options(prefix="--guard-")
@with_pattern_field_options
def add_pattern(
    store: Store,
    pattern: Annotated[str, typer.Argument(metavar="TEXT", help="The rule, in one line.")],
    source: Annotated[
        str | None, text_option("The diary entry or session that it comes from. Each counts once.", metavar="NAME")
    ] = None,
    quote: Annotated[
        str | None, text_option("The user's exact sentence. An agent's save is unconfirmed without it.")
    ] = None,
    claim: Annotated[
        bool, flag_option("--claim", "Save it as unconfirmed, so that it is neither in force nor shared.")
    ] = False,
    same_as: Annotated[str | None, text_option("Count this as another wording of that rule.", metavar="ID")] = None,
    supersedes: Annotated[
        list[str] | None, text_option("Replace that rule, or make an exception to it. Repeatable.", metavar="ID")
    ] = None,
    alongside: Alongside = None,
    is_global: GlobalScope = False,
    is_project: ProjectScope = False,
    *,
    fields: Fields,
    guard_fields: Fields,
) -> SaveOutput:
    """Save a rule, so that Claude follows it from now on."""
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
    gave_limits = "paths" in fields or "until" in fields
    return SaveOutput(remember(store, lesson), gave_limits, by_agent=store.actor.is_agent)
