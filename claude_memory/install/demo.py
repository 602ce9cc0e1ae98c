"""Runs the whole flow on example sessions, in a home of its own."""

import json
import os
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, cast

from claude_memory import bundled_files, clock
from claude_memory.audit import drift, report
from claude_memory.core import actor
from claude_memory.diary import capture, notes
from claude_memory.errors import BadInput, Unusable
from claude_memory.install import setup
from claude_memory.learn import reflect
from claude_memory.models import Pattern
from claude_memory.patterns import guarding
from claude_memory.rules import promotion
from claude_memory.search import query
from claude_memory.store import files, home, journal, records
from claude_memory.store.change import Change
from claude_memory.store.home import Store


def run(keep: str | None = None) -> dict[str, Any]:
    if keep and os.path.exists(keep) and (not os.path.isdir(keep) or os.listdir(keep)):
        raise BadInput(f"{keep} is not an empty folder. Name a new one.")
    with tempfile.TemporaryDirectory() as temporary, _inside(os.path.realpath(keep or temporary)) as shop:
        return _story(shop, json.loads(bundled_files.text("templates", "demo.json"))) | {
            "kept": os.path.dirname(shop) if keep else None
        }


@contextmanager
def _inside(folder: str) -> Iterator[str]:
    environment, start, shop = dict(os.environ), os.getcwd(), os.path.join(folder, "shop")
    os.makedirs(shop)
    try:
        for name in [
            name for name in os.environ if name.startswith(("CLAUDE", "GIT_")) and name != "CLAUDE_MEMORY_NOW"
        ]:
            del os.environ[name]
        os.environ.update(HOME=folder, USERPROFILE=folder, CLAUDE_MEMORY_SEMANTIC="0")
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


def _story(shop: str, script: dict[str, Any]) -> dict[str, Any]:
    now = clock.now()
    journal.replace(
        os.path.join(shop, "CLAUDE.md"), b"# Shop\n\nA web shop. This text is yours, and is never touched.\n"
    )
    home.use(actor.person(), lambda store: setup.init(store, True, [], False))
    for session in script["sessions"]:
        _session(shop, session, _at(now - timedelta(days=session["days_ago"])))
    _at(now - timedelta(days=1))
    captured = home.use(actor.person(), lambda store: capture.history(store, []))
    reflected = home.use(actor.person(), reflect.reflect)
    synced = home.use(actor.person(), promotion.sync)
    home.use(actor.person(), _add_guards)
    for hours, session in enumerate(script["later_sessions"], 1):
        _session(shop, session, _at(now - timedelta(hours=hours)))
    _at(now)
    home.use(actor.person(), lambda store: capture.history(store, []))
    home.use(actor.person(), reflect.reflect)
    _at(now - timedelta(days=20))
    home.use(
        actor.person(),
        lambda store: notes.checkpoint(
            store, "an-old-session", "Move images to a CDN", ["bucket created"], "rewrite the URLs", [], False
        ),
    )
    _at(now)
    home.use(actor.person(), lambda store: _add_aging(store, script["aging"], now))
    return {
        "said": [text for session in script["sessions"] for text in session["said"][1:]],
        "entries": len(captured["entries"]),
        "patterns": len({one["id"] for one in reflected["learned"]}),
        "promoted": synced["promoted"],
        "claude_md": (files.read(os.path.join(shop, "CLAUDE.md")) or b"").decode(),
        "report": home.use(actor.person(), report.report)["rules"],
        "findings": home.use(actor.person(), drift.find),
    }


def _session(shop: str, session: dict[str, Any], at: str) -> None:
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
    journal.replace(os.path.expanduser(f"~/.claude/projects/shop/{identifier}.jsonl"), b"\n".join(lines) + b"\n")


def _add_guards(store: Store) -> None:
    for words, guard in (("force", {"command": "git push --force"}), ("pnpm", {"command": "npm"})):
        guarding.set_guard(store, query.search(store, words)[0]["id"], guard, consent=False)


def _add_aging(store: Store, rows: list[dict[str, Any]], now: datetime) -> None:
    with Change(store, "demo") as change:
        for row in rows:
            seen = now - timedelta(days=row.pop("days_ago"))
            if "review_in_days" in row:
                row["review_by"] = clock.stamp(seen + timedelta(days=row.pop("review_in_days")))[:10]
            if not row.pop("global", False):
                row["project"] = os.path.expanduser(f"~/{row.pop('other_project', 'shop')}")
            change.put(records.new_pattern(row["pattern"], clock.stamp(seen)) | cast(Pattern, row))
