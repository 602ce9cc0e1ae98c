"""`claude-memory reflect`: learns patterns from diary entries.

/reflect runs it in a loop: --for-claude prints a page of leads for Claude to read, and --apply saves Claude's lessons.
"""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import AllProjects, DryRun, flag_option, text_option
from claude_memory.cli.output import warn
from claude_memory.cli.user_input import read_file_or_stdin
from claude_memory.core import finding, json_data
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import JsonObject
from claude_memory.core.memory import Memory, explain_doubt_to_agent
from claude_memory.diary import notes
from claude_memory.guards import describing
from claude_memory.learn import pages
from claude_memory.learn import reflect as reflecting
from claude_memory.learn.reflect import Reflection
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import orphaned_sessions, upgrade

app = typer.Typer()
_IN_OTHER_PROJECTS = "in other projects; add --all-projects"
_SESSIONS_TO_BECOME_RULE = 3
_MAX_IDS_IN_COMMAND = 100
# Claude Code gives the model only this much of a command's output.
_MAX_OUTPUT_CHARACTERS = 29_000


class ReflectionWithPage(NamedTuple):
    """The result of --for-claude: what was learned without a model, and the next page of leads for Claude to read."""

    reflection: Reflection
    page: pages.Page

    def as_data(self) -> JsonObject:
        """Return the fields of the reflection and of the page as one JSON object."""
        return {**json_data.to_json_data(self.reflection), **self.page.as_data()}


class AppliedPage(NamedTuple):
    """The result of --apply: the lessons that were saved from one page, and how many leads are left."""

    reflection: Reflection
    page: str
    remaining: int  # leads in this project
    elsewhere: dict[str, int]  # leads in other projects, by project
    summary: list[Memory]  # after the last page, the patterns learned from all the pages

    def as_data(self) -> JsonObject:
        """Return this result as JSON data, with the fields of the reflection at the top level."""
        return {
            **json_data.to_json_data(self.reflection),
            "page": self.page,
            "remaining": self.remaining,
            "elsewhere": self.elsewhere,
            "summary": json_data.to_json_data(self.summary),
        }


class ReflectOutput(NamedTuple):
    result: Reflection | ReflectionWithPage | AppliedPage
    adoption_offer: orphaned_sessions.AdoptionOffer

    def as_data(self) -> JsonObject:
        """Return the result as JSON data, with the offer to adopt old sessions under the key "adoption"."""
        return {**json_data.to_json_data(self.result), "adoption": json_data.to_json_data(self.adoption_offer)}


def _format_reflect_output(output: ReflectOutput) -> list[str]:
    """Return the lines that `reflect` prints: its result, then any offer to adopt sessions from deleted folders."""
    result, offer = output
    if isinstance(result, AppliedPage):
        return list(_format_applied_page(result))

    offer_lines = list(formatting.format_adoption_offer(offer))
    if not isinstance(result, ReflectionWithPage):
        return [*_format_reflection(result), *offer_lines]

    page_lines = list(_format_page_of_leads(result))
    is_too_long = len("\n".join(page_lines + offer_lines)) > _MAX_OUTPUT_CHARACTERS
    if is_too_long and offer.candidates:
        headline = formatting.format_adoption_headline(offer)
        return [*page_lines, f"{headline}. `claude-memory reflect` shows how to adopt them."]
    return page_lines + offer_lines


def _format_reflection(reflection: Reflection) -> Iterator[str]:
    """Yield how many diary entries were read, what was learned from them, and what still waits to be read."""
    yield f"Read {plain.format_count(len(reflection.entries), 'diary entry', 'diary entries')}."
    yield from _format_learned_patterns(reflection, limit=100)
    yield from _format_promote_and_confirm_hints([lesson.memory for lesson in reflection.learned])

    if reflection.awaiting:
        entries = plain.format_count(reflection.awaiting, "entry holds", "entries hold")
        yield f"{entries} words that no model has read. Run /reflect in Claude Code, or add --with-claude."
    if reflection.in_other_projects:
        yield f"{plain.format_count(reflection.in_other_projects, 'entry waits', 'entries wait')} {_IN_OTHER_PROJECTS}."


def _format_page_of_leads(result: ReflectionWithPage) -> Iterator[str]:
    """Yield the first few patterns that were just learned, then the page of leads that Claude is to read."""
    yield from _format_learned_patterns(result.reflection, limit=8)
    if result.page.number:
        yield pages.format_page(result.page)
    else:
        yield "No leads are waiting in this project."
    yield from formatting.format_waiting_prompts(result.page.elsewhere, _IN_OTHER_PROJECTS)


def _format_applied_page(result: AppliedPage) -> Iterator[str]:
    """Yield what was saved from a page of leads. After the last page, yield what was learned from all the pages."""
    reflection = result.reflection
    saved_notice = f"Page {result.page} is saved; `claude-memory undo` takes it back."
    if result.remaining:
        yield from _format_learned_patterns(reflection, limit=100)
        leads = plain.format_count(result.remaining, "lead")
        yield f"{saved_notice} {leads} left here. Next: claude-memory reflect --for-claude"
        return

    _warn_of_skipped_lessons(reflection)
    yield from _format_effect_on_other_rules(reflection)
    yield from _format_guard_backtests(reflection)
    yield f"{saved_notice} No leads are left in this project."

    if result.summary:
        yield "Learned from all the pages, most repeated first:"
    else:
        yield "Nothing was learned."
    conflicts_by_id = {lesson.memory.id: lesson.conflicts for lesson in reflection.learned}
    rows = [f"  {_format_learned_pattern(memory, conflicts_by_id.get(memory.id, []))}" for memory in result.summary]
    yield from formatting.truncate_lines(rows, limit=100)

    yield from _format_promote_and_confirm_hints(result.summary)
    yield from formatting.format_waiting_prompts(result.elsewhere, _IN_OTHER_PROJECTS)


def _format_learned_patterns(reflection: Reflection, limit: int) -> Iterator[str]:
    """Yield up to `limit` learned patterns, their effect on other rules and their guards. Warn of skipped lessons."""
    rows = []
    for lesson in reflection.learned:
        rows.append(f"  {lesson.outcome:<10}  {_format_learned_pattern(lesson.memory, lesson.conflicts)}")
    yield from formatting.truncate_lines(rows, limit)

    yield from _format_effect_on_other_rules(reflection)
    yield from _format_guard_backtests(reflection)
    _warn_of_skipped_lessons(reflection)


def _format_learned_pattern(memory: Memory, conflicting_ids: list[str]) -> str:
    """Return one line with the pattern's id and text, and in brackets its session count, state and conflicts."""
    details = [plain.format_count(memory.fields["occurrences"], "session")]
    if not memory.is_active:
        details.append("retired, and left so")
    elif not memory.is_users_own:
        doubt = memory.fields.get("doubt", "no words of the user ground it")
        details.append(f"unverified: {explain_doubt_to_agent(doubt)}")
    if memory.active_guards and memory.is_users_own:
        details.append("guarded")
    details += [f"conflicts with {rule_id[:8]}" for rule_id in conflicting_ids]
    return f"{memory.short_id}  {plain.one_line(memory.text, 200)} ({', '.join(details)})"


def _format_effect_on_other_rules(reflection: Reflection) -> Iterator[str]:
    """Yield how the learned patterns change existing rules, and which existing rules they may contradict."""
    # That a learned pattern comes into force is left out, since each has a line of its own.
    differences = [difference for difference in reflection.effect if difference.change != "starts" or difference.cause]
    yield from formatting.format_effect(differences)

    contradicting_pairs = []
    for lesson in reflection.learned:
        for rule_id in lesson.conflicts:
            contradicting_pairs.append((lesson.memory.short_id, rule_id[:8]))
    for new_id, old_id in dict.fromkeys(contradicting_pairs):
        yield (
            f"{new_id} may contradict {old_id}. "
            f"If it replaces that, or is an exception to it: claude-memory supersede {old_id} {new_id}. "
            f"If both hold: claude-memory edit {new_id} --alongside {old_id}"
        )


def _format_guard_backtests(reflection: Reflection) -> Iterator[str]:
    """Yield the new guards of the learned patterns, and how often each would have fired in past sessions."""
    for lesson in reflection.learned:
        if not lesson.backtest:
            continue

        descriptions = " ".join(describing.describe(guard) for guard in lesson.memory.active_guards)
        yield f"Guard of {lesson.memory.short_id}: {descriptions}"
        trial_lines = list(formatting.format_guard_trial(lesson.backtest))
        for line in trial_lines:
            yield f"  {line}"
        if not trial_lines:
            yield "  There is no past session to try it on."


def _warn_of_skipped_lessons(reflection: Reflection) -> None:
    for reason in reflection.skipped:
        warn(f"Skipped: {reason}")
    for remark in reflection.remarks:
        warn(remark)


def _format_promote_and_confirm_hints(memories: list[Memory]) -> Iterator[str]:
    """Yield the command that promotes the patterns said often enough, and the command that confirms the claims."""
    unpromoted = [memory for memory in memories if memory.is_in_force and not memory.is_rule]
    ready_ids = {memory.short_id for memory in unpromoted if memory.fields["occurrences"] >= _SESSIONS_TO_BECOME_RULE}
    if ready_ids:
        listed_ready_ids = sorted(ready_ids)[:_MAX_IDS_IN_COMMAND]
        yield f"Said often enough to be rules in CLAUDE.md: claude-memory share {' '.join(listed_ready_ids)}"

    claim_ids = {memory.short_id for memory in memories if memory.is_active and not memory.is_users_own}
    if claim_ids:
        listed_claim_ids = sorted(claim_ids)[:_MAX_IDS_IN_COMMAND]
        yield f"Not in force until the user confirms them: {finding.format_confirm_command(*listed_claim_ids)}"


def _reflect_and_load_next_page(store: Store, all_projects: bool) -> ReflectionWithPage:
    """Learn what needs no model from new diary entries, and load the next page of leads for Claude to read."""
    notes.capture_open_sessions(store, store.client.current_session_id())
    reflection = reflecting.reflect(store, all_projects)
    return ReflectionWithPage(reflection, pages.build_next_page(store, all_projects))


def _save_lessons_of_page(store: Store, page: str, lessons_text: str) -> AppliedPage:
    """Save the lessons, in YAML or JSON, that Claude drew from a page of leads, and count the leads that are left."""
    from claude_memory.learn import applying

    reflection = applying.save_page_lessons(store, page, applying.parse_lesson_list(lessons_text))

    leads_by_project = pages.count_unread_leads_by_project(store)
    leads_elsewhere = {project: count for project, count in leads_by_project.items() if project not in store.scopes}
    leads_here = sum(leads_by_project.values()) - sum(leads_elsewhere.values())
    summary = applying.collect_patterns_of_run(store, reflection, is_last=not leads_here)
    return AppliedPage(reflection, page, leads_here, leads_elsewhere, summary)


@command(app, "reflect", _format_reflect_output, takes_yes=True)
def reflect(
    store: Store,
    all_projects: AllProjects = False,
    with_claude: Annotated[
        bool,
        flag_option("--with-claude", "Have your own `claude -p` read what is left. This uses your plan or API key."),
    ] = False,
    max_calls: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="The most model calls to make.")] = 3,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=3600, metavar="SECONDS", help="How long each call may take.")
    ] = 180,
    for_claude: Annotated[
        bool, flag_option("--for-claude", "Also print the next page of leads, for /reflect.")
    ] = False,
    lessons_path: Annotated[
        str | None, text_option("Save a page's lessons from this YAML or JSON; - is stdin.", "--apply", metavar="FILE")
    ] = None,
    page: Annotated[str | None, text_option("The page that --apply answers.", metavar="PAGE")] = None,
    done_entries: Annotated[
        list[str] | None, text_option("Mark this entry as read by Claude. Repeatable.", "--done", metavar="ENTRY")
    ] = None,
    dry_run: DryRun = False,
) -> ReflectOutput:
    """Turn new diary entries into patterns."""
    if dry_run and any((with_claude, done_entries, lessons_path, for_claude)):
        raise BadInput("--dry-run goes with none of --with-claude, --for-claude, --apply and --done.")
    if bool(lessons_path) != bool(page):
        raise BadInput("Give --apply and --page together. The page's number is on its first line.")

    if for_claude or with_claude:
        store.actor = store.actor.with_agent_visibility()
    if not dry_run:
        upgrade.mark_scripted_prompts(store)

    result: Reflection | ReflectionWithPage | AppliedPage
    if lessons_path and page:
        result = _save_lessons_of_page(store, page, read_file_or_stdin(lessons_path))
    elif done_entries:
        result = reflecting.mark_entries_read(store, done_entries)
    elif with_claude:
        from claude_memory.learn import unattended

        store.actor = store.actor._replace(has_consent=False)  # Nobody is there to give consent.
        result = unattended.reflect_with_model(store, all_projects, max_calls, timeout)
    elif for_claude:
        result = _reflect_and_load_next_page(store, all_projects)
    else:
        if not dry_run:
            notes.capture_open_sessions(store, None)
        result = reflecting.reflect(store, all_projects, dry_run)
    return ReflectOutput(result, orphaned_sessions.build_adoption_offer(store))
