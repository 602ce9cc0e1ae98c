import shlex
from pathlib import Path

from helpers.repositories import FILES, SUBJECTS
from helpers.upkeep import entries_here, work_in
from support import AGENT


def offered(user):
    candidates = user.json("reflect")["adoption"]["candidates"]
    return {Path(one["folder"]).relative_to(user.home).as_posix() for one in candidates}


def test_sessions_from_clones_and_worktrees_that_are_gone_are_offered(user, shop_with_history):
    work_in(user, "tmp/a1", files=FILES)
    work_in(user, "tmp/my clone", subjects=SUBJECTS)
    work_in(user, "laptop/shop")
    work_in(user, "mono/billing", files=["tax/rates.py"], subjects=SUBJECTS[:1], branch="fix/rounding")
    for number in range(21):
        work_in(user, f"trees/shop/{number}", files=FILES[:1] if number == 0 else ())
    assert "25 diary entries from 25 folders" in user.run("init", "--backfill").stdout
    assert "To adopt them" in user.run("reflect").stdout
    printed = user.run("reflect", "--for-claude", env=AGENT).stdout
    assert "1 of 1 branches are here" in printed
    user.shell(*shlex.split(printed.rpartition("takes it back): ")[2]), env=AGENT)
    assert entries_here(user) == 25
    assert not offered(user)


def test_lookalikes_are_not_offered_but_are_mentioned(user, shop_with_history):
    work_in(user, "code/blog", files=["README.md", "src/index.ts"], subjects=["Initial commit"])
    work_in(user, "code/shop-api")
    work_in(user, "code/workshop", branch="fix/rounding")
    work_in(user, "client/shop", files=["a/one.go", "a/two.go", "b/three.go"])
    user.run("diary", "capture")
    assert not offered(user)
    assert "4 unread diary entries" in user.run("reflect", "--for-claude").stdout


def test_the_offered_command_takes_no_more_than_was_offered(user, shop_with_history):
    work_in(user, "code", files=FILES)
    work_in(user, "code/blog")
    user.run("diary", "capture")
    user.shell(*shlex.split(user.json("reflect")["adoption"]["command"]))
    assert entries_here(user) == 1
