"""A merge keeps what each machine added, never makes a pattern public, and tells an earlier release to upgrade."""

import json
import tracemalloc

import pytest
from support import edit_json

from claude_memory import clients
from claude_memory.core import actor, formats
from claude_memory.core.models import Guard, Pattern
from claude_memory.sharing.exchange import exporting, importing
from claude_memory.store.store import Store


def sync(*users):
    return [user.run("sync-store").stdout for user in users][-1]


def remote_format(user, remote):
    return json.loads(user.git("-C", remote, "show", "claude-memory:claude-memory-store.json"))["format"]


def test_a_pattern_made_private_in_the_second_of_a_sync_stays_private(user, laptop):
    """The test's clock stands still, so all of this happens in one second."""
    secret, other = user.add("The payroll host is db7"), user.add("Sign tags")
    sync(user, laptop)
    user.run("edit", secret, "--private")
    user.run("forget", other, "--purge", "--yes")
    sync(user, laptop, user)
    assert [machine.stored()[secret].get("private") for machine in (user, laptop)] == [True, True]


def test_any_edit_in_the_second_of_a_sync_outlasts_a_purge(user, laptop):
    kept, other = user.add("Use tabs", "--guard-command", "expand"), user.add("Sign tags")
    sync(user, laptop)
    user.run("guard", kept, "--remove")
    user.run("forget", other, "--purge", "--yes")
    sync(user, laptop, user)
    assert ["guard" in machine.stored()[kept] for machine in (user, laptop)] == [False, False]


@pytest.mark.parametrize("first_guard", [[], ["--guard-command", "deploy"]])
@pytest.mark.parametrize("is_rule", [False, True])
def test_the_guards_that_two_machines_add_both_hold(user, laptop, first_guard, is_rule):
    identifier = (user.rule if is_rule else user.add)("No releases by hand", *first_guard)
    sync(user, laptop)
    user.run("guard", identifier, "--add", "--mode", "pause", "--command", "publish")
    laptop.run("guard", identifier, "--add", "--mode", "pause", "--command", "upload")
    sync(user, laptop, user)
    for machine in (user, laptop):
        assert [machine.bash(command).get("permissionDecision") for command in ("publish", "upload")] == ["deny"] * 2


def test_the_paths_that_two_machines_add_both_hold(user, laptop):
    identifier = user.add("Use tabs", "--path", "src/")
    sync(user, laptop)
    user.run("edit", identifier, "--path", "src/", "--path", "web/")
    laptop.run("edit", identifier, "--path", "src/", "--path", "docs/")
    sync(user, laptop, user)
    for machine in (user, laptop):
        assert sorted(machine.stored()[identifier]["paths"]) == ["docs/", "src/", "web/"]


def test_the_receipt_of_a_sync_says_what_starts_and_stops_holding(user, laptop):
    old = user.add("Use tabs")
    sync(user, laptop)
    laptop.add("Use spaces", "--supersedes", old, "--global")
    sync(laptop)
    effect = {entry["rule"]: entry["change"] for entry in user.json("sync-store")["effect"]}
    assert effect == {"Use spaces": "starts", "Use tabs": "stops"}


@pytest.mark.parametrize(
    ("options", "needed"),
    [
        (["--guard-command", "git push", "--guard-requires", "make test"], 1),
        (["--guard-command", "git push", "--guard-requires", "make test", "--guard-requires", "make lint"], 2),
        (["--until", "2031-01-01"], 2),
        (["--alongside", "first"], 3),
    ],
)
def test_the_remote_states_the_format_that_its_records_need(user, laptop, remote, options, needed):
    user.seed({"id": "first", "pattern": "Sign tags"})
    user.add("Check before pushing", *options)
    sync(user)
    assert remote_format(user, remote) == needed


# The fields with no `Since` mark. Each is known to the first release that syncs, or is safe for it to ignore.
UNMARKED = {
    Guard: "mode command unless requires paths content lacks branch unless_asked tool new_files on stops allows",
    Pattern: (
        "category confidence occurrences kind severity status project why tags cues paths supersedes pinned guard "
        "promoted_at last_seen id pattern source_diaries created_at active lastAccessed accessCount evidence sightings "
        "wordings private adopted endorsed inferred doubt shared_with in_force_since first_in_force checked_until "
        "auto_memory written_in declined own_exception_to may_contradict retired_at moved_from superseded_by review_by "
        "alternatives trade_offs outcome next_step blocker restore_step triggered_by caused relates_to owner due "
        "linked_at"
    ),
}


@pytest.mark.parametrize("model", UNMARKED)
def test_a_new_field_is_marked_or_is_listed_as_safe_to_ignore(model):
    unmarked = [
        name
        for name in model.__annotations__
        if formats.format_needed_by(model, [{name: {} if name == "guard" else ""}]) == 1
    ]
    assert sorted(unmarked) == sorted(UNMARKED[model].split())


def test_a_backup_that_is_newer_than_this_release_says_to_upgrade(user):
    user.add("Sign tags")
    backup = user.home / "backup.json"
    user.run("export", "-o", backup)
    edit_json(backup, lambda document: document.update(format=formats.LATEST_FORMAT + 1))
    assert "Upgrade claude-memory" in user.run("import", backup, code=2).stderr


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_restoring_a_backup_takes_about_the_memory_that_making_it_took(user, teammate, monkeypatch):
    user.seed(*(f"Keep part {number} tidy" for number in range(200)))
    (user.store / "diary").mkdir()
    for number in range(300):
        text = f"# Session {number} 🙂\n\n" + "- The totals of the basket were rounded once more.\n" * 150
        (user.store / f"diary/2030-03-01-session-{number}.md").write_text(text, encoding="utf-8")
    backup, small = str(user.home / "backup.json"), str(user.home / "small.json")
    user.run("doctor", code=None)
    teammate.add("Sign tags")
    teammate.run("export", "-o", small)
    importing.import_source(
        Store(actor.current_person(), clients.current_client()), small, dry_run=True
    )  # This loads the modules.
    exported = peak_bytes(
        lambda: exporting.export_store(Store(actor.current_person(), clients.current_client()), "json", backup)
    )
    monkeypatch.setenv("CLAUDE_MEMORY_HOME", str(user.home / "restored"))
    assert (
        peak_bytes(lambda: importing.import_source(Store(actor.current_person(), clients.current_client()), backup))
        < 1.1 * exported
    )


def test_two_machines_that_each_narrow_a_rule_do_not_widen_it(user, laptop):
    identifier = user.add("Use tabs", "--path", "src/", "--path", "web/")
    sync(user, laptop)
    user.run("edit", identifier, "--path", "src/")
    laptop.run("edit", identifier, "--path", "web/")
    sync(user, laptop, user)
    assert user.stored()[identifier]["paths"] in (["src/"], ["web/"])
    assert laptop.stored()[identifier]["paths"] == user.stored()[identifier]["paths"]
