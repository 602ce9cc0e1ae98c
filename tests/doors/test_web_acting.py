"""The page in a browser, as a user would use it. What each action did is checked in the files."""

import json
import os
import shutil
import subprocess

import pytest
from support import PROGRAM, block_of, day, edit_json

pytest.importorskip("flask")
playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = os.environ.get("TEST_CHROMIUM") or shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--no-proxy-server"])


@pytest.fixture
def visit(user, browser):
    """Serves from where the user stands when it is first called."""
    page, servers, address = browser.new_page(), [], []
    page.set_default_timeout(10_000)

    def go(path):
        if not servers:
            command = [PROGRAM, "web", "--json"]
            servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, env=user.env, cwd=user.cwd))
            page.goto(json.loads(servers[0].stdout.readline())["url"])
            address.append(page.url.rstrip("/"))
        page.goto(address[0] + path)
        return page

    yield go
    page.close()
    for server in servers:
        server.kill()
        server.communicate()


def press(page, name, within=None):
    """Returns the receipt."""
    with page.expect_navigation():
        (within or page).get_by_role("button", name=name, exact=True).first.click()
    return page.get_by_role("status").inner_text()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()


def shown(page):
    return page.locator("main").inner_text()


def broken_rule(user, text):
    (identifier,) = user.seed({"pattern": text, "sightings": [{"at": day(1), "quote": text}]})
    user.run("promote", identifier)
    user.on_day(2)
    return identifier


@pytest.fixture
def twins(user):
    """A rule of one repository and a pattern of another, seen from a third."""
    shop = user.repository("shop", opt_in=True)
    user.rule("Sign tags", "--project")
    user.repository("blog")
    user.add("Sign tags", "--project")
    user.repository("empty")
    return shop


def test_an_offer_to_make_it_global_is_accepted(user, twins, visit):
    page = visit("/review")
    assert "Entered the block: Sign tags" in press(page, "Make global")
    assert block_of(user.claude_md) == block_of(twins / "CLAUDE.md") == ["Sign tags"]
    assert "Nothing needs a decision" in shown(page)


def test_declining_it_leaves_the_other_repository_alone(user, twins, visit):
    page = visit("/review")
    press(page, "Decline")
    assert "Nothing needs a decision" in shown(page)
    assert block_of(twins / "CLAUDE.md") == ["Sign tags"]
    assert user.texts() == ["Sign tags"] * 2
    assert user.json("curate", "--dry-run")["decisions"] == []


def test_an_empty_project_points_to_the_others_in_their_true_state(twins, visit):
    page = visit("/")
    follow(page, "Other projects hold 2 patterns")
    assert "shop · rule" in shown(page)
    assert "blog · " in shown(page)
    assert "former rule" not in shown(page)
    page.locator(".switcher summary").click()
    follow(page, "shop")
    assert "Sign tags" in page.locator(".block").inner_text()
    follow(page, "Patterns")
    follow(page, "Sign tags")
    assert "CLAUDE.md" in press(page, "Demote")
    assert block_of(twins / "CLAUDE.md") == []


def test_a_broken_rule_is_reworded_and_guarded(user, visit):
    user.repository()
    identifier = broken_rule(user, "Be careful with history")
    user.session("Ship it").bash("git push --force")
    page = visit("/review")
    follow(page, "Reword or guard")
    page.get_by_label("Wording").fill("Leave `main` history alone")
    press(page, "Reword")
    assert block_of(user.claude_md) == ["Leave `main` history alone"]
    assert page.locator("h1 code").inner_text() == "main"
    page.get_by_label("On the command").fill("git push --force")
    assert "would have fired 1 time in 1 past session" in press(page, "Add guard")
    page.get_by_label("Strength").select_option("deny")
    press(page, "Set strength")
    page.get_by_text("A new guard").click()
    page.get_by_role("button", name="Add guard").click()
    assert "Say what to guard" in page.get_by_role("alert").inner_text()
    assert user.stored()[identifier]["guard"] == {"mode": "deny", "command": "git push --force"}
    assert "Nothing needs a decision" in shown(visit("/review"))


def test_each_item_leaves_review_once_it_is_decided(user, visit):
    guarded = user.rule("Never edit dist/")
    broken_rule(user, "Keep answers short")
    claim, declined = user.seed({"pattern": "The API is slow", "status": "claim", "occurrences": 1}, "Sign tags")
    page = visit("/review")
    for name in ("Add guard", "Keep as it is", "Confirm", "Decline"):
        press(page, name)
    assert "Nothing needs a decision" in shown(page)
    user.run("sync-rules")
    stored = user.stored()
    assert stored[guarded]["guard"]["paths"] == ["dist/"]
    assert stored[claim]["evidence"][0]["kind"] == "user_confirmation"
    assert "promoted_at" not in stored[declined]


def test_a_conflict_is_explained_and_settled(user, visit):
    # Of two rules promoted in one second, the ids decide.
    user.run("promote", user.add("use tabs"), env={"CLAUDE_MEMORY_NOW": day(-1)})
    (spaces,) = user.seed("use spaces")
    page = visit(f"/patterns/{spaces}")
    assert "Left the block: use tabs (a newer or pinned rule says the opposite)" in press(page, "Promote")
    visit("/drift")
    press(page, "Keep this one", page.locator(".rows li", has_text="use spaces"))
    assert block_of(user.claude_md) == user.texts() == ["use spaces"]
    assert "No drift found" in shown(page)


def test_a_full_block_says_who_is_out(user, visit):
    user.rule("Sign tags")
    edit_json(user.rules_file, lambda file: file["sync_settings"].update(max_rules_in_claude_md=1))
    (identifier,) = user.seed({"pattern": "Keep answers short", "pinned": True})
    assert "Left the block: Sign tags" in press(visit(f"/patterns/{identifier}"), "Promote")
    assert block_of(user.claude_md) == ["Keep answers short"]


def test_a_session_shows_its_timeline_and_what_it_was_given(user, visit):
    user.repository()
    user.add("Sign tags")
    session = user.session("Move the images to a CDN")
    session.hook("SessionStart", source="startup")
    session.reply("Done.").hook()
    page = visit("/sessions")
    follow(page, "Move the images")
    assert "You said" in page.locator("#timeline").inner_text()
    assert "Sign tags" in page.locator("#given").inner_text()


def test_the_overview_shows_what_a_session_really_gets(user, visit):
    user.rule("Sign tags")
    user.repository()
    user.rule("Keep answers short", "--project")
    page = visit("/")
    assert "Sign tags" in page.locator(".block").inner_text()
    assert "Keep answers short" in page.locator("#brief").inner_text()
    user.claude_md.unlink()
    page.reload()
    assert page.locator(".block").count() == 0
    assert page.locator("#brief").text_content() == user.brief()


def test_a_teammate_sees_the_checked_in_rules(user, visit):
    user.repository(opt_in=True)
    user.rule("Sign tags", "--project")
    shutil.rmtree(user.config)
    page = visit("/")
    assert "Nothing is remembered" not in shown(page)
    assert "Sign tags" in page.locator(".block").inner_text()


def test_forgetting_can_be_taken_back_later(user, visit):
    rule, pattern = user.rule("Sign tags"), user.add("Keep answers short")
    page = visit(f"/patterns/{rule}")
    # The first half of a double click.
    form = page.locator("form", has_text="Forget").evaluate("form => Object.fromEntries(new FormData(form))")
    page.request.post(page.url.partition("/patterns")[0] + "/act", form=form | {"action": "forget"})
    assert "Undo" in press(page, "Forget")
    press(visit(f"/patterns/{pattern}"), "Forget")
    visit("/history")
    press(page, "Undo", page.locator(".rows li", has_text="Sign tags").first)
    assert block_of(user.claude_md) == ["Sign tags"]
    follow(page, "Restore a forgotten pattern")
    press(page, "Restore")
    assert sorted(user.texts()) == ["Keep answers short", "Sign tags"]


def test_long_lists(user, visit):
    ids = user.seed(*(f"Lesson {number}" for number in range(1444)))
    user.run("promote", *ids[:69])
    broken_rule(user, "Keep answers short")
    page = visit("/rules")
    assert page.locator("h2").first.inner_text() == "Keep answers short"
    assert "Page 29 of 29" in shown(visit("/rules?page=99"))
    assert visit("/patterns?q=lesson").locator("h1").inner_text() == "Patterns 1,444"
    assert visit(f"/patterns?q={ids[7][:8]}").locator("main .rows a").all_inner_texts() == ["Lesson 7"]
