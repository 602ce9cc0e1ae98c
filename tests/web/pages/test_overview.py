import shutil

from helpers.web import follow, press, shown
from support import block_of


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
    assert "CLAUDE.md" in press(page, "Stop sharing")
    assert block_of(twins / "CLAUDE.md") == []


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


def test_a_missing_plugin_is_named_and_every_matching_session_is_counted(user, visit):
    user.repository()
    for number in range(70):
        user.session(f"Move image number {number} to the CDN")
    user.run("diary", "capture")
    assert "not installed" in shown(visit("/"))
    user.run("init")
    assert "not installed" not in shown(visit("/"))
    assert visit("/sessions?q=CDN").locator("h1").inner_text() == "Sessions 70"


def test_a_teammate_sees_the_checked_in_rules(user, visit):
    user.repository(opt_in=True)
    user.rule("Sign tags", "--project")
    shutil.rmtree(user.config)
    page = visit("/")
    assert "Nothing is remembered" not in shown(page)
    assert "Sign tags" in page.locator(".block").inner_text()
