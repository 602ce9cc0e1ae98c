"""`claude-memory curate`."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Annotated

import typer

from claude_memory.audit import handwritten_guards
from claude_memory.audit.curate import Curated
from claude_memory.audit.curate import curate as run
from claude_memory.audit.handwritten import HandwrittenLine
from claude_memory.audit.handwritten_guards import SavedGuard, Tried, TriedGuard
from claude_memory.cli import showing
from claude_memory.cli.command import DryRun, command, given_text, text
from claude_memory.cli.output import styled
from claude_memory.core.models import Guard
from claude_memory.guards import describing
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()
# A slash command takes in 29,000 characters. The rest is kept for saying what was left out, and for warnings.
_ROOM = 28_000
_SHARED_AT_ONCE = 100
_ROOM_FOR_CHANGES, _ROOM_FOR_DECISIONS = 8_000, 10_000


def _show(result: Curated | Tried | SavedGuard) -> Iterable[str]:
    if isinstance(result, Tried):
        return _show_tried(result)
    if isinstance(result, SavedGuard):
        return _show_saved(result)
    review = [
        *_cut(_decisions(result), _ROOM_FOR_DECISIONS),
        *_all_at_once(result),
        *_cut(_changes(result), _ROOM_FOR_CHANGES),
    ]
    return [*review, *_unguarded(result, _ROOM - len("\n".join(review)))]


def _fitting(rows: list[str], room: int) -> list[str]:
    ends = accumulate(len(row) + 1 for row in rows)
    return [row for row, end in zip(rows, ends, strict=True) if end <= room]


def _cut(rows: Iterable[str], room: int) -> list[str]:
    whole = list(rows)
    return showing.capped(whole, len(_fitting(whole, room)))


def _changes(result: Curated) -> Iterator[str]:
    if result.receipt.files or result.receipt.of("kept_out"):
        yield from showing.moves(result.receipt)
    if not result.receipt.files:
        yield "The block is up to date."


def _decisions(result: Curated) -> Iterator[str]:
    if result.decisions or result.findings:
        yield styled("For you to decide:", "bold")
        yield from showing.findings(result.decisions, 25) + showing.findings(result.findings)
    if result.more_findings:
        yield f"`claude-memory drift` lists {result.more_findings:,} more."
    yield from (f"Not read: {reason}" for reason in result.unread)


def _all_at_once(result: Curated) -> Iterator[str]:
    ready = [one.id[:8] for one in result.decisions if one.kind == "ready" and one.id][:_SHARED_AT_ONCE]
    if len(ready) > 1:
        yield f"To share the {len(ready)} that are ready: claude-memory promote {' '.join(ready)}"


def _unguarded(result: Curated, room: int) -> Iterator[str]:
    if not result.lines:
        return
    yield styled("Your own lines that have no guard. /curate proposes one for each that can be checked:", "bold")
    shown = _fitting(list(_rows(result.lines)), room)
    yield from shown
    if left_out := result.lines[len(shown) :]:
        first, skip = left_out[0], result.lines_skipped + len(shown)
        yield (
            f"Left out for room: {plain.count(len(left_out), 'line')}, from {first.file}:{first.number} on. "
            f"Next: claude-memory curate --dry-run --skip {skip}"
        )


def _rows(lines: list[HandwrittenLine]) -> Iterator[str]:
    """One for each line. The first of a file carries its name."""
    file = None
    for line in lines:
        heading = "" if line.file == file else f"{line.file}{'' if line.project else ' (every project)'}\n"
        scope = f"  [{', '.join(line.paths)}]" if line.paths else ""
        yield f"{heading}  {line.id}  {line.text}{scope}"
        file = line.file


def _show_tried(result: Tried) -> Iterator[str]:
    for trial in result.trials:
        line = trial.line
        said = plain.line(line.text, 200).removesuffix(".")
        yield f'{line.id}  Your {line.file} says "{said}". {_record(trial, result.days)}'
        yield from (f"  For example, on {example.at[:10]}: {example.call}" for example in trial.past.examples[:1])
        if trial.past.unproven:
            yield f"  Not counted: {plain.count(trial.past.unproven, 'time')} when the check's result was hidden."
        yield from _described(trial.guards)
    yield "A dry run, so nothing was saved."


def _record(trial: TriedGuard, days: int | None) -> str:
    past = trial.past
    if not past.sessions:
        return "There is no past session to try it on."
    period = plain.count(days, "day") if days else plain.count(past.sessions, "past session")
    if past.fired:
        return f"That was broken {plain.count(past.fired, 'time')} in {period}."
    if past.concerned:
        return f"That came up {plain.count(past.concerned, 'time')} in {period}, with no proven breach."
    return f"No breach was found in {period}."


def _described(guards: list[Guard]) -> list[str]:
    return [f"  {styled(describing.describe(guard), 'dim')}" for guard in guards]


def _show_saved(result: SavedGuard) -> Iterator[str]:
    for one in result.enforced:
        yield f"{one.id[:8]}  {plain.line(one.line.text, 200)}"
        yield from _described(one.guards)
    yield from showing.written(result.files)
    if result.files:
        yield f"Guarded {plain.count(len(result.enforced), 'line')}; `claude-memory undo` takes it all back."
    else:
        yield "Nothing changed."


@command(app, "curate", _show, takes_yes=True)
def curate(
    store: Store,
    apply: Annotated[
        str | None,
        text("Guard the lines in this YAML or JSON; - is stdin. With --dry-run, replay them.", metavar="FILE"),
    ] = None,
    skip: Annotated[int, typer.Option(min=0, metavar="N", help="Leave out the first N unguarded lines.")] = 0,
    dry_run: DryRun = False,
) -> Curated | Tried | SavedGuard:
    """Regenerate the block, and list what needs a decision or a guard."""
    if apply is None:
        return run(store, dry_run, skip)
    batch = given_text(apply)
    return handwritten_guards.try_out(store, batch) if dry_run else handwritten_guards.save(store, batch)
