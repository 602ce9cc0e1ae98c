"""Runs the whole flow on example sessions, in a home of its own."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, NamedTuple, cast

from claude_memory import clients
from claude_memory.audit import drift, report
from claude_memory.clients.claude_code.rehearsal import PlayedSession
from claude_memory.core import actor, bundled_files, clock, files, records
from claude_memory.core.errors import BadInput, Unusable
from claude_memory.core.finding import Finding, command
from claude_memory.core.models import Pattern
from claude_memory.diary import notes
from claude_memory.install import setup
from claude_memory.rules import promotion
from claude_memory.store import journal
from claude_memory.store.change import Change
from claude_memory.store.store import Store
from claude_memory.upkeep import opening


class Promoted(NamedTuple):
    id: str
    rule: str
    why: str


class ClaudesPart(NamedTuple):
    """A correction that only a model can recognise, and the call with which Claude would save it."""

    said: str
    call: str
    learned: str


class Story(NamedTuple):
    said: list[str]
    learned: str
    claudes_part: ClaudesPart
    brief: list[str]
    call: str
    stopped: str
    entries: int
    patterns: int
    promoted: list[Promoted]
    claude_md: str
    report: list[report.Row]
    findings: list[Finding]
    kept: str | None = None  # the example home


def run(keep: str | None = None) -> Story:
    if keep and os.path.exists(keep) and (not os.path.isdir(keep) or os.listdir(keep)):
        raise BadInput(f"{keep} is not an empty folder. Name a new one.")
    with tempfile.TemporaryDirectory() as temporary, _inside(os.path.realpath(keep or temporary)) as shop:
        story = _story(shop, json.loads(bundled_files.text("templates", "demo.json")))
    return story._replace(kept=os.path.dirname(shop)) if keep else story


@contextmanager
def _inside(folder: str) -> Iterator[str]:
    environment, start, shop = dict(os.environ), os.getcwd(), os.path.join(folder, "shop")
    os.makedirs(shop)
    try:
        for name in environment:
            if name.startswith(("CLAUDE", "GIT_")) and name != "CLAUDE_MEMORY_NOW":
                del os.environ[name]
        os.environ.update(
            HOME=folder, USERPROFILE=folder, APPDATA=folder, LOCALAPPDATA=folder, CLAUDE_MEMORY_SEMANTIC="0"
        )
        os.chdir(shop)
        if subprocess.run(["git", "init", "-q"], capture_output=True).returncode:
            raise Unusable("`git init` failed, and the demo needs a repository. Check that git works.")
        yield shop
    finally:
        os.chdir(start)
        os.environ.clear()
        os.environ.update(environment)


def _at(moment: datetime) -> str:
    os.environ["CLAUDE_MEMORY_NOW"] = clock.stamp(moment)
    return clock.stamp(moment)


def _story(shop: str, script: dict[str, Any]) -> Story:
    now, user = clock.now(), actor.person()
    journal.replace(
        os.path.join(shop, "CLAUDE.md"), b"# Shop\n\nA web shop. This text is yours, and is never touched.\n"
    )
    opening.run(Store(user, clients.current()), lambda store: setup.init(store, project=True, mcp_clients=[]))
    first, second, *others = script["sessions"]
    learned = _session(shop, first, _at(now - timedelta(days=first["days_ago"])))
    saved = _session(shop, second, _at(now - timedelta(days=second["days_ago"])))
    following = PlayedSession(shop)
    brief = following.fire("session_start").context
    stopped = following.fire("before_tool", script["next_call"]).reason
    for session in others:
        _session(shop, session, _at(now - timedelta(days=session["days_ago"])))
    synced = opening.run(Store(user, clients.current()), promotion.sync)
    _at(now - timedelta(days=20))
    steps = ("Move images to a CDN", ["bucket created"], "rewrite the URLs")
    opening.run(
        Store(user, clients.current()), lambda store: notes.checkpoint(store, "an-old-session", *steps, [], False)
    )
    _at(now)
    report_rows = opening.run(Store(user, clients.current()), report.report).rules
    opening.run(Store(user, clients.current()), lambda store: _add_aging(store, shop, script["aging"], now))
    return Story(
        said=[text for session in script["sessions"] for text in session["said"][1:]],
        learned=learned,
        claudes_part=ClaudesPart(second["said"][-1], command("add-pattern", *second["claude_saves"]), saved),
        brief=[line for line in brief.partition("Sessions:")[0].splitlines() if line.startswith("- ")],
        call=script["next_call"],
        stopped=stopped.splitlines()[0],
        entries=len(script["sessions"]),
        patterns=len(report_rows),
        promoted=[Promoted(move.id, move.rule, move.why) for move in synced.of("promoted")],
        claude_md=(files.read(os.path.join(shop, "CLAUDE.md")) or b"").decode(),
        report=report_rows,
        findings=opening.run(Store(user, clients.current()), drift.find),
    )


def _session(shop: str, session: dict[str, Any], at: str) -> str:
    """Plays one session, and returns the line that its user saw."""
    played = PlayedSession(shop)
    played.record(session["said"], session["ran"], at)
    if arguments := session.get("claude_saves"):
        played.run_as_claude("add-pattern", *arguments)
    return played.fire("turn_end").notice


def _add_aging(store: Store, shop: str, rows: list[dict[str, Any]], now: datetime) -> None:
    with Change(store, "demo") as change:
        for row in rows:
            seen = now - timedelta(days=row.pop("days_ago"))
            if "review_in_days" in row:
                row["review_by"] = clock.stamp(seen + timedelta(days=row.pop("review_in_days")))[:10]
            if not row.pop("global", False):
                row["project"] = os.path.join(os.path.dirname(shop), row.pop("other_project", "shop"))
            change.put(records.new_pattern(row["pattern"], clock.stamp(seen)) | cast(Pattern, row))
