"""`claude-memory reflect`."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import typer

from claude_memory.cli import offering, showing
from claude_memory.cli.command import AllProjects, DryRun, command, flag, given_text, text
from claude_memory.cli.output import warn
from claude_memory.core import finding, json_data
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.diary import notes
from claude_memory.guards import describing
from claude_memory.learn import pages
from claude_memory.learn import reflect as reflecting
from claude_memory.learn.reflect import Reflection
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import orphaned_sessions, upgrade

app = typer.Typer()
_ELSEWHERE = "in other projects; add --all-projects"
_RULE_SESSIONS = 3
_CHARACTERS_PASSED_ON = 29_000  # of a command's output, by the client


class ShownPage(NamedTuple):
    reflection: Reflection
    page: pages.Page

    def as_data(self) -> dict[str, Any]:
        return {**json_data.plain(self.reflection), **self.page.as_data()}


class Applied(NamedTuple):
    reflection: Reflection
    page: str
    remaining: int
    elsewhere: dict[str, int]
    summary: list[Memory]  # after the last page: what all the pages taught

    def as_data(self) -> dict[str, Any]:
        return {
            **json_data.plain(self.reflection),
            "page": self.page,
            "remaining": self.remaining,
            "elsewhere": self.elsewhere,
            "summary": json_data.plain(self.summary),
        }


class Outcome(NamedTuple):
    result: Reflection | ShownPage | Applied
    offer: orphaned_sessions.Offer

    def as_data(self) -> dict[str, Any]:
        return {**json_data.plain(self.result), "adoption": json_data.plain(self.offer)}


def _show(outcome: Outcome) -> Iterator[str]:
    shown = list(_show_result(outcome.result))
    offered = [] if isinstance(outcome.result, Applied) else list(offering.lines(outcome.offer))
    is_too_long = len("\n".join(shown + offered)) > _CHARACTERS_PASSED_ON
    if is_too_long and isinstance(outcome.result, ShownPage) and outcome.offer.candidates:
        offered = [f"{offering.headline(outcome.offer)}. `claude-memory reflect` shows how to adopt them."]
    yield from shown + offered


def _show_result(result: Reflection | ShownPage | Applied) -> Iterator[str]:
    if isinstance(result, ShownPage):
        yield from _learned(result.reflection, 8)
        yield pages.as_text(result.page) if result.page.number else "No leads are waiting in this project."
        yield from showing.waiting(result.page.elsewhere, _ELSEWHERE)
    elif isinstance(result, Applied):
        yield from _show_applied(result)
    else:
        yield f"Read {plain.count(len(result.entries), 'diary entry', 'diary entries')}."
        yield from _learned(result, 100)
        yield from _next_steps([one.memory for one in result.learned])
        if result.awaiting:
            entries = plain.count(result.awaiting, "entry holds", "entries hold")
            yield f"{entries} words that no model has read. Run /reflect in Claude Code, or add --with-claude."
        if result.in_other_projects:
            yield f"{plain.count(result.in_other_projects, 'entry waits', 'entries wait')} {_ELSEWHERE}."


def _show_applied(result: Applied) -> Iterator[str]:
    saved = f"Page {result.page} is saved; `claude-memory undo` takes it back."
    if result.remaining:
        yield from _learned(result.reflection, 100)
        yield f"{saved} {plain.count(result.remaining, 'lead')} left here. Next: claude-memory reflect --for-claude"
        return
    _warn_of_skipped(result.reflection)
    yield from _on_other_rules(result.reflection)
    yield from _backtests(result.reflection)
    yield f"{saved} No leads are left in this project."
    yield "Learned from all the pages, most repeated first:" if result.summary else "Nothing was learned."
    conflicts = {one.memory.id: one.conflicts for one in result.reflection.learned}
    yield from showing.capped([f"  {_line(one, conflicts.get(one.id, []))}" for one in result.summary], 100)
    yield from _next_steps(result.summary)
    yield from showing.waiting(result.elsewhere, _ELSEWHERE)


def _learned(result: Reflection, limit: int) -> Iterator[str]:
    yield from showing.capped(
        [f"  {one.outcome:<10}  {_line(one.memory, one.conflicts)}" for one in result.learned], limit
    )
    yield from _on_other_rules(result)
    yield from _backtests(result)
    _warn_of_skipped(result)


def _on_other_rules(result: Reflection) -> Iterator[str]:
    """Each lesson has a line of its own, which says that it starts to hold."""
    yield from showing.effect([other for other in result.effect if other.change != "starts" or other.cause])
    pairs = [(learned.memory.short, other[:8]) for learned in result.learned for other in learned.conflicts]
    for new, old in dict.fromkeys(pairs):
        yield (
            f"{new} may contradict {old}. If it replaces that, or is an exception to it: claude-memory supersede "
            f"{old} {new}. If both hold: claude-memory edit {new} --alongside {old}"
        )


def _backtests(result: Reflection) -> Iterator[str]:
    for one in result.learned:
        if one.backtest:
            yield f"Guard of {one.memory.short}: {' '.join(map(describing.describe, one.memory.guards))}"
            lines = list(showing.trial(one.backtest)) or ["There is no past session to try it on."]
            yield from (f"  {line}" for line in lines)


def _warn_of_skipped(result: Reflection) -> None:
    for reason in result.skipped:
        warn(f"Skipped: {reason}")


def _next_steps(memories: list[Memory]) -> Iterator[str]:
    own = [memory for memory in memories if memory.is_in_force and not memory.is_rule]
    if ready := sorted({memory.short for memory in own if memory.fields["occurrences"] >= _RULE_SESSIONS}):
        yield f"Said often enough to be rules in CLAUDE.md: claude-memory promote {' '.join(ready[:100])}"
    if claims := sorted({memory.short for memory in memories if memory.is_active and not memory.is_users_own}):
        yield f"Not in force until the user confirms them: {finding.confirming(*claims[:100])}"


def _line(memory: Memory, conflicts: list[str]) -> str:
    facts = [plain.count(memory.fields["occurrences"], "session")]
    if not memory.is_active:
        facts.append("retired, and left so")
    elif not memory.is_users_own:
        facts.append(f"unverified: {memory.fields.get('doubt', 'no words of the user ground it')}")
    if memory.guards and memory.is_users_own:
        facts.append("guarded")
    facts += [f"conflicts with {other[:8]}" for other in conflicts]
    return f"{memory.short}  {plain.line(memory.text, 200)} ({', '.join(facts)})"


@command(app, "reflect", _show, takes_yes=True)
def reflect(
    store: Store,
    all_projects: AllProjects = False,
    with_claude: Annotated[
        bool, flag("--with-claude", "Have your own `claude -p` read what is left. This uses your plan or API key.")
    ] = False,
    max_calls: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="The most model calls to make.")] = 3,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=3600, metavar="SECONDS", help="How long each call may take.")
    ] = 180,
    for_claude: Annotated[bool, flag("--for-claude", "Also print the next page of leads, for /reflect.")] = False,
    apply: Annotated[
        str | None, text("Save a page's lessons from this YAML or JSON; - is stdin.", metavar="FILE")
    ] = None,
    page: Annotated[str | None, text("The page that --apply answers.", metavar="PAGE")] = None,
    done: Annotated[list[str] | None, text("Mark this entry as read by Claude. Repeatable.", metavar="ENTRY")] = None,
    dry_run: DryRun = False,
) -> Outcome:
    """Turn new diary entries into patterns."""
    if dry_run and (with_claude or done or apply or for_claude):
        raise BadInput("--dry-run goes with none of --with-claude, --for-claude, --apply and --done.")
    if bool(apply) != bool(page):
        raise BadInput("Give --apply and --page together. The page's number is on its first line.")
    if for_claude or with_claude:
        store.actor = store.actor.reading_for_a_model()
    if not dry_run:
        upgrade.mark_scripted_prompts(store)
    result: Reflection | ShownPage | Applied
    if apply and page:
        result = _apply(store, page, given_text(apply))
    elif done:
        result = reflecting.finish(store, done)
    elif with_claude:
        from claude_memory.learn import unattended

        store.actor = store.actor._replace(has_consent=False)  # Nobody is there to give it.
        result = unattended.run(store, all_projects, max_calls, timeout)
    else:
        result = _read(store, all_projects, for_claude, dry_run)
    return Outcome(result, orphaned_sessions.offer(store))


def _read(store: Store, all_projects: bool, for_claude: bool, dry_run: bool) -> Reflection | ShownPage:
    if not dry_run:
        notes.catch_up_open(store, store.client.session() if for_claude else None)
    reflection = reflecting.reflect(store, all_projects, dry_run)
    return ShownPage(reflection, pages.following(store, all_projects)) if for_claude else reflection


def _apply(store: Store, page: str, lessons: str) -> Applied:
    from claude_memory.learn import applying

    reflection = applying.apply(store, page, applying.proposed_items(lessons))
    waiting = pages.waiting_by_project(store)
    elsewhere = {project: number for project, number in waiting.items() if project not in store.scopes}
    remaining = sum(waiting.values()) - sum(elsewhere.values())
    return Applied(reflection, page, remaining, elsewhere, applying.summary(store, reflection, is_last=not remaining))
