"""Where Windows differs: open files, the spelling of paths, locks, processes and the profile."""

import os
import sys
import threading
import time

import filelock
import pytest
from support import IS_WINDOWS

from claude_memory.core import files, places, projects
from claude_memory.core.errors import Busy
from claude_memory.store import lock
from claude_memory.text import globs

on_windows = pytest.mark.skipif(not IS_WINDOWS, reason="only Windows behaves so")
DENY = ("--guard-mode", "deny", "--guard-command", "deploy")


def test_the_tests_have_a_profile_of_their_own(user):
    assert places.config_folder() == str(user.config)
    printed = user.shell(sys.executable, "-c", "import os; print(os.path.expanduser('~'))").stdout
    assert printed.strip() == str(user.home)


def test_replacing_waits_for_a_reader(user):
    old, new = user.home / "old", user.home / "new"
    old.write_text("old")
    new.write_text("new")
    threading.Timer(0.3, old.open().close).start()
    files.replace(str(new), str(old))
    assert old.read_text() == "new"


@on_windows
def test_a_file_that_stays_open_is_named_and_guards_still_answer(user):
    identifier = user.add("Never deploy by hand", *DENY)
    with user.patterns_file.open("rb"):
        refusal = user.run("edit", identifier, "--text", "Leave deploying to the pipeline", code=3).stderr
        assert "patterns.jsonl: another program has it open" in refusal
        assert user.bash("deploy now")["permissionDecision"] == "deny"
    user.run("stats")
    assert user.texts() == ["Leave deploying to the pipeline"]
    assert not user.faults()


@pytest.mark.parametrize("path", ["Dist/a.js", "DIST/lib/A.JS"])
def test_globs_ignore_case_only_on_windows(path):
    assert globs.matches_path(["dist/**/*.js"], path) == IS_WINDOWS


@on_windows
def test_a_guard_covers_any_spelling_of_its_path(user):
    user.repository()
    user.add("dist is generated", "--guard-mode", "deny", "--guard-path", "dist/**")
    for path in (r"Dist\a.js", str(user.cwd / "dist/a.js").upper()):
        assert user.write(path)["permissionDecision"] == "deny"
    assert user.write(r"Distant\a.js") == {}


@on_windows
def test_a_note_is_recalled_for_any_spelling_of_its_path(user):
    user.repository()
    user.seed({"pattern": "dist is generated", "paths": ["dist/**"]})
    user.run("stats")
    assert "dist is generated" in user.write(r"Dist\a.js")["additionalContext"]


@on_windows
def test_folders_compare_whatever_the_case_or_slash(user):
    assert projects.is_within("c:/work/SHOP/src", r"C:\Work\shop")
    assert not projects.is_within(r"C:\Work\shopping", r"C:\Work\shop")
    assert projects.relative_to_root(str(user.home / "a.js"), str(user.home).upper()) == "a.js"
    assert projects.key_for_non_git_folder(str(user.home).upper()) is None


@on_windows
def test_a_project_has_one_key_however_it_is_spelt(user):
    shop = user.repository()
    assert projects.key_for_folder(shop.as_posix().swapcase()) == projects.key_for_folder(str(shop))


def test_a_light_lock_and_filelock_exclude_each_other(user):
    path = str(user.home / "lock")
    release = lock.acquire(path, 0, try_without_filelock=True)
    with pytest.raises(filelock.Timeout):
        filelock.FileLock(path).acquire(timeout=0)
    release()
    with filelock.FileLock(path, timeout=0), pytest.raises(Busy):
        lock.acquire(path, 0, try_without_filelock=True)


def test_a_free_lock_is_taken_without_filelock(user):
    script = "import sys; from claude_memory.store import lock; lock.acquire('lock', 0, True)(); print(*sys.modules)"
    assert "filelock" not in user.shell(sys.executable, "-c", script).stdout.split()


def test_a_background_process_outlives_its_hook(user):
    script = "from claude_memory.hooks import background; background.start('.', 'add-pattern', 'Sign tags')"
    user.shell(sys.executable, "-c", script)
    deadline = time.monotonic() + 60
    while b"Sign tags" not in (files.read(str(user.patterns_file)) or b""):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_demo_keeps_its_findings_and_leaves_the_profile_alone(user):
    before = os.listdir(user.home)
    findings = user.json("demo")["findings"]
    assert len({one["kind"] for one in findings}) == 8
    assert os.listdir(user.home) == before
