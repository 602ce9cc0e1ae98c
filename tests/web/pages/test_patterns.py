import pytest
from helpers.web import broken_rule, press, shown, tick


def test_long_lists(user, visit):
    ids = user.seed(*(f"Lesson {number}" for number in range(1444)))
    user.run("promote", *ids[:69])
    broken_rule(user, "Keep answers short")
    page = visit("/rules")
    assert page.locator("h2").first.inner_text() == "Keep answers short"
    assert "Page 29 of 29" in shown(visit("/rules?page=99"))
    assert visit("/patterns?q=lesson").locator("h1").inner_text() == "Patterns 1,444"
    assert visit(f"/patterns?q={ids[7][:8]}").locator("main .rows a").all_inner_texts() == ["Lesson 7"]


def test_the_place_in_a_long_list_is_kept(user, visit):
    user.seed(*(f"Keep area {number} tidy" for number in range(120)))
    page = visit("/patterns?page=2")
    tick(page, "Keep area 90 tidy")
    press(page, "Forget")
    for kept in (page.get_by_role("link", name="Keep area 91 tidy"), page.get_by_role("status")):
        pytest.importorskip("playwright.sync_api").expect(kept).to_be_in_viewport()
