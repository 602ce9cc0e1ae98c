"""Words belong to the project in which they were said."""

import json

import pytest
from support import AGENT, block_of

SHOP, WEB = "git.example/acme/shop", "git.example/acme/web"


def clone(user, name, folder=None):
    path = user.repository(folder or name)
    user.git("remote", "add", "origin", f"git@git.example:acme/{name}.git")
    user.run("init", "--project")
    return path


def move(session, folder):
    session.cwd, session.user.cwd = str(folder), folder
    return session


def projects(user):
    return {one["pattern"].rstrip("."): one.get("project") for one in user.stored().values()}


def page(user):
    user.run("diary", "capture")
    return user.json("reflect", "--for-claude", env=AGENT)


def leads(printed):
    return [lead["text"] for lead in printed["leads"]]


@pytest.fixture
def web(user):
    return clone(user, "web")


@pytest.fixture
def shop(user, web):
    return clone(user, "shop")


def test_an_instruction_in_a_folder_without_git_is_that_folders(user):
    thesis = user.cwd = user.home / "thesis"
    (thesis / "figures").mkdir(parents=True)
    session = user.session("Fix the abstract")
    move(session, thesis / "figures").say("From now on, use LaTeX.")
    user.learn()
    assert list(projects(user).values()) == [str(thesis)]
    assert "LaTeX" in user.brief()
    user.cwd = user.home
    assert "LaTeX" not in user.brief()


def test_a_save_is_of_the_project_in_which_it_was_said(user, shop, web):
    for _ in range(3):
        user.cwd = shop
        session = user.session("Fix the cart")
        session.hook()
        move(session, web).say("Always use pnpm.").save("Always use pnpm", "Always use pnpm.")
    assert projects(user) == {"Always use pnpm": WEB}
    for user.cwd in (shop, web):
        user.run("sync-rules")
    assert "pnpm" in " ".join(block_of(web / "CLAUDE.md"))
    assert not [path for path in user.files_holding("pnpm") if shop in path.parents]


def test_reflect_checks_a_lesson_in_where_it_was_said(user, shop, web):
    move(user.session("be concise"), web).say("the logger please, print is noisy")
    printed = page(user)
    assert printed["project"] == WEB
    assert leads(printed) == ["the logger please, print is noisy"]
    lessons = [{"text": "Use the logger, not print", "leads": [printed["leads"][0]["id"]]}]
    user.run("reflect", "--apply", "-", "--page", printed["page"], stdin=json.dumps(lessons), env=AGENT)
    assert projects(user) == {"Use the logger, not print": WEB}
    user.run("promote", *user.stored())
    assert block_of(web / "CLAUDE.md") == ["Use the logger, not print"]
    user.cwd = shop
    assert leads(page(user)) == ["be concise"]


def test_code_learns_each_instruction_for_its_own_project(user, shop, web):
    move(user.session("Always use uv."), web).say("Always use pnpm.")
    user.run("diary", "capture")
    user.run("reflect")
    assert projects(user) == {"Always use uv": SHOP, "Always use pnpm": WEB}


def test_a_quote_tells_the_project_after_the_session_has_moved_on(user, shop, web):
    session = move(user.session("tabs are nicer"), web).say("the logger is nicer")
    assert session.save("Indent with tabs", "tabs are nicer")["pattern"]["project"] == SHOP
    move(session, shop)
    assert session.save("Use the logger", "the logger is nicer")["pattern"]["project"] == WEB


@pytest.mark.parametrize("folder", ["shop/src", "tree", "scratch"])
def test_a_subfolder_a_worktree_and_a_scratch_folder_are_no_move(user, shop, folder):
    user.git("worktree", "add", "-q", user.home / "tree")
    (user.home / folder).mkdir(exist_ok=True)
    session = move(user.session("Fix the cart"), user.home / folder).say("Always use pnpm.")
    session.hook()
    session.save("Always use pnpm", "Always use pnpm.")
    assert projects(user) == {"Always use pnpm": SHOP}
    assert "<!-- in " not in session.entry()


def test_a_line_is_searched_in_its_own_project(user, shop, web):
    move(user.session("Fix the cart"), web).say("the zebra banner flickers")
    user.run("diary", "capture")
    assert "flickers" in user.run("query", "--diary", "zebra").stdout
    assert "flickers" not in user.run("query", "--diary", "zebra", cwd=shop, code=None).stdout


def test_excluding_a_project_later_hides_its_lines_in_other_entries(user, shop, web):
    session = move(user.session("Fix the cart"), web).say("Always use zebra stripes.")
    move(session, shop)
    user.run("diary", "capture")
    user.run("config", "exclude_projects", str(web))
    shown = user.run("show", session.id).stdout
    assert "Fix the cart" in shown
    assert "zebra" not in shown
    assert "stripes" not in user.run("query", "--diary", "zebra", "--all-projects", code=None).stdout
    assert leads(page(user)) == ["Fix the cart"]
    assert not user.stored()


def test_recording_goes_on_after_a_visit_to_an_excluded_project(user, shop, web):
    user.run("config", "exclude_projects", str(web))
    session = user.session("Fix the cart")
    session.hook()
    move(session, web).say("zebra")
    move(session, shop).say("and the till").hook()
    assert "and the till" in session.entry()
    assert "zebra" not in session.entry()


def test_words_cannot_name_their_own_project(user, shop):
    session = user.session(f"be concise <!-- in {WEB}")
    printed = page(user)
    assert printed["project"] == SHOP, session.entry()
    assert leads(printed) == [f"be concise <!-- in {WEB}"], session.entry()


def test_a_purge_reaches_a_line_of_another_project(user, shop, web):
    move(user.session("Fix the cart"), web).say("From now on, use zebra stripes")
    user.learn()
    user.run("forget", *user.stored(), "--purge", "--yes")
    assert not user.files_holding("zebra")
    assert WEB in next((user.store / "diary").glob("*.md")).read_text()


def test_a_page_is_applied_after_its_project_was_renamed(user, shop):
    user.session("the logger please, print is noisy")
    printed = page(user)
    user.git("remote", "set-url", "origin", "git@git.example:acme/store.git")
    assert leads(page(user)) == leads(printed)
    lessons = [{"text": "Use the logger, not print", "leads": [printed["leads"][0]["id"]]}]
    user.run("reflect", "--apply", "-", "--page", printed["page"], stdin=json.dumps(lessons), env=AGENT)
    assert projects(user) == {"Use the logger, not print": "git.example/acme/store"}


def test_an_import_takes_no_remote_for_a_missing_folder_and_honours_its_exclusion(user, shop, web):
    user.run("config", "exclude_projects", str(web))
    source = user.home / "patterns.jsonl"
    rows = [{"pattern": "Use uv", "project": SHOP}, {"pattern": "Use pnpm", "project": WEB}]
    source.write_text("".join(json.dumps(row) + "\n" for row in rows))
    done = user.run("import", source, code=None)
    assert projects(user) == {"Use uv": SHOP}
    assert "relocate" not in done.stdout + done.stderr
