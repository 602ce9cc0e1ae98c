from helpers.web import press, refused


def test_a_refusal_is_shown_in_place_with_what_was_typed(user, visit):
    identifier, _ = user.add("Sign tags"), user.add("Squash merges")
    page = visit(f"/patterns/{identifier}")
    page.get_by_label("Only with text that matches").fill("(oops")
    refusal = refused(page, "Add guard")
    assert "regular expression" in refusal
    assert "claude-memory" not in refusal
    assert page.get_by_label("Only with text that matches").input_value() == "(oops"
    page.get_by_label("Wording").fill("squash merges")
    assert "already says that" in refused(page, "Reword")
    user.run("edit", identifier, "--text", "Sign release tags")
    page.get_by_label("Wording").fill("Sign all tags")
    assert "Sign release tags" in refused(page, "Reword")
    assert user.texts()[0] == "Sign release tags"
    press(page, "Reword")
    assert user.texts() == ["Sign all tags", "Squash merges"]
