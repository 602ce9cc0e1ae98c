"""Formats, as lines of text, the results that several commands share: receipts, findings, guard trials and others."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from claude_memory import clients
from claude_memory.audit import receipts
from claude_memory.audit.receipts import Subject
from claude_memory.cli.output import NOTE_INDENT, format_id_and_text, styled
from claude_memory.core import places, projects
from claude_memory.core.effect import Difference
from claude_memory.core.finding import Finding
from claude_memory.core.memory import Memory
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.guards.replay import GuardTrial
    from claude_memory.upkeep.orphaned_sessions import AdoptionOffer

_MAX_RULES_PER_HEADING = 100


def truncate_lines(lines: list[str], limit: int = 20) -> list[str]:
    """Return the first `limit` lines, followed by a count of the remaining lines if there are more."""
    if len(lines) <= limit:
        return lines
    return [*lines[:limit], f"  and {len(lines) - limit:,} more; --json lists them all"]


def format_receipt(receipt: Receipt, subjects: Sequence[Subject] = ()) -> Iterator[str]:
    """Yield lines that say what a change did: its diff, each affected rule, its remarks and its written files.

    `subjects` are the rules that the command is about, which come first.
    """
    if receipt.diff:
        for line in receipt.diff.split("\n"):
            yield _colour_diff_line(line)
        yield styled("A dry run, so nothing was written. If it were:", "bold")

    for section in receipts.summarize(receipt, subjects):
        if section.heading:
            yield f"{section.heading}:"
        entries = []
        for rule in section.rules:
            notes = [NOTE_INDENT + note for note in rule.notes]
            entries.append("\n".join([format_id_and_text(rule.id, rule.text), *notes]))
        yield from truncate_lines(entries, limit=_MAX_RULES_PER_HEADING)

    yield from receipt.remarks
    if receipt.dry_run:
        yield from format_written_files(receipt.files, dry_run=True)
    else:
        yield from _format_files_to_commit(receipt.files)


def _format_files_to_commit(paths: list[str]) -> Iterator[str]:
    """Yield one line with the changed files of this repository, after a line for each file that changed elsewhere."""
    repository_paths = [path for path in paths if _can_be_committed(path)]
    yield from format_written_files([path for path in paths if path not in repository_paths])

    names = []
    for path in repository_paths:
        name = os.path.relpath(path)
        if not os.path.lexists(path):
            name += " (deleted)"
        names.append(name)
    if names:
        yield f"Files to commit: {', '.join(names)}"


def _can_be_committed(path: str) -> bool:
    """True if a file is in the current repository, git does not ignore it, and it is not one of the user's own."""
    if projects.is_within(path, places.store_folder()) or projects.is_within(path, places.config_folder()):
        return False
    checkout = _unopened_store().checkout
    if not checkout:
        return False
    return projects.is_within(path, checkout.root) and not checkout.is_ignored(path)


@cache
def _unopened_store() -> Store:
    """Return a store that serves only to tell which project and repository the command runs in."""
    return Store(clients.detect_actor(), clients.current_client())


def place_of(memory: Memory) -> str:
    """Return where a rule belongs: "this project", "every project", or the name of another project."""
    return receipts.describe_place(memory, _unopened_store().project_key)


def _colour_diff_line(line: str) -> str:
    if line.startswith("+"):
        return styled(line, "green")
    if line.startswith("-"):
        return styled(line, "red")
    return line


def format_receipt_or_no_change(receipt: Receipt) -> Iterator[str]:
    """Yield lines that say what a change did, ending with "Nothing to change." if it wrote no file."""
    yield from format_receipt(receipt)
    if not receipt.files:
        yield "Nothing to change."


def format_receipt_or_unchanged(receipt: Receipt, subjects: Sequence[Subject]) -> Iterator[str]:
    """Yield lines that say what a change did. If it wrote no file, its rules are listed under "Unchanged"."""
    if not receipt.files:
        subjects = [subject._replace(heading="Unchanged") for subject in subjects]
    return format_receipt(receipt, subjects)


def format_effect(differences: Sequence[Difference]) -> list[str]:
    """Return a line for each difference that a change made to the rules in force."""
    lines = [f"{styled(difference.id[:8], 'dim')}  {difference.describe()}" for difference in differences]
    return truncate_lines(lines, limit=100)


def format_written_files(paths: list[str], *, dry_run: bool = False) -> list[str]:
    """Return a line for each file that was written or deleted. Of the store's files, only diary entries are listed."""
    store_folder = places.store_folder()
    diary_folder = os.path.join(store_folder, "diary")

    lines = []
    for path in paths:
        if projects.is_within(path, store_folder) and not projects.is_within(path, diary_folder):
            continue

        if dry_run:
            verb = "Would write"
        elif os.path.lexists(path):
            verb = "Wrote"
        else:
            verb = "Deleted"
        lines.append(styled(f"{verb} {path}", "dim"))
    return truncate_lines(lines)


def format_findings(findings: list[Finding], limit: int = 100) -> list[str]:
    """Return each finding's kind and message, with its fixes below."""
    entries = []
    for finding in findings:
        lines = [f"{styled(finding.kind, 'yellow')}: {finding.message}", *format_fixes(finding)]
        entries.append("\n".join(lines))
    return truncate_lines(entries, limit)


def format_fixes(finding: Finding) -> list[str]:
    """Return an indented line with a finding's fix or, for a contradiction, a line for each way to settle it."""
    if not finding.keep_both:
        return [f"  {styled(finding.fix, 'dim')}"]
    return [
        f"  If the second should win: {styled(finding.fix, 'dim')}",
        f"  If both are right: {styled(finding.keep_both, 'dim')}",
    ]


def format_guard_trial(trial: "GuardTrial") -> Iterator[str]:
    """Yield lines that say how often a guard would have fired in past sessions, with examples."""
    if trial.sessions:
        if trial.is_partial:
            sessions = plain.format_count(trial.sessions, "recent session")
        else:
            sessions = plain.format_count(trial.sessions, "past session")
        yield f"It would have fired {plain.format_count(trial.fired, 'time')} in {sessions}."
        for example in trial.examples:
            yield f"  {example}"

    if trial.matches_corrected_call:
        yield "It matches the call that was corrected."
    elif trial.matches_corrected_call is not None:
        yield "It does not match the call that was corrected."


def format_skipped_records(unknown_records: int, invalid_lines: int) -> Iterator[str]:
    """Yield a line that counts the transcript records and lines that could not be read, if there were any."""
    if unknown_records or invalid_lines:
        records = plain.format_count(unknown_records, "record")
        lines = plain.format_count(invalid_lines, "broken line")
        yield f"Skipped {records} of unknown types and {lines}."


def format_waiting_prompts(counts_by_project: dict[str, int], heading_end: str) -> Iterator[str]:
    """Yield how many prompts wait for /reflect, in all and by project. `heading_end` follows "N prompts wait"."""
    if not counts_by_project:
        return

    total = sum(counts_by_project.values())
    yield f"{plain.format_count(total, 'prompt waits', 'prompts wait')} {heading_end}:"
    rows = [f"{count:>8,}  {project or 'no project'}" for project, count in counts_by_project.items()]
    yield from truncate_lines(rows, limit=8)


def format_adoption_offer(offer: "AdoptionOffer") -> Iterator[str]:
    """Yield the offer to move diary entries from folders that no longer exist into this repository's project."""
    if offer.candidates:
        yield f"{format_adoption_headline(offer)}:"
        rows = []
        for candidate in offer.candidates:
            evidence = "; ".join(candidate.evidence)
            rows.append(f"{candidate.entries:>8,}  {plain.one_line(candidate.folder)} ({evidence})")
        yield from truncate_lines(rows, limit=8)
        yield f"To adopt them (`claude-memory undo` takes it back): {offer.command}"

    if offer.unplaced:
        entries = plain.format_count(offer.unplaced, "unread diary entry is", "unread diary entries are")
        folders = "folders"
        if offer.candidates:
            folders = "other folders"
        yield (
            f"{entries} from {folders} that are gone. "
            "Run `claude-memory reflect` in their repository for an offer to adopt them, or `relocate OLD` there."
        )


def format_adoption_headline(offer: "AdoptionOffer") -> str:
    """Return a sentence that counts the diary entries from deleted folders that seem to belong to this repository."""
    entry_count = sum(candidate.entries for candidate in offer.candidates)
    entries = plain.format_count(entry_count, "diary entry", "diary entries")
    folders = plain.format_count(len(offer.candidates), "folder that is", "folders that are")
    return f"This repository seems to be the home of {entries} from {folders} gone"
