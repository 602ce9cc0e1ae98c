"""`claude-memory doctor`: checks the installation and the store. Each finding says how to fix it."""

import os
import shlex
import sys
import time
from collections.abc import Iterator

from claude_memory import clients
from claude_memory.clients import transcripts
from claude_memory.clients.claude_code import plugin, plugin_check, sandbox
from claude_memory.core import clock, files, places
from claude_memory.core.errors import Busy, Refusal
from claude_memory.core.finding import Finding, format_command
from claude_memory.diary.diary import Diary
from claude_memory.install import other_agents
from claude_memory.rules import publish, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.sharing.team import opt_in
from claude_memory.store import conflict_copies, fault_log, journal, lock, tombstones
from claude_memory.store.index import database, freshness
from claude_memory.store.index.entries import EntryFilter, PrivateLines
from claude_memory.store.store import Store
from claude_memory.upkeep import changed_remote, configure

_RECENT_FAULT_DAYS = 7
_MAX_FAULTS_SHOWN = 5
_LOCK_WAIT_SECONDS = 2
_GROUP_AND_OTHER_PERMISSIONS = 0o077


def check_installation(clear_faults: bool = False) -> list[Finding]:
    """Check the installation and the store, and return what is wrong.

    `clear_faults` erases the logged faults, and the list of patterns that a change of remote left undecided.
    """
    # These are generators, so each check runs only inside the `try` below.
    checks_by_kind = {
        "plugin": _check_claude_code_plugin(),
        "agents": other_agents.check_installed_agents(),
        "sandbox": _check_sandbox(),
        "store": _check_store(clear_faults=clear_faults),
        "capture": _check_latest_transcript(),
    }
    findings: list[Finding] = []
    for kind, check in checks_by_kind.items():
        try:
            findings.extend(check)
        except (Refusal, OSError) as error:
            # Two checks read the same settings, and so may fail with the same error.
            is_reported = any(finding.message == str(error) for finding in findings)
            if not is_reported:
                findings.append(Finding(kind, str(error), "Mend that, then run `claude-memory doctor` again."))
    return findings


def _check_claude_code_plugin() -> Iterator[Finding]:
    """Yield what is wrong with the plugin in Claude Code, unless the user has set up only other agents."""
    has_plugin = plugin.installed_file_checksums() or plugin_check.is_installed_and_enabled()
    if has_plugin or not other_agents.list_installed_agents():
        yield from plugin_check.find_plugin_problems()


def _check_sandbox() -> Iterator[Finding]:
    """Yield a finding if Claude Code's Bash sandbox keeps Claude from writing to the store."""
    obstacle = sandbox.find_obstacle()
    if not obstacle:
        return

    message = f"The Bash sandbox makes {places.store_folder()} read-only, so Claude can save nothing."
    if obstacle.is_explicit_denial:
        fix = f"Take it out of sandbox.filesystem.denyWrite in {obstacle.path}."
    else:
        fix = sandbox.HOW_TO_ALLOW
    yield Finding("sandbox", message, fix, file=obstacle.path)


def _check_latest_transcript() -> Iterator[Finding]:
    """Yield a finding if the newest session transcript is in a format that this release can't read."""
    paths = transcripts.find(subagents=False)
    if not paths:
        return
    latest_path = paths[-1]
    if transcripts.read(latest_path, deadline=time.monotonic() + 1).is_unreadable:
        message = f"Capture is dead: nothing in the latest transcript ({latest_path}) has a known shape."
        yield Finding("capture", message, "Upgrade claude-memory.")


def _check_store(*, clear_faults: bool) -> Iterator[Finding]:
    """Yield what is wrong with the store's permissions, its lock and its contents."""
    # People paste this output into bug reports, so it holds only what an agent may see.
    store = Store(clients.detect_actor().with_agent_visibility(), clients.current_client())
    if os.path.isdir(store.home):
        quoted_home = shlex.quote(store.home)
        if not os.access(store.home, os.W_OK):
            message = f"{store.home} is read-only, so nothing can be saved."
            yield Finding("store", message, f"chmod -R u+w {quoted_home}")
        elif _is_locked_by_another_process(store.path("lock")):
            message = f"Another process is holding {store.path('lock')}."
            yield Finding("store", message, "End that process. Never delete the lock file.")
            return  # The other checks need the lock.

        if sys.platform != "win32" and os.stat(store.home).st_mode & _GROUP_AND_OTHER_PERMISSIONS:
            yield Finding("store", f"Other users can read {store.home}.", f"chmod 700 {quoted_home}")

    yield from database.run_with_repair(store, lambda store: _check_store_contents(store, clear_faults=clear_faults))


def _is_locked_by_another_process(lock_path: str) -> bool:
    """True if the lock can't be taken within a few seconds."""
    try:
        release = lock.acquire(lock_path, _LOCK_WAIT_SECONDS)
    except Busy:
        return True
    release()
    return False


def _check_store_contents(store: Store, *, clear_faults: bool) -> list[Finding]:
    """Return what is wrong with the store's files and the current project, without quoting private patterns.

    A corrupt index is discarded first, so that it is rebuilt.
    """
    with store:
        if not database.connection_for(store).passes_integrity_check:
            database.delete_index_files(store)
        if clear_faults:
            journal.replace_file(fault_log.log_path(store.home), None)
            changed_remote.clear_undecided_patterns()

        private_lines = PrivateLines(store)
        findings = [
            *_check_store_files(store),
            *_find_conflict_copies(store),
            *_check_rules_file_is_not_ignored(store),
            *changed_remote.find_remote_problems(store),
            *_find_recent_hook_faults(store),
        ]
        return [_hide_private_message(finding, private_lines) for finding in findings]


def _hide_private_message(finding: Finding, private_lines: PrivateLines) -> Finding:
    """Return the finding, with its message replaced if that quotes a private pattern."""
    if private_lines.hides(finding.message, "", ""):
        return finding._replace(message="The message is left out, since it quotes a private pattern.")
    return finding


def _check_store_files(store: Store) -> Iterator[Finding]:
    """Yield a finding for each invalid record, unreadable diary entry, unknown setting and outdated block."""
    file_errors = freshness.unreadable_file_errors(store)
    for message in (*file_errors, *freshness.skipped_record_problems(store)):
        yield Finding("store", message, "Edit that line. It is kept as it is until you do.")
    for listing in Diary(store).select(EntryFilter(all_projects=True, only_unreadable=True)):
        yield Finding("store", listing.problem, "Save the entry as UTF-8, within the size limit.")
    for message in configure.find_unknown_user_settings(store):
        yield Finding("settings", message, "Mend or remove that name.")
    if file_errors:
        return

    for source in store.block_sources:
        rules_file = RulesFile.load(source.path, source.root)
        is_repository_without_rules = bool(rules_file.root) and not rules_file.data
        if not rules_file.problems and not is_repository_without_rules:
            yield from _find_outdated_blocks(rules_file)


def _find_outdated_blocks(rules_file: RulesFile) -> Iterator[Finding]:
    """Yield a finding for each instruction file, such as CLAUDE.md, that rendering the rules would change."""
    for target in targets.find_targets(rules_file):
        data = files.read(target.path, files.MAX_TARGET_BYTES)
        if publish.expected_target_bytes(data, target) != data:
            yield Finding("block", f"The block in {target.path} is out of date.", "Run `claude-memory curate`.")


def _find_conflict_copies(store: Store) -> Iterator[Finding]:
    """Yield a finding for each file in the store that looks like a conflict copy from Dropbox or a similar tool."""
    for copy_name, original_name in conflict_copies.find_conflict_copies(store):
        copy_path = store.path(copy_name)
        if original_name == tombstones.FILE_NAME:
            fix = "It lists another machine's purges. Repeat them here with `forget --purge`, then delete it."
        elif os.path.dirname(copy_name) in ("patterns", "rules", "diary"):
            fix = f"Run `{format_command('import', copy_path)}`, then delete it."
        else:
            fix = "Keep one, and delete the other."
        yield Finding("store", f"{copy_path} looks like a file syncer's conflict copy of {original_name}.", fix)


def _check_rules_file_is_not_ignored(store: Store) -> Iterator[Finding]:
    """Yield a finding if the current repository has a rules file for its team, but git ignores that file."""
    checkout = store.checkout
    if not checkout or not checkout.has_team_rules_file:
        return
    ignore_line = opt_in.find_line_ignoring_rules_file(checkout)
    if ignore_line:
        message = f"git ignores {checkout.rules_file}, so teammates never get it."
        yield Finding("project", message, f"Change {ignore_line}.")


def _find_recent_hook_faults(store: Store) -> Iterator[Finding]:
    """Yield a finding for each of the last few distinct errors that hooks have logged in the past week."""
    first_recent_day = clock.utc_date_of(time.time() - _RECENT_FAULT_DAYS * clock.SECONDS_PER_DAY)
    log_text = (files.read(fault_log.log_path(store.home)) or b"").decode(errors="replace")

    last_time_by_message: dict[str, str] = {}
    for line in log_text.splitlines():
        logged_at, _, message = line.partition(" ")
        if logged_at >= first_recent_day:
            last_time_by_message[message] = logged_at

    for message, logged_at in list(last_time_by_message.items())[-_MAX_FAULTS_SHOWN:]:
        yield Finding("hook", f"At {logged_at}: {message}", "Mend the cause, then run `claude-memory doctor --clear`.")
