"""Checks the installation and the store. Each finding says how to mend it."""

import os
import shlex
import sys
import time
from collections.abc import Iterator

from claude_memory import clients
from claude_memory.clients import transcripts
from claude_memory.clients.claude_code import plugin, plugin_check, sandbox
from claude_memory.core import clock, files, limits, places
from claude_memory.core.errors import Busy, Refusal
from claude_memory.core.finding import Finding, command
from claude_memory.diary.diary import Diary
from claude_memory.install import other_agents
from claude_memory.rules import publish, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.sharing.team import opt_in
from claude_memory.store import conflict_copies, fault_log, journal, lock, tombstones
from claude_memory.store.index import database, freshness, repair
from claude_memory.store.index.entries import Entries
from claude_memory.store.index.private_lines import PrivateLines
from claude_memory.store.store import Store
from claude_memory.upkeep import changed_remote, configure

_RECENT_FAULT_DAYS = 7
_FAULTS_SHOWN = 5
_LOCK_PATIENCE = 2


def examine(clear: bool = False) -> list[Finding]:
    checks = {
        "plugin": _plugin(),
        "agents": other_agents.check(),
        "sandbox": _sandbox(),
        "store": _check_store(clear),
        "capture": _capture(),
    }
    findings: list[Finding] = []
    for kind, check in checks.items():
        try:
            findings.extend(check)
        except (Refusal, OSError) as error:
            finding = Finding(kind, str(error), "Mend that, then run `claude-memory doctor` again.")
            if all(finding.message != one.message for one in findings):  # Two checks read the same settings.
                findings.append(finding)
    return findings


def _plugin() -> Iterator[Finding]:
    """Someone who uses only other agents needs no plugin in Claude Code."""
    if plugin.installed() or plugin_check.is_loaded() or not other_agents.installed():
        yield from plugin_check.check()


def _sandbox() -> Iterator[Finding]:
    if obstacle := sandbox.obstacle():
        message = f"The Bash sandbox makes {places.store_folder()} read-only, so Claude can save nothing."
        fix = f"Take it out of sandbox.filesystem.denyWrite in {obstacle.path}." if obstacle.denies else sandbox.FIX
        yield Finding("sandbox", message, fix, file=obstacle.path)


def _capture() -> Iterator[Finding]:
    paths = transcripts.find(subagents=False)
    if paths and transcripts.read(paths[-1], deadline=time.monotonic() + 1).is_unreadable:
        message = f"Capture is dead: nothing in the latest transcript ({paths[-1]}) has a known shape."
        yield Finding("capture", message, "Upgrade claude-memory.")


def _check_store(clear: bool) -> Iterator[Finding]:
    # People paste this output into bug reports, so it holds only what an agent may see.
    store = Store(clients.actor_of_shell().reading_for_a_model(), clients.current())
    if os.path.isdir(store.home):
        quoted = shlex.quote(store.home)
        if not os.access(store.home, os.W_OK):
            yield Finding("store", f"{store.home} is read-only, so nothing can be saved.", f"chmod -R u+w {quoted}")
        elif _is_held(store.path("lock")):
            fix = "End that process. Never delete the lock file."
            yield Finding("store", f"Another process is holding {store.path('lock')}.", fix)
            return
        if sys.platform != "win32" and os.stat(store.home).st_mode & 0o077:
            yield Finding("store", f"Other users can read {store.home}.", f"chmod 700 {quoted}")
    yield from repair.run(store, lambda store: _contents(store, clear))


def _is_held(path: str) -> bool:
    try:
        release = lock.acquire(path, _LOCK_PATIENCE)
    except Busy:
        return True
    release()
    return False


def _contents(store: Store, clear: bool) -> list[Finding]:
    with store:
        if not database.of(store).is_sound:
            database.discard(store)
        if clear:
            journal.replace(fault_log.path_in(store.home), None)
            changed_remote.clear_findings()
        private_lines = PrivateLines(store)
        return [
            one._replace(message="The message is left out, since it quotes a private pattern.")
            if private_lines.hides(one.message, "", "")
            else one
            for one in (
                *_files(store),
                *_copies(store),
                *_repository(store),
                *changed_remote.findings(store),
                *_faults(store),
            )
        ]


def _files(store: Store) -> Iterator[Finding]:
    errors = freshness.errors(store)
    for message in (*errors, *freshness.problems(store)):
        yield Finding("store", message, "Edit that line. It is kept as it is until you do.")
    for listing in Diary(store).select(Entries(all_projects=True, only_unreadable=True)):
        yield Finding("store", listing.problem, "Save the entry as UTF-8, within the size limit.")
    for message in configure.unknown_in_user_file(store):
        yield Finding("settings", message, "Mend or remove that name.")
    if errors:
        return
    for source in store.block_sources:
        file = RulesFile.load(source.path, source.root)
        if not file.problems and (file.data or not file.root):
            yield from _blocks(file)


def _copies(store: Store) -> Iterator[Finding]:
    for name, original in conflict_copies.find(store):
        taking_in = f"Run `{command('import', store.path(name))}`, then delete it."
        can_import = os.path.dirname(name) in ("patterns", "rules", "diary")
        fix = taking_in if can_import else "Keep one, and delete the other."
        if original == tombstones.FILE_NAME:
            fix = "It lists another machine's purges. Repeat them here with `forget --purge`, then delete it."
        yield Finding("store", f"{store.path(name)} looks like a file syncer's conflict copy of {original}.", fix)


def _blocks(file: RulesFile) -> Iterator[Finding]:
    for target in targets.of(file):
        data = files.read(target.path, limits.TARGET_BYTES)
        if publish.updated(data, target) != data:
            yield Finding("block", f"The block in {target.path} is out of date.", "Run `claude-memory curate`.")


def _repository(store: Store) -> Iterator[Finding]:
    here = store.checkout
    if here and here.opted_in and (line := opt_in.ignored_by(here)):
        yield Finding("project", f"git ignores {here.rules_file}, so teammates never get it.", f"Change {line}.")


def _faults(store: Store) -> Iterator[Finding]:
    recent = clock.day_of(time.time() - _RECENT_FAULT_DAYS * clock.DAY)
    latest: dict[str, str] = {}
    for line in (files.read(fault_log.path_in(store.home)) or b"").decode(errors="replace").splitlines():
        at, _, message = line.partition(" ")
        if at >= recent:
            latest[message] = at
    for message, at in list(latest.items())[-_FAULTS_SHOWN:]:
        yield Finding("hook", f"At {at}: {message}", "Mend the cause, then run `claude-memory doctor --clear`.")
