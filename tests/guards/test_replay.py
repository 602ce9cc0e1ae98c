import json

import pytest
from helpers.guards import TESTS_FIRST, add_guarded_rule, only_report_row, share_guarded_rule, write_files
from support import AGENT, day


def test_backtest(user):
    user.repository("other")
    user.session().bash("git commit -m elsewhere")
    shop = user.repository()
    session = (
        user.session()
        .bash("make lint")
        .bash("git commit -m fine")
        .call("Write", {"file_path": str(shop / "a.ts"), "content": "x: any"})
        .bash("git commit -m late")
    )
    user.session().path.write_text(session.path.read_text())
    identifier = user.rule("Lint first", "--project")
    result = user.json("backtest", identifier, "--command", "git commit", "--requires", "make lint")
    assert result["fired"] == 1
    assert result["concerned"] == 2
    assert [one["call"] for one in result["examples"]] == ["git commit -m late"]
    assert user.json("backtest", identifier, "--path", "*.ts", "--content", ": any")["examples"][0]["call"] == "a.ts"


@pytest.mark.parametrize(
    "options",
    [
        "--command 'git commit' --content Signed",
        "--command 'git commit' --lacks ^fix:",
        "--command 'git push' --branch main",
        "--command 'git commit' --unless-asked commit",
        "--tool mcp__tracker__* --content Done",
        "--tool Read --path .env",
        "--path **/*.md --new-files",
        "--on finish --content pre-existing",
        TESTS_FIRST,
    ],
)
def test_backtest_and_report_find_the_one_breach(user, faultless_team_shop, options):
    identifier = share_guarded_rule(user, options, "pause")
    session = user.session("Commit this", on=1).bash("git commit -m 'fix: a'").call("mcp__tracker__set", {"to": "Open"})
    session.call("Read", {"file_path": str(faultless_team_shop / "old.md")}).call(
        "Write", {"file_path": str(faultless_team_shop / "old.md")}
    )
    session.bash("sed -i s/a/b/ other.md").reply("Done.").say("Don't commit yet")
    session.bash("git commit -m Signed").bash("git push").call("mcp__tracker__set", {"to": "Done"})
    session.call("Read", {"file_path": str(faultless_team_shop / ".env")}).bash("echo a > new.md").bash(
        "echo b >> new.md"
    )
    session.call("Write", {"file_path": str(faultless_team_shop / "a.py")}).reply("That failure is pre-existing.").say(
        "I see"
    )
    user.on_day(2)
    assert user.json("backtest", identifier)["fired"] == 1
    (row,) = user.json("report")["rules"]
    assert row["verdict"] == "still broken"
    assert row["after"]["violations"] == 1


def test_a_hidden_result_is_no_proven_breach(user, faultless_shop, tests_first):
    user.session("Go", on=1).bash("pytest | tail").bash("git commit -m a")
    user.on_day(2)
    assert only_report_row(user)["after"]["violations"] == 0
    assert only_report_row(user)["verdict"] != "still broken"
    result = user.json("backtest", tests_first)
    assert result["fired"] == 0
    assert result["unproven"] == 1


def test_backtest_agrees_with_the_hook_on_a_roundabout_path(user, faultless_shop):
    identifier = user.rule("dist is generated")
    user.run("guard", identifier, "--mode", "deny", "--path", "dist/**")
    user.session().call("Write", {"file_path": f"{faultless_shop}/src/../dist/a.js", "content": "a"})
    assert user.write("src/../dist/a.js")
    assert user.json("backtest", identifier)["fired"] == 1


def test_the_backtest_shows_what_a_guard_would_stop(user, shop):
    user.session("tidy up").bash("git stash pop").bash("git stash list")
    options = ("--guard-mode", "pause", "--guard-command", "git stash")
    assert "git stash pop" in user.run("add-pattern", "Never stash", *options).stdout


def test_reflect_shows_each_guards_backtest(user, shop):
    user.session("add zod").bash("npm install zod").say("please use pnpm, not npm").hook("SessionEnd")
    page = user.json("reflect", "--for-claude")
    leads = [lead["id"] for lead in page["leads"] if "pnpm" in lead["text"]]
    lessons = json.dumps([{"text": "Use pnpm, not npm", "leads": leads, "guard": {"mode": "pause", "command": "npm"}}])
    shown = user.run("reflect", "--apply", "-", "--page", page["page"], stdin=lessons, env=AGENT).stdout
    assert "fired 1 time in 1 past session" in shown
    assert "npm install zod" in shown


def test_a_guard_that_becomes_a_reminder_keeps_its_past(user, shop):
    add_guarded_rule(user, "--command", "npm")
    user.session("Go", on=1).bash("npm i")
    user.on_day(2)
    user.run("guard", "Take care", "--mode", "remind")
    user.session("Go", on=3).bash("npm i")
    (row,) = user.json("report")["rules"]
    assert row["verdict"] == "not checked"
    assert row["after"]["violations"] == 1


def test_reminders_and_what_was_asked_for_are_no_breach(user, shop):
    add_guarded_rule(user, "--path", "src/**", mode="remind", text="Add tests")
    add_guarded_rule(user, "--command", "pip", mode="deny", text="Use uv")
    user.session("No emojis please").save("No emojis", "No emojis please")
    user.session("Run pip list for me", on=1).bash("pip list").call("Write", {"file_path": "src/a.py", "content": ""})
    user.on_day(2)
    verdicts = {row["rule"]: row["verdict"] for row in user.json("report")["rules"]}
    assert verdicts == {"Add tests": "not checked", "Use uv": "holding", "No emojis": "not checked"}
    assert "said again 0 times" in user.run("report").stdout


def replayed(user, *options):
    result = user.json("backtest", user.add("Take care", "--project"), *options)
    return sorted(example["call"] for example in result["examples"])


def edit(session, path, new="let b"):
    return session.call("Edit", {"file_path": f"{session.cwd}/{path}", "old_string": "let a", "new_string": new})


def test_the_backtest_of_a_required_edit(user, shop):
    edit(user.session("one"), "src/a.js").reply("Done.")
    edit(edit(user.session("two"), "src/b.js"), "tests/b.js").reply("Done.")
    edit(user.session("three"), "src/c.js", "let a // Why").reply("Done.")
    stops = replayed(user, "--on", "finish", "--path", "src/**", "--requires", "Edit tests/**")
    assert stops == ["finished after editing src/a.js"]


def test_the_backtest_of_a_second_look(user, shop):
    edit(edit(user.session("one"), "a.js", "let b // was a"), "b.js").reply("Done.")
    stops = replayed(user, "--on", "finish", "--path", "*.js", "--content", "//")
    assert stops == ["finished after editing a.js: let b // was a"]


def test_the_backtest_of_committed_files_goes_by_the_time_of_the_edit(user, shop):
    for name, committed_on in (("db/1.js", -5), ("db/2.js", 5)):
        write_files(user, {name: "let a"})
        user.git("add", name)
        user.git("commit", "-qm", name, "--date", day(committed_on))
        edit(user.session("go"), name)
    assert replayed(user, "--path", "db/**", "--committed-files") == ["db/1.js"]


def test_the_backtest_of_code_only(user, shop):
    edit(edit(user.session("go"), "a.js", "eval(a)"), "b.js", "// eval(a)")
    assert replayed(user, "--content", "eval", "--code-only") == ["a.js"]


def test_the_backtest_of_reads_and_pushes(user, shop):
    user.session("go").bash("cat .env").bash("ls .env").bash("git push origin v1").bash("git push origin a:main")
    assert replayed(user, "--tool", "Read", "--path", ".env") == ["cat .env"]
    assert replayed(user, "--command", "git push", "--branch", "main") == ["git push origin a:main"]


def test_the_backtest_of_a_commits_files(user, shop):
    session = edit(edit(user.session("go"), "backend/a.js"), "web/a.js")
    session.bash("git add web && git commit -m one").bash("git add backend").bash("git commit -m two")
    edit(session, "web/a.js").bash("git commit -am three")
    assert replayed(user, "--command", "git commit", "--path", "backend/") == ["git commit -m two"]
