"""`claude-memory demo`: plays the example sessions in templates/demo.json, in a home folder of its own."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple, NotRequired, TypedDict, TypeVar, cast

from claude_memory import clients
from claude_memory.audit import drift, report
from claude_memory.clients.claude_code.simulation import SimulatedSession
from claude_memory.core import actor, clock, files, places, records
from claude_memory.core.errors import BadInput, Unusable
from claude_memory.core.finding import Finding, format_command
from claude_memory.core.json_data import Fields
from claude_memory.core.models import Pattern
from claude_memory.diary import notes
from claude_memory.install import setup
from claude_memory.rules import promotion
from claude_memory.store import journal
from claude_memory.store.change import Change
from claude_memory.store.store import Store
from claude_memory.upkeep import opening

T = TypeVar("T")

_PROJECT_NAME = "shop"
_INITIAL_CLAUDE_MD = b"# Shop\n\nA web shop. This text is yours, and is never touched.\n"


class _DemoSession(TypedDict):
    days_ago: int
    said: list[str]  # the user's task, and then their corrections
    ran: list[str]  # Claude's commands
    claude_saves: NotRequired[list[str]]  # the arguments with which Claude calls `add-pattern`


class _DemoScript(TypedDict):
    """The contents of templates/demo.json."""

    sessions: list[_DemoSession]
    next_call: str  # a command that breaks the first session's rule
    aging: list[Fields]  # old patterns, for `drift` to find


class DemoPromotion(NamedTuple):
    """A pattern that became a rule."""

    id: str
    rule: str
    why: str


class DemoCorrection(NamedTuple):
    """A correction that only a model can recognise, the call with which Claude would save it, and the notice."""

    said: str
    call: str
    learned: str


class DemoResult(NamedTuple):
    """What happened in the demo."""

    said: list[str]  # the user's corrections
    learned: str  # the notice that the user saw after the first correction
    claudes_part: DemoCorrection
    brief: list[str]  # the rules with which the next session started
    call: str  # a command that breaks one of them
    stopped: str  # what the guard answered
    entries: int
    patterns: int
    promoted: list[DemoPromotion]
    claude_md: str
    report: list[report.RuleReport]
    findings: list[Finding]  # from `drift`
    kept: str | None = None  # the example home folder, if it was kept


def run_demo(folder_to_keep: str | None = None) -> DemoResult:
    """Play the example sessions, and return what happened. They run in `folder_to_keep` or a temporary folder."""
    if folder_to_keep and os.path.exists(folder_to_keep):
        if not os.path.isdir(folder_to_keep) or os.listdir(folder_to_keep):
            raise BadInput(f"{folder_to_keep} is not an empty folder. Name a new one.")

    with tempfile.TemporaryDirectory() as temporary_folder:
        home = os.path.realpath(folder_to_keep or temporary_folder)
        with _enter_example_project(home) as project_folder:
            script: _DemoScript = json.loads(places.read_bundled_text("templates", "demo.json"))
            story = _play_script(project_folder, script)

    if folder_to_keep:
        return story._replace(kept=home)
    return story


@contextmanager
def _enter_example_project(home: str) -> Iterator[str]:
    """Make `home` the home folder, and work in a new git repository inside it, whose path is yielded.

    The environment and the working directory are restored afterwards.
    """
    original_environment = dict(os.environ)
    original_directory = os.getcwd()
    project_folder = os.path.join(home, _PROJECT_NAME)
    os.makedirs(project_folder)
    try:
        for name in original_environment:
            if name.startswith(("CLAUDE", "GIT_")) and name != "CLAUDE_MEMORY_NOW":
                del os.environ[name]
        os.environ.update(HOME=home, USERPROFILE=home, APPDATA=home, LOCALAPPDATA=home, CLAUDE_MEMORY_SEMANTIC="0")
        os.chdir(project_folder)
        if subprocess.run(["git", "init", "-q"], capture_output=True).returncode != 0:
            raise Unusable("`git init` failed, and the demo needs a repository. Check that git works.")
        yield project_folder
    finally:
        os.chdir(original_directory)
        os.environ.clear()
        os.environ.update(original_environment)


def _play_script(project_folder: str, script: _DemoScript) -> DemoResult:
    """Set the example project up, play the script's sessions in it, and collect what the user would have seen."""
    now = clock.now()
    claude_md_path = os.path.join(project_folder, "CLAUDE.md")
    journal.replace_file(claude_md_path, _INITIAL_CLAUDE_MD)
    _run_as_user(lambda store: setup.init(store, with_project=True, mcp_clients=[]))

    first_session, second_session, *later_sessions = script["sessions"]
    first_notice = _play_session(project_folder, first_session, now)
    second_notice = _play_session(project_folder, second_session, now)

    next_session = SimulatedSession(project_folder)
    brief = next_session.run_hook("session_start").context
    guard_answer = next_session.run_hook("before_tool", script["next_call"]).reason

    for session in later_sessions:
        _play_session(project_folder, session, now)
    promotion_receipt = _run_as_user(promotion.sync_rules)

    _set_clock(now - timedelta(days=20))
    _run_as_user(_add_unfinished_task)
    _set_clock(now)
    report_rows = _run_as_user(report.build_report).rules
    _run_as_user(lambda store: _add_old_patterns(store, project_folder, script["aging"], now))

    corrections = []
    for session in script["sessions"]:
        corrections += session["said"][1:]
    saving_call = format_command("add-pattern", *second_session["claude_saves"])
    return DemoResult(
        said=corrections,
        learned=first_notice,
        claudes_part=DemoCorrection(second_session["said"][-1], saving_call, second_notice),
        brief=[line for line in brief.partition("Sessions:")[0].splitlines() if line.startswith("- ")],
        call=script["next_call"],
        stopped=guard_answer.splitlines()[0],
        entries=len(script["sessions"]),
        patterns=len(report_rows),
        promoted=[
            DemoPromotion(move.id, move.rule, move.why) for move in promotion_receipt.moves_with_verb("promoted")
        ],
        claude_md=(files.read(claude_md_path) or b"").decode(),
        report=report_rows,
        findings=_run_as_user(drift.find_drift),
    )


def _run_as_user(operation: Callable[[Store], T]) -> T:
    """Open the store as the user, run the operation on it, and return the operation's result."""
    return opening.run_with_upkeep(Store(actor.current_person(), clients.current_client()), operation)


def _set_clock(moment: datetime) -> None:
    """Make this process, and those that it starts, take `moment` for the current time."""
    os.environ["CLAUDE_MEMORY_NOW"] = clock.iso_timestamp(moment)


def _play_session(project_folder: str, session: _DemoSession, now: datetime) -> str:
    """Set the clock back to an example session's day, play the session, and return the notice that its user saw."""
    started_at = now - timedelta(days=session["days_ago"])
    _set_clock(started_at)

    played = SimulatedSession(project_folder)
    played.write_transcript(session["said"], session["ran"], clock.iso_timestamp(started_at))
    if session.get("claude_saves"):
        played.run_as_claude("add-pattern", *session["claude_saves"])
    return played.run_hook("turn_end").notice


def _add_unfinished_task(store: Store) -> None:
    """Add an example checkpoint of a task that was never finished, for `drift` to find."""
    task = "Move images to a CDN"
    done_steps = ["bucket created"]
    next_step = "rewrite the URLs"
    notes.update_checkpoint(store, "an-old-session", task, done_steps, next_step, [], False)


def _add_old_patterns(store: Store, project_folder: str, examples: list[Fields], now: datetime) -> None:
    """Store example patterns that date from the past, for `drift` to find.

    Besides a pattern's fields, an example has `days_ago`, and perhaps `review_in_days`, `global` or `other_project`.
    """
    with Change(store, "demo") as change:
        for fields in examples:
            created_at = now - timedelta(days=fields.pop("days_ago"))
            if "review_in_days" in fields:
                review_at = created_at + timedelta(days=fields.pop("review_in_days"))
                fields["review_by"] = clock.iso_timestamp(review_at)[:10]
            if not fields.pop("global", False):
                project_name = fields.pop("other_project", _PROJECT_NAME)
                fields["project"] = os.path.join(os.path.dirname(project_folder), project_name)
            change.put(records.new_pattern(fields["pattern"], clock.iso_timestamp(created_at)) | cast(Pattern, fields))
