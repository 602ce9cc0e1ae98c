"""Checks the installation and the store. Each finding says how to mend it."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import TypedDict

from claude_memory.claude_code import corpus, transcripts
from claude_memory.core import actor, clock, files, limits, places
from claude_memory.core.errors import Refusal
from claude_memory.index import opening
from claude_memory.index.catalog import Catalog
from claude_memory.index.diary import Diary
from claude_memory.install import plugin
from claude_memory.rules import publish, targets
from claude_memory.store import inbox, journal, lock
from claude_memory.store.rules_file import RulesFile
from claude_memory.store.store import Store

_RECENT_FAULT_DAYS = 7


class Finding(TypedDict):
    kind: str
    message: str
    fix: str


def _finding(kind: str, message: object, fix: str) -> Finding:
    return {"kind": kind, "message": str(message), "fix": fix}


def examine(clear: bool = False) -> list[Finding]:
    findings = []
    for kind, check in (
        ("plugin", _installation),
        ("store", _store),
        ("capture", _capture),
        ("hook", lambda: _faults(clear)),
    ):
        try:
            for finding in check():
                findings.append(finding)
        except (Refusal, OSError) as error:
            findings.append(_finding(kind, error, "Mend that, then run `claude-memory doctor` again."))
    return findings


def _installation() -> Iterator[Finding]:
    root, fix = plugin.folder(), "Run `claude-memory init`."
    if not plugin.installed():
        yield _finding("plugin", f"The plugin is not installed in {root}.", fix)
        return
    if stale := [name for name, data in plugin.contents().items() if files.read(os.path.join(root, name)) != data]:
        yield _finding(
            "plugin", f"These files in {root} are missing, edited or from another release: {', '.join(stale)}.", fix
        )
    launcher = os.path.join(root, plugin.LAUNCHER)
    try:
        works = (
            sys.platform == "win32"
            or subprocess.run([launcher, "--version"], capture_output=True, timeout=20).returncode == 0
        )
    except (OSError, subprocess.TimeoutExpired):
        works = False
    if not works:
        yield _finding("plugin", f"{launcher} does not start, so no hook runs.", fix)
    path = os.path.join(places.config_folder(), "settings.json")
    if files.parse_object(files.read(path), path).get("disableAllHooks"):
        yield _finding("plugin", f"{path} sets disableAllHooks, so no hook runs.", "Remove that setting.")


def _store() -> Iterator[Finding]:
    folder = places.store_folder()
    if os.path.isdir(folder):
        if not os.access(folder, os.W_OK):
            yield _finding(
                "store", f"{folder} is read-only, so nothing can be saved.", f"chmod -R u+w {shlex.quote(folder)}"
            )
        else:
            try:
                lock.acquire(os.path.join(folder, "lock"), 2)()
            except Refusal:
                yield _finding(
                    "store",
                    f"Another process is holding {os.path.join(folder, 'lock')}.",
                    "End that process. Never delete the lock file.",
                )
                return
        if sys.platform != "win32" and os.stat(folder).st_mode & 0o077:
            yield _finding("store", f"Other users can read {folder}.", f"chmod 700 {shlex.quote(folder)}")
    yield from opening.use(Store(actor.of_shell()), lambda store: list(_contents(store)))


def _contents(store: Store) -> Iterator[Finding]:
    if store.cache.one("PRAGMA quick_check") != "ok":
        store.discard_cache()
    for message in (*store.errors(), *store.problems()):
        yield _finding("store", message, "Edit that line. It is kept as it is until you do.")
    for listed in Diary(store).listed("digest = ''"):
        yield _finding("store", listed.problem, "Save the entry as UTF-8, within the size limit.")
    catalog = Catalog(store)
    for _, path, root in store.sources[1:3] if not store.errors() else ():
        file = RulesFile.load(path, root)
        for key, rule in file.rules.items() if not root else ():
            if (pattern := catalog.pattern(key)) and pattern["pattern"] != rule["rule"]:
                message = f"patterns.jsonl and rules.json word {key[:8]} differently, and the rule's words are used."
                yield _finding(
                    "store", message, f"Run `claude-memory edit {key[:8]} --text TEXT` with the words you want."
                )
        for target in targets.of(file) if not file.problems else ():
            data = files.read(target.path, limits.TARGET_BYTES)
            if publish.updated(data, target) != data:
                yield _finding("block", f"The block in {target.path} is out of date.", "Run `claude-memory curate`.")
    if (here := store.checkout) and here.opted_in and here.git("check-ignore", "--", here.rules_file):
        yield _finding(
            "project",
            f"git ignores {here.rules_file}, so teammates never get it.",
            "See `git check-ignore -v` for the line to change.",
        )


def _capture() -> Iterator[Finding]:
    for path in corpus.find(subagents=False)[-1:]:
        if transcripts.read(path, deadline=time.monotonic() + 1).is_unreadable:
            yield _finding(
                "capture",
                f"Capture is dead: nothing in the latest transcript ({path}) has a known shape.",
                "Upgrade claude-memory.",
            )


def _faults(clear: bool) -> Iterator[Finding]:
    path = os.path.join(places.store_folder(), "inbox", inbox.FAULTS)
    if clear:
        journal.replace(path, None)
    recent = clock.day_of(time.time() - _RECENT_FAULT_DAYS * clock.DAY)
    lines = [
        line.partition(" ")
        for line in (files.read(path) or b"").decode(errors="replace").splitlines()
        if line >= recent
    ]
    for message, at in list({message: at for at, _, message in lines}.items())[-5:]:
        yield _finding("hook", f"At {at}: {message}", "Mend the cause, then run `claude-memory doctor --clear`.")
