import shlex
from pathlib import Path

import pytest
from support import AGENT, snapshot

from claude_memory.core.files import remove_tree

FILES = ["billing/invoice.py", "billing/refund.py", "web/basket.ts"]
SUBJECTS = ["Round each invoice line once", "Refund to the original card"]


def work_in(user, folder, files=(), subjects=(), branch=None):
    """A past session, in a folder that does not exist."""
    session = user.session()
    session.cwd = str(user.home / folder)
    session.say(f"Could you add a test for the totals in {folder}?")
    for name in files:
        session.call("Write", {"file_path": f"{session.cwd}/{name}", "content": "x"})
    for subject in subjects:
        session.bash(f'git commit -m "{subject}"')
    if branch:
        session.path.write_text(session.path.read_text().replace('"gitBranch":"main"', f'"gitBranch":"{branch}"'))
    return session


def entries_here(user):
    return len(user.json("diary", "list")["entries"])


def offered(user):
    candidates = user.json("reflect")["adoption"]["candidates"]
    return {Path(one["folder"]).relative_to(user.home).as_posix() for one in candidates}


@pytest.fixture
def shop(user):
    folder = user.repository()
    user.git("remote", "add", "origin", "git@git.example:acme/shop.git")
    for name in [*FILES, "README.md", "src/index.ts"]:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("x")
    for subject in ["Initial commit", *SUBJECTS]:
        user.commit(subject)
    user.git("branch", "fix/rounding")
    return folder


def test_entries_move_with_no_pattern_yet_and_with_whatever_lay_under_old(user, shop):
    for folder in ("old", "old/web", "second", "older"):
        work_in(user, folder)
    user.run("diary", "capture")
    assert user.json("relocate", user.home / "old", user.home / "second")["entries"] == 3
    assert entries_here(user) == 3


def test_one_undo_takes_it_all_back_and_redo_does_it_again(user, shop):
    old = user.repository("old")
    user.rule("Use pnpm here", "--project")
    session = work_in(user, "old")
    user.run("diary", "capture")
    remove_tree(old)
    user.cwd = shop
    before = snapshot(user.store / "diary")
    user.run("relocate", old)
    user.run("undo")
    assert snapshot(user.store / "diary") == before
    assert "pnpm" not in user.brief()
    user.run("undo", "--redo")
    assert "pnpm" in user.brief()
    session.say("And one for the discounts as well, please")
    user.run("diary", "capture")
    assert entries_here(user) == 1
    user.run("undo")
    assert entries_here(user) == 0
    assert "discounts" in session.entry()


@pytest.mark.parametrize("url", ["git@git.example:acme/blog.git", None])
def test_another_repository_under_old_is_left_until_it_is_named(user, shop, url):
    user.repository("old/blog")
    if url:
        user.git("remote", "add", "origin", url)
    user.add("Write drafts in Markdown", "--project")
    work_in(user, "old/blog")
    work_in(user, "old/gone")
    user.run("diary", "capture")
    user.cwd = shop
    result = user.json("relocate", user.home / "old")
    assert result["patterns"] == 0
    assert result["entries"] == 1
    named = user.json("relocate", *result["left_alone"])
    assert named["patterns"] == 1
    assert named["entries"] == 1


def test_a_folder_that_lay_inside_another_repository_takes_only_its_own_entries(user, shop):
    user.repository("outer")
    work_in(user, "outer")
    session = work_in(user, "outer/inner")
    inner = user.repository("outer/inner")
    user.run("diary", "capture")
    remove_tree(inner)
    user.cwd = shop
    assert user.json("relocate", inner)["entries"] == 1
    assert "acme/shop" in session.entry()


def test_what_was_read_stays_read_and_a_printed_page_can_be_answered(user, shop):
    work_in(user, "old")
    user.run("diary", "capture")
    page = user.json("reflect", "--for-claude", "--all-projects")
    user.run("relocate", user.home / "old")
    assert user.json("reflect")["entries"] == []
    lesson = f"- {{text: Add a test for the totals, leads: [{page['leads'][0]['id']}]}}"
    user.run("reflect", "--apply", "-", "--page", page["page"], stdin=lesson)
    assert [one["project"] for one in user.stored().values()] == ["git.example/acme/shop"]


@pytest.mark.parametrize(("old", "code"), [("~", 2), ("/", 2), ("", 2), ("~/nowhere", 1)])
def test_a_path_that_means_everything_or_nothing_is_refused(user, shop, old, code):
    work_in(user, "old")
    user.run("diary", "capture")
    user.run("relocate", old, code=code)


def test_sessions_from_clones_and_worktrees_that_are_gone_are_offered(user, shop):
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


def test_lookalikes_are_not_offered_but_are_mentioned(user, shop):
    work_in(user, "code/blog", files=["README.md", "src/index.ts"], subjects=["Initial commit"])
    work_in(user, "code/shop-api")
    work_in(user, "code/workshop", branch="fix/rounding")
    work_in(user, "client/shop", files=["a/one.go", "a/two.go", "b/three.go"])
    user.run("diary", "capture")
    assert not offered(user)
    assert "4 unread diary entries" in user.run("reflect", "--for-claude").stdout


def test_the_offered_command_takes_no_more_than_was_offered(user, shop):
    work_in(user, "code", files=FILES)
    work_in(user, "code/blog")
    user.run("diary", "capture")
    user.shell(*shlex.split(user.json("reflect")["adoption"]["command"]))
    assert entries_here(user) == 1


def test_patterns_follow_a_moved_repository(user):
    old = user.repository()
    identifier = user.rule("Sign tags", "--project")
    user.cwd = old.rename(user.home / "moved")
    assert user.json("relocate", old)["patterns"] == 1
    assert user.stored()[identifier]["project"] == str(user.cwd)


@pytest.mark.parametrize("new_name", ["work/shop", "renamed"])
def test_a_moved_repository_with_no_remote_is_offered_its_rules_once(user, new_name):
    old = user.repository()
    user.add("Sign tags", "--project")
    user.brief()
    user.cwd = user.home / new_name
    user.cwd.parent.mkdir(exist_ok=True)
    old.rename(user.cwd)
    assert "relocate" in user.hook("SessionStart", source="startup")["systemMessage"]
    assert "systemMessage" not in user.hook("SessionStart", source="startup")
    user.run("relocate", old)
    assert user.in_force() == ["Sign tags"]
