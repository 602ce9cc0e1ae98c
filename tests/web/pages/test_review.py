from helpers.web import broken_rule, press, shown
from support import block_of, edit_json


def test_an_offer_to_make_it_global_is_accepted(user, twins, visit):
    page = visit("/review")
    assert "Added to CLAUDE.md" in press(page, "Make global").partition("Sign tags")[2]
    assert block_of(user.claude_md) == block_of(twins / "CLAUDE.md") == ["Sign tags"]
    assert "Nothing needs a decision" in shown(page)


def test_declining_it_leaves_the_other_repository_alone(user, twins, visit):
    page = visit("/review")
    press(page, "Decline")
    assert "Nothing needs a decision" in shown(page)
    assert block_of(twins / "CLAUDE.md") == ["Sign tags"]
    assert user.texts() == ["Sign tags"] * 2
    assert user.json("curate", "--dry-run")["decisions"] == []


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
    user.rule("use tabs")
    (spaces,) = user.seed("use spaces")
    page = visit(f"/patterns/{spaces}")
    press(page, "Share")
    assert sorted(block_of(user.claude_md)) == ["use spaces", "use tabs"]
    visit("/drift")
    press(page, "Keep this one", page.locator(".rows li", has_text="use spaces"))
    assert block_of(user.claude_md) == user.texts() == ["use spaces"]
    assert "No drift found" in shown(page)


def test_a_full_block_says_who_is_out(user, visit):
    user.rule("Sign tags")
    edit_json(user.rules_file, lambda file: file["sync_settings"].update(max_rules_in_claude_md=1))
    (identifier,) = user.seed({"pattern": "Keep answers short", "pinned": True})
    receipt = press(visit(f"/patterns/{identifier}"), "Share")
    assert "Sign tags" in receipt.partition("Removed from CLAUDE.md")[2]
    assert block_of(user.claude_md) == ["Keep answers short"]
