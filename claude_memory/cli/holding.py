"""Commands that deliver rules, enforce them, and show whether they hold."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import TAKES_DASHES, AllProjects, Id, Result, Session, Transcripts, command, flag, text
from claude_memory.cli.fields import with_guard
from claude_memory.cli.output import styled, warn
from claude_memory.errors import BadInput
from claude_memory.store.home import Store
from claude_memory.text import plain

app = typer.Typer()


@app.command("hook")
def hook() -> None:
    """Answer a Claude Code hook. It reads the event from stdin, and always exits 0."""
    from claude_memory.hooks import dispatch

    dispatch.run()


@command(app, "brief", lambda result: [result["brief"]] if result["brief"] else [])
def brief(
    store: Store,
    session: Session = None,
    resume: Annotated[bool, flag("--resume", "Start with the session's checkpoint.")] = False,
) -> Result:
    """Print what a session should know at its start."""
    from claude_memory.recall.brief import compose

    composed = compose(store, session, resumed=resume)
    return {
        "brief": composed.text,
        "tokens": plain.tokens(composed.text),
        "ids": composed.ids,
        "left_out": composed.left_out,
    }


def _show_preflight(result: Result) -> Iterator[str]:
    yield (
        f"Risk: {styled(result['level'], {'low': 'green', 'medium': 'yellow'}.get(result['level'], 'red'))} "
        f"({result['score']:g})"
    )
    for match in result["matches"]:
        yield f"{match['risk']:5.2f}  {match['id'][:8]}  {plain.line(match['pattern'])}"
        yield styled(
            f"       {match['standing']}; {match.get('severity', 'medium')} severity; {match['matched']}", "dim"
        )
        yield from [f"       Why: {plain.line(match['why'], 300)}"] if match.get("why") else ()


@command(app, "preflight", _show_preflight, context_settings=TAKES_DASHES)
def preflight(
    store: Store, task: Annotated[list[str], typer.Argument(metavar="TASK", help="What you are about to do.")]
) -> Result:
    """Show what memory knows about a task, with a risk score."""
    from claude_memory.recall.preflight import assess

    return assess(store, " ".join(task))


def _show_guard(result: Result) -> Iterator[str]:
    from claude_memory.recall import guards

    view = result["pattern"]
    yield f"{view['id'][:8]}  {plain.line(view['pattern'])}"
    yield guards.describe(result["guard"]) if result["guard"] else "It has no guard."
    if result["guard"] and not view["promoted"] and ("promoted_at" in view or not view["active"]):
        warn(
            "Warning: it is no longer a rule, so its guard is off. "
            f"`claude-memory promote {view['id'][:8]}` turns it on."
        )
    yield from showing.written(result)


@command(app, "guard", _show_guard)
@with_guard()
def guard(
    store: Store,
    identifier: Id,
    remove: Annotated[bool, flag("--remove", "Remove the guard.")] = False,
    yes: Annotated[
        bool, flag("--yes", "The user has agreed. Claude needs this to set ask or deny, or to lift one.")
    ] = False,
    *,
    guard: dict[str, Any],
) -> Result:
    """Show, set or remove a rule's guard."""
    from claude_memory.patterns import guarding
    from claude_memory.store.catalog import Catalog

    fields = guard
    if remove and fields:
        raise BadInput("--remove takes no other guard option.")
    if fields or remove:
        result = guarding.set_guard(store, identifier, fields or None, consent=yes or not store.actor.is_agent)
    else:
        result = {"pattern": Catalog(store).resolve(identifier), "files": []}
    return {"guard": result["pattern"].get("guard"), **result}


def _show_backtest(result: Result) -> Iterator[str]:
    yield result["description"]
    yield (
        f"It would have fired {plain.count(result['fired'], 'time')}, "
        f"in {result['fired_in_sessions']} of {plain.count(result['sessions'], 'past session')}."
    )
    yield from (f"  {example['at'][:10]}  {example['call']}" for example in result["examples"])


@command(app, "backtest", _show_backtest)
@with_guard()
def backtest(store: Store, identifier: Id, transcripts: Transcripts = None, *, guard: dict[str, Any]) -> Result:
    """Replay a guard, or a proposed one, over past tool calls."""
    from claude_memory.audit import replay
    from claude_memory.patterns.guarding import checked_guard

    fields = guard
    return replay.backtest(
        store, identifier, checked_guard({"mode": "deny", **fields}) if fields else None, transcripts
    )


def _verdicts(rows: list[Result]) -> Iterator[str]:
    """What has never come up says little, so past a screenful it is only counted."""
    telling = [row for row in rows if row["verdict"] in ("still broken", "holding")]
    shown = rows[: max(len(telling), 20)]
    yield from showing.verdicts(shown)
    if rest := len(rows) - len(shown):
        yield f"{rest:,} more have not come up, or can't be checked; --json lists them."


def _show_report(result: Result) -> Iterator[str]:
    yield from (
        _verdicts(result["rules"])
        if result["rules"]
        else ["Nothing is in force here yet. Correct Claude as usual, or add --all-projects."]
    )
    recall, tokens = result["recall"], result["tokens_per_session"]
    if recall["prompts"]:
        yield (
            f"Recall had a note for {recall['hits']:,} of "
            f"{plain.count(recall['prompts'], 'prompt')} ({recall['hit_rate']:.0%})."
        )
    yield (
        f"Memory costs about {tokens['block'] + tokens['hooks']:,} tokens a session: "
        f"{tokens['block']:,} in CLAUDE.md and {tokens['hooks']:,} from hooks."
    )
    if waiting := result["unreflected_entries"]:
        yield (
            f"Not counted yet: any corrections in {plain.count(waiting, 'diary entry', 'diary entries')}. Run /reflect."
        )


@command(app, "report", _show_report)
def report(store: Store, all_projects: AllProjects = False) -> Result:
    """Show whether each correction stopped."""
    from claude_memory.audit.report import report as run

    return run(store, all_projects)


def _show_mined(result: Result) -> Iterator[str]:
    yield f"{plain.count(result['sessions'], 'session')}, {plain.count(result['tool_calls'], 'tool call')}."
    tables = {
        "Tools": [f"{row['calls']:>8,}  {row['tool']} ({row['failures']:,} failed)" for row in result["tools"]],
        "Programs that failed most": [
            f"{row['failures']:>8,}  {row['program']} (of {plain.count(row['runs'], 'run')})"
            for row in result["failed_programs"]
        ],
        "Failures that recur, by sessions": [
            f"{row['sessions']:>8,}  {row['signature']}" for row in result["recurring_failures"]
        ],
        "Files read again in one session": [f"{row['rereads']:>8,}  {row['file']}" for row in result["reread_files"]],
        "Loops of three or more identical calls": [f"{row['loops']:>8,}  {row['tool']}" for row in result["loops"]],
    }
    for title, lines in tables.items():
        yield from (styled(title, "bold"), *lines) if lines else ()
    agents = result["subagents"]
    yield (
        f"Subagents: {agents['total']:,} in {plain.count(agents['sessions'], 'session')}, "
        f"at most {agents['most_in_one_session']} in one."
    )
    yield f"Sessions that left nothing in memory: {result['sessions_without_memory']:,}."
    yield from showing.unread(result)


@command(app, "mine", _show_mined)
def mine(store: Store, paths: Transcripts = None) -> Result:
    """Sum up past sessions, in a form that is safe to paste."""
    from claude_memory.audit.mine import mine as run

    return run(store, paths)


def _show_checkpoint(result: Result) -> Iterator[str]:
    if not (state := result["checkpoint"]):
        yield "No checkpoint here. Set one with --task and --next."
        return
    yield f"Task: {state['task']}" + (" (finished)" if state.get("finished") else "")
    yield from (f"Done: {step}" for step in state["done"])
    yield from [f"Next: {state['next']}"] if state.get("next") else ()
    yield from [f"Files: {', '.join(state['files'])}"] if state["files"] else ()
    yield from showing.written(result)


@command(app, "checkpoint", _show_checkpoint)
def checkpoint(
    store: Store,
    task: Annotated[str | None, text("What the session is doing.")] = None,
    done: Annotated[list[str] | None, text("A step that is done. Repeatable.")] = None,
    next_step: Annotated[str | None, text("The next step.", "--next")] = None,
    paths: Annotated[list[str] | None, text("A file that matters. Repeatable.", "--file", metavar="PATH")] = None,
    finished: Annotated[bool, flag("--finished", "The task is over.")] = False,
    session: Session = None,
) -> Result:
    """Show or set what the brief restores after compaction."""
    from claude_memory.diary import notes

    return notes.checkpoint(store, session, task, done or [], next_step, paths or [], finished)
