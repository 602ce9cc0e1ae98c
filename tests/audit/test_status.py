from helpers.guards import add_guarded_rule
from helpers.platforms import fits_a_screen


def test_status_is_the_bare_command_and_names_each_next_step(user):
    assert "Nothing is in force" in user.run().stdout
    for number in range(8):
        user.add(f"Keep module {number} free of {'very ' * 20}long functions")
    user.run("remember", "Use pnpm, not npm", "--guard-mode", "deny", "--guard-command", "npm install")
    user.add("Redis is needed", "--claim")
    user.bash("npm install")
    shown = user.run().stdout
    assert shown == user.run("status").stdout
    assert fits_a_screen(shown)
    assert "In force: 9, of which 1 guarded" in shown
    assert "list --status claim" in shown
    status = user.json("status")
    assert [one["pattern"] for one in status["stopped"]] == ["Use pnpm, not npm"]
    assert status["tokens"]["hooks"] == user.json("brief")["tokens"]


def test_status_names_a_guard_that_is_mostly_overridden(user, shop):
    identifier = add_guarded_rule(user, "--command", "npm")
    for name in "abc" * 2:
        user.bash(f"npm view {name}")
    assert "3 of 3 pauses" in user.run("status").stdout
    user.run("guard", identifier, "--mode", "remind")
    assert "overridden" not in user.run("status").stdout


def test_the_unconfirmed_rules_that_are_listed_and_the_rest_add_up_to_the_heading(user):
    user.seed(*[{"pattern": f"Tag release {name}", "status": "claim", "doubt": "it is pasted"} for name in "vwxyz"])
    user.add("Redis is needed", "--claim")
    shown = user.run("status").stdout
    assert "Not in force until you confirm: 6" in shown
    assert shown.count("Tag release") == 3
    assert "and 3 more" in shown
