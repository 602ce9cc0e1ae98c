import pytest
from support import day, snapshot


def test_conflicts_across_scopes_and_reviews_reach_the_user(user):
    user.rule("use tabs", "--global")
    user.repository(opt_in=True)
    user.rule("use spaces")
    user.add("Keep Redis", "--kind", "decision", "--review-by", day(-1))
    assert [one["kind"] for one in user.json("curate")["findings"]] == ["conflict", "overdue-review"]
    assert "review was due" in user.run("brief").stdout


@pytest.mark.parametrize("command", ["drift", "curate"])
def test_a_doubtful_pair_is_put_to_the_user(user, command):
    user.seed("Use Zod for validation", "Use Valibot for validation")
    (finding,) = user.json(command)["findings"]
    assert finding["kind"] == "possible-conflict"
    assert "Both are in force" in finding["message"]
    assert finding["fix"].startswith("claude-memory supersede ")


def test_two_projects_may_disagree(user):
    shop, blog = user.repository(), user.repository("blog")
    user.seed({"pattern": "use tabs", "project": str(shop)}, {"pattern": "use spaces", "project": str(blog)})
    assert user.json("drift", "--all-projects")["findings"] == []


def test_a_dry_run_of_curate_leaves_the_inbox(user):
    user.run("guard", user.rule("Sign tags"), "--command", "git tag")
    user.bash("git tag v1")
    before = snapshot(user.store / "inbox")
    user.run("curate", "--dry-run")
    assert snapshot(user.store / "inbox") == before


def test_what_was_just_learned_from_an_old_history_is_not_offered_for_retirement(user):
    user.repository()
    user.session("From now on, always sign tags", on=-200)
    assert user.learn()["learned"]
    assert "silent" not in user.run("drift", code=None).stdout
    user.on_day(100)
    assert "silent" in user.run("drift", code=None).stdout


def test_curate_leads_with_the_most_repeated_and_offers_one_command(user, shop_with_folders):
    ids = user.seed({"pattern": "Sign tags"}, {"pattern": "Squash merges", "occurrences": 9})
    assert f"claude-memory share {ids[1][:8]} {ids[0][:8]}\n" in user.run("curate", "--dry-run").stdout
