"""What a newcomer types first."""

from support import AGENT


def fits_a_screen(text):
    lines = text.splitlines()
    return len(lines) <= 24 and max(map(len, lines)) <= 80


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


def test_help_fits_a_screen_and_leads_to_the_rest(user):
    for command in ((), ("add-pattern",), ("remember",), ("edit",)):
        short, whole = user.run(*command, "--help").stdout, user.run(*command, "--help-all").stdout
        assert fits_a_screen(short)
        assert "--help-all" in short
        assert len(whole) > len(short)
    assert "decay-report" in user.run("--help-all").stdout
    assert "--restore-step" in user.run("add-pattern", "--help-all").stdout


def test_the_words_that_people_try(user):
    said = user.run("remember", "Use pnpm, not npm", "--guard-mode", "pause", "--guard-command", "npm install").stdout
    assert ".jsonl" not in said
    for command in (("list",), ("search", "pnpm"), ("rules",)):
        shown = user.run(*command).stdout
        assert "Use pnpm, not npm" in shown
        assert "confidence" not in shown
    assert "npm install" in shown


def test_text_stands_for_an_id(user):
    tags, _, commits = user.add("Sign tags"), user.add("Sign tags of releases"), user.add("Sign the `commits`")
    assert user.json("show", "sign TAGS")["pattern"]["id"] == tags
    assert user.json("show", "the commits")["pattern"]["id"] == commits
    assert "3 patterns hold" in user.run("show", "sign", code=2).stderr
    user.add("Never revert abc12345")
    user.run("show", "abc12345", code=1)
    user.run("edit", "releases", "--private")
    assert "releases" not in user.run("show", "sign", code=2, env=AGENT).stderr


def test_several_are_forgotten_as_one_change_or_not_at_all(user):
    user.add("Sign tags"), user.add("Pin versions")
    user.run("forget", "tags", "nothing of the kind", code=1)
    assert user.json("status")["in_force"] == 2
    user.run("forget", "tags", "versions")
    assert user.json("status")["in_force"] == 0
    user.run("undo")
    assert user.json("status")["in_force"] == 2


def test_remember_says_how_to_enforce_what_can_be_checked(user):
    assert "guard" not in user.run("remember", "Keep answers short").stdout
    shown = user.run("remember", "Always use uv instead of pip").stdout
    user.shell("sh", "-c", shown.partition("To stop it: ")[2].splitlines()[0])
    assert user.bash("pip install six")["permissionDecision"] == "deny"
