from helpers.web import follow, press
from support import block_of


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


def test_undo_names_what_it_undid_and_is_offered_only_where_it_works(user, visit):
    identifier = user.add("Sign tags")
    user.run("edit", identifier, "--text", "Sign release tags")
    page = visit("/history")
    assert page.get_by_role("button", name="Undo").count() == 1
    receipt = press(page, "Undo")
    assert "Undid edit" in receipt
    assert 'Sign tags\n\nWas "Sign release tags"' in receipt
    assert user.texts() == ["Sign tags"]
