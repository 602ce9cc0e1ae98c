from helpers.team import diverge
from support import block_of


def test_the_driver_takes_both_sides_changes_and_check_names_opposites(user, team_shop_with_text):
    diverge(
        user,
        lambda: user.rule("Always squash commits"),
        lambda: [user.rule("Never squash commits"), user.run("edit", "m", "--confidence", "0.1")],
    )
    user.git("merge", "other")
    assert sorted(block_of(team_shop_with_text / "CLAUDE.md")) == [
        "Always squash commits",
        "Never squash commits",
        "Sign tags",
    ]
    assert [one["kind"] for one in user.json("check", code=1)["findings"]] == ["conflict"]
