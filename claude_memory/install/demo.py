"""Runs the whole flow on example sessions, in a home of its own."""

import json
import os
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, NamedTuple, cast

from claude_memory.audit import drift, report
from claude_memory.changes.change import Change
from claude_memory.core import actor, bundled_files, clock, files, places
from claude_memory.core.errors import BadInput, Unusable
from claude_memory.core.finding import Finding, command
from claude_memory.core.models import Pattern
from claude_memory.diary import notes
from claude_memory.index import opening
from claude_memory.install import plugin, setup
from claude_memory.rules import promotion
from claude_memory.store import journal, records
from claude_memory.store.store import Store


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
    opening.use(Store(user), lambda store: setup.init(store, project=True, mcp_clients=[]))
    first, second, *others = script["sessions"]
    learned = _session(shop, first, _at(now - timedelta(days=first["days_ago"])))
    saved = _session(shop, second, _at(now - timedelta(days=second["days_ago"])))
    brief = _hook(shop, "SessionStart", "next", source="startup")["hookSpecificOutput"]["additionalContext"]
    call = {"tool_name": "Bash", "tool_input": {"command": script["next_call"]}}
    stopped = _hook(shop, "PreToolUse", "next", **call)["hookSpecificOutput"]["permissionDecisionReason"]
    for session in others:
        _session(shop, session, _at(now - timedelta(days=session["days_ago"])))
    synced = opening.use(Store(user), promotion.sync)
    _at(now - timedelta(days=20))
    steps = ("Move images to a CDN", ["bucket created"], "rewrite the URLs")
    opening.use(Store(user), lambda store: notes.checkpoint(store, "an-old-session", *steps, [], False))
    _at(now)
    report_rows = opening.use(Store(user), report.report).rules
    opening.use(Store(user), lambda store: _add_aging(store, shop, script["aging"], now))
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
        findings=opening.use(Store(user), drift.find),
    )


def _hook(shop: str, event: str, session: str, **fields: object) -> Any:
    """Fires the real hook, as the client would."""
    payload = json.dumps({"hook_event_name": event, "session_id": session, "cwd": shop, **fields})
    done = subprocess.run([*plugin.launcher(), "hook"], input=payload.encode(), capture_output=True)
    return json.loads(done.stdout or "{}")


def _session(shop: str, session: dict[str, Any], at: str) -> str:
    """Plays one session, and returns the line that its user saw."""
    identifier = str(uuid.uuid4())
    messages: list[tuple[str, object]] = [("user", text) for text in session["said"]]
    messages[1:1] = [
        ("assistant", [{"type": "tool_use", "id": str(uuid.uuid4()), "name": "Bash", "input": {"command": command}}])
        for command in session["ran"]
    ]
    shared = {"timestamp": at, "cwd": shop, "sessionId": identifier, "gitBranch": "main"}
    lines = [
        files.json_line(
            {"type": role, "message": {"role": role, "content": content}, "uuid": str(uuid.uuid4()), **shared}
        )
        for role, content in messages
    ]
    path = os.path.join(places.config_folder(), "projects", "shop", f"{identifier}.jsonl")
    journal.replace(path, b"\n".join(lines) + b"\n")
    if arguments := session.get("claude_saves"):
        as_claude = os.environ | {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": identifier}
        subprocess.run([*plugin.launcher(), "add-pattern", *arguments], env=as_claude, capture_output=True, check=True)
    return str(_hook(shop, "Stop", identifier, transcript_path=path).get("systemMessage", ""))


def _add_aging(store: Store, shop: str, rows: list[dict[str, Any]], now: datetime) -> None:
    with Change(store, "demo") as change:
        for row in rows:
            seen = now - timedelta(days=row.pop("days_ago"))
            if "review_in_days" in row:
                row["review_by"] = clock.stamp(seen + timedelta(days=row.pop("review_in_days")))[:10]
            if not row.pop("global", False):
                row["project"] = os.path.join(os.path.dirname(shop), row.pop("other_project", "shop"))
            change.put(records.new_pattern(row["pattern"], clock.stamp(seen)) | cast(Pattern, row))
