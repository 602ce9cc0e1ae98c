import shlex

import pytest
from helpers.rules import PAUSE_COMMAND
from helpers.upkeep import entries_here, work_in
from support import AGENT, snapshot

from claude_memory.core.files import remove_tree


def test_the_offer_to_relocate_works_in_the_agents_shell(user):
    old = user.repository("site")
    user.add("Sign tags", "--project")
    (user.home / "work").mkdir()
    user.cwd = old.rename(user.home / "work/site")
    offer = user.hook("SessionStart", source="startup")["systemMessage"].partition("!claude-memory ")[2]
    user.run(*shlex.split(offer), env=AGENT)
    assert user.in_force() == ["Sign tags"]


def test_a_moved_repository_gets_its_memory_back(user):
    old = user.repository()
    user.rule("Use pnpm here", "--project")
    user.cwd = old.rename(user.home / "moved")
    user.run("relocate", old)
    assert "Use pnpm here" in user.context("SessionStart", source="startup")


def test_relocating_keeps_the_mutes_of_both_places(user, shop_with_folders):
    rule = user.add("Use pnpm", "--global", *PAUSE_COMMAND, "npm")
    user.run("mute", rule)
    user.repository("blog")
    user.run("mute", rule, "--path", "docs/")
    user.run("relocate", shop_with_folders)
    assert [one.get("paths") for one in user.stored()[rule]["muted"][str(user.cwd)]] == [["docs/"], None]


def test_entries_move_with_no_pattern_yet_and_with_whatever_lay_under_old(user, shop_with_history):
    for folder in ("old", "old/web", "second", "older"):
        work_in(user, folder)
    user.run("diary", "capture")
    assert user.json("relocate", user.home / "old", user.home / "second")["entries"] == 3
    assert entries_here(user) == 3


def test_one_undo_takes_it_all_back_and_redo_does_it_again(user, shop_with_history):
    old = user.repository("old")
    user.rule("Use pnpm here", "--project")
    session = work_in(user, "old")
    user.run("diary", "capture")
    remove_tree(old)
    user.cwd = shop_with_history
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
def test_another_repository_under_old_is_left_until_it_is_named(user, shop_with_history, url):
    user.repository("old/blog")
    if url:
        user.git("remote", "add", "origin", url)
    user.add("Write drafts in Markdown", "--project")
    work_in(user, "old/blog")
    work_in(user, "old/gone")
    user.run("diary", "capture")
    user.cwd = shop_with_history
    result = user.json("relocate", user.home / "old")
    assert result["patterns"] == 0
    assert result["entries"] == 1
    named = user.json("relocate", *result["left_alone"])
    assert named["patterns"] == 1
    assert named["entries"] == 1


def test_a_folder_that_lay_inside_another_repository_takes_only_its_own_entries(user, shop_with_history):
    user.repository("outer")
    work_in(user, "outer")
    session = work_in(user, "outer/inner")
    inner = user.repository("outer/inner")
    user.run("diary", "capture")
    remove_tree(inner)
    user.cwd = shop_with_history
    assert user.json("relocate", inner)["entries"] == 1
    assert "acme/shop" in session.entry()


def test_what_was_read_stays_read_and_a_printed_page_can_be_answered(user, shop_with_history):
    work_in(user, "old")
    user.run("diary", "capture")
    page = user.json("reflect", "--for-claude", "--all-projects")
    user.run("relocate", user.home / "old")
    assert user.json("reflect")["entries"] == []
    lesson = f"- {{text: Add a test for the totals, leads: [{page['leads'][0]['id']}]}}"
    user.run("reflect", "--apply", "-", "--page", page["page"], stdin=lesson)
    assert [one["project"] for one in user.stored().values()] == ["git.example/acme/shop"]


@pytest.mark.parametrize(("old", "code"), [("~", 2), ("/", 2), ("", 2), ("~/nowhere", 1)])
def test_a_path_that_means_everything_or_nothing_is_refused(user, shop_with_history, old, code):
    work_in(user, "old")
    user.run("diary", "capture")
    user.run("relocate", old, code=code)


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
