"""`claude-memory curate`: lists what needs the user's decision. With --apply, it guards lines of instruction files."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from claude_memory.audit import curate as curation
from claude_memory.audit import handwritten_guards
from claude_memory.audit.curate import CurateResult
from claude_memory.audit.handwritten import HandwrittenLine
from claude_memory.audit.handwritten_guards import ProposalBacktest, ProposalBacktests, SavedProposals
from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import DryRun, text_option
from claude_memory.cli.output import styled
from claude_memory.cli.user_input import read_file_or_stdin
from claude_memory.core.models import Guard
from claude_memory.guards import describing
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()
# A slash command reads 29,000 characters of output. The last 1,000 are kept for warnings and for what was left out.
_MAX_OUTPUT_CHARACTERS = 28_000
_MAX_DECISION_CHARACTERS = 10_000
_MAX_CHANGE_CHARACTERS = 8_000
_MAX_IDS_IN_COMMAND = 100


def _format_curate_result(result: CurateResult | ProposalBacktests | SavedProposals) -> Iterable[str]:
    if isinstance(result, ProposalBacktests):
        return _format_guard_trials(result)
    if isinstance(result, SavedProposals):
        return _format_saved_guards(result)
    return _format_review(result)


def _format_review(result: CurateResult) -> list[str]:
    """Return the pending decisions, the changes to the block and the unguarded lines, cut to fit a slash command."""
    lines = [
        *_truncate_to_characters(_format_decisions(result), _MAX_DECISION_CHARACTERS),
        *_format_bulk_promote_hint(result),
        *_truncate_to_characters(_format_block_changes(result), _MAX_CHANGE_CHARACTERS),
    ]
    characters_left = _MAX_OUTPUT_CHARACTERS - len("\n".join(lines))
    return [*lines, *_format_unguarded_lines(result, characters_left)]


def _truncate_to_characters(lines: Iterable[str], max_characters: int) -> list[str]:
    """Return the leading lines that fit in `max_characters`, followed by a count of the lines that were left out."""
    all_lines = list(lines)
    return formatting.truncate_lines(all_lines, limit=_count_lines_that_fit(all_lines, max_characters))


def _count_lines_that_fit(lines: list[str], max_characters: int) -> int:
    """Return how many of the leading lines, each with its newline, fit in `max_characters`."""
    characters_used = 0
    for index, line in enumerate(lines):
        characters_used += len(line) + 1
        if characters_used > max_characters:
            return index
    return len(lines)


def _format_decisions(result: CurateResult) -> Iterator[str]:
    """Yield the proposals and findings that wait for the user's decision, and the files that could not be read."""
    if result.decisions or result.findings:
        yield styled("For you to decide:", "bold")
        yield from formatting.format_findings(result.decisions, limit=25)
        yield from formatting.format_findings(result.findings)
    if result.more_findings:
        yield f"`claude-memory drift` lists {result.more_findings:,} more."
    for reason in result.unread:
        yield f"Not read: {reason}"


def _format_bulk_promote_hint(result: CurateResult) -> Iterator[str]:
    """Yield one command that promotes all the patterns that are ready to be rules, if there are several."""
    ready_ids = [decision.id[:8] for decision in result.decisions if decision.kind == "ready" and decision.id]
    listed_ids = ready_ids[:_MAX_IDS_IN_COMMAND]
    if len(listed_ids) > 1:
        yield f"To share the {len(listed_ids)} that are ready: claude-memory share {' '.join(listed_ids)}"


def _format_block_changes(result: CurateResult) -> Iterator[str]:
    """Yield what changed in the block of rules in CLAUDE.md, or a line saying that the block is up to date."""
    if result.receipt.files or result.receipt.moves_with_verb("kept_out"):
        yield from formatting.format_receipt(result.receipt)
    if not result.receipt.files:
        yield "CLAUDE.md is up to date."


def _format_unguarded_lines(result: CurateResult, max_characters: int) -> Iterator[str]:
    """Yield as many of the user's unguarded instruction lines as fit, and the command that lists the next ones."""
    if not result.lines:
        return

    yield styled("Your own lines that have no guard. /curate proposes one for each that can be checked:", "bold")
    rows = _format_handwritten_lines(result.lines)
    shown_count = _count_lines_that_fit(rows, max_characters)
    yield from rows[:shown_count]

    omitted_lines = result.lines[shown_count:]
    if omitted_lines:
        next_line = omitted_lines[0]
        yield (
            f"Left out for room: {plain.format_count(len(omitted_lines), 'line')}, "
            f"from {next_line.file}:{next_line.number} on. "
            f"Next: claude-memory curate --dry-run --skip {result.lines_skipped + shown_count}"
        )


def _format_handwritten_lines(lines: list[HandwrittenLine]) -> list[str]:
    """Return exactly one string for each line of an instruction file. A file's first string starts with its name."""
    rows = []
    previous_file = None
    for line in lines:
        if line.file == previous_file:
            heading = ""
        elif line.project:
            heading = f"{line.file}\n"
        else:
            heading = f"{line.file} (every project)\n"

        row = f"{heading}  {line.id}  {line.text}"
        if line.paths:
            row += f"  [{', '.join(line.paths)}]"
        rows.append(row)
        previous_file = line.file
    return rows


def _format_guard_trials(result: ProposalBacktests) -> Iterator[str]:
    """Yield, for each instruction line, how often its proposed guards would have fired in past sessions."""
    for trial in result.trials:
        line = trial.line
        instruction = plain.one_line(line.text, 200).removesuffix(".")
        yield f'{line.id}  Your {line.file} says "{instruction}". {_format_breach_count(trial, result.days)}'
        if trial.past.examples:
            example = trial.past.examples[0]
            yield f"  For example, on {example.at[:10]}: {example.call}"
        if trial.past.unproven:
            times = plain.format_count(trial.past.unproven, "time")
            yield f"  Not counted: {times} when the check's result was hidden."
        yield from _format_guard_descriptions(trial.guards)
    yield "A dry run, so nothing was saved."


def _format_breach_count(trial: ProposalBacktest, days: int | None) -> str:
    """Return a sentence that says how often past sessions broke the instruction that a proposed guard checks."""
    past = trial.past
    if not past.sessions:
        return "There is no past session to try it on."

    if days:
        period = plain.format_count(days, "day")
    else:
        period = plain.format_count(past.sessions, "past session")

    if past.fired:
        return f"That was broken {plain.format_count(past.fired, 'time')} in {period}."
    if past.concerned:
        return f"That came up {plain.format_count(past.concerned, 'time')} in {period}, with no proven breach."
    return f"No breach was found in {period}."


def _format_guard_descriptions(guards: list[Guard]) -> list[str]:
    return [f"  {styled(describing.describe(guard), 'dim')}" for guard in guards]


def _format_saved_guards(result: SavedProposals) -> Iterator[str]:
    """Yield each instruction line that was given guards, with those guards, then the files that were written."""
    for guarded_line in result.enforced:
        yield f"{guarded_line.id[:8]}  {plain.one_line(guarded_line.line.text, 200)}"
        yield from _format_guard_descriptions(guarded_line.guards)

    yield from formatting.format_written_files(result.files)
    if result.files:
        yield f"Guarded {plain.format_count(len(result.enforced), 'line')}; `claude-memory undo` takes it all back."
    else:
        yield "Nothing changed."


@command(app, "curate", _format_curate_result, takes_yes=True)
def curate(
    store: Store,
    guards_path: Annotated[
        str | None,
        text_option(
            "Guard the lines in this YAML or JSON; - is stdin. With --dry-run, replay them.", "--apply", metavar="FILE"
        ),
    ] = None,
    skip: Annotated[int, typer.Option(min=0, metavar="N", help="Leave out the first N unguarded lines.")] = 0,
    dry_run: DryRun = False,
) -> CurateResult | ProposalBacktests | SavedProposals:
    """Regenerate the block, and list what needs a decision or a guard."""
    if guards_path is None:
        return curation.curate(store, dry_run, skip)

    proposed_guards = read_file_or_stdin(guards_path)
    if dry_run:
        return handwritten_guards.backtest_proposals(store, proposed_guards)
    return handwritten_guards.save_proposals(store, proposed_guards)
