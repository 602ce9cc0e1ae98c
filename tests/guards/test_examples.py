import pytest
from helpers.guards import add_guarded_rule, is_stopped
from support import AGENT, edit_json


@pytest.mark.parametrize(
    ("options", "stopped", "allowed"),
    [
        (["--command", "git commit", "--content", "(?i)wip"], "git commit -m WIP", "git commit -m Fix"),
        (["--command", "git push", "--requires", "make", "--branch", "main"], "git push", "make && git push"),
        (["--path", "src/*.js", "--content", r"console\.log"], "console.log(1)", "log(1)"),
        (["--path", "gen/**"], "gen/a b.py", "src/gen.py"),
        (["--tool", "mcp__db__*"], "mcp__db__drop", "Read"),
        (["--on", "finish", "--lacks", "Tested"], "Done", "Tested"),
        (["--on", "finish", "--requires", "pytest", "--path", "*.py"], "a.py", "a.md"),
        (["--on", "finish", "--requires", "pytest"], "a.py", "README.md"),
    ],
)
def test_a_guard_must_pass_its_examples(user, shop, options, stopped, allowed):
    identifier = user.add("Take care")
    refused = user.run("guard", identifier, *options, "--stops", allowed, "--allows", stopped, code=2).stderr
    assert f"must stop `{allowed}`" in refused
    assert f"must allow `{stopped}`" in refused
    assert "guard" not in user.stored()[identifier]
    user.run("guard", identifier, *options, "--stops", stopped, "--allows", allowed)
    assert f"Stops: {stopped}" in user.run("show", identifier).stdout


def test_a_refusal_says_what_was_compared(user, shop):
    options = ("--guard-command", "git commit", "--guard-content", "-m WIP", "--guard-stops", "git commit -m WIP")
    assert "`-m`, `WIP` was compared with content `-m WIP`" in user.run("add-pattern", "No", *options, code=2).stderr


def test_an_agents_expression_only_reminds_until_it_has_examples(user, shop):
    session, options = user.session("never use var"), ("--guard-mode", "pause", "--guard-content", r"\bvar ")
    saved = session.save("Never use var", "never use var", *options)
    assert saved["pattern"]["guard"]["mode"] == "remind"
    assert "--guard-stops" in saved["guard_warning"]
    user.run("guard", "use var", "--mode", "pause", env=AGENT, code=2)
    saved = session.save("Never use var", "never use var", *options, "--guard-stops", "var a", "--guard-allows", "vary")
    assert saved["pattern"]["guard"]["mode"] == "pause"
    assert is_stopped(user.write("a.js", "var a"))


def test_an_example_that_is_added_keeps_the_mode(user, shop):
    add_guarded_rule(user, "--content", "TODO", mode="deny")
    user.run("guard", "Take care", "--stops", "# TODO", "--yes", env=AGENT)
    assert is_stopped(user.write("a.py", "# TODO"))


def test_check_runs_examples_and_diff_shows_them(user, shop):
    user.run("init", "--project")
    user.commit()
    user.run("promote", add_guarded_rule(user, "--content", "TODO", "--stops", "# TODO", "--allows", "todo"))
    assert "Allows: todo" in user.run("diff", "HEAD").stdout
    user.run("check")
    edit_json(shop / ".claude/memory/rules/rules.json", lambda file: file["rules"][0]["guard"].update(content="TOOD"))
    assert "must stop `# TODO`" in user.run("check", code=1).stdout


def test_a_models_guard_on_a_subject_must_not_trip_on_the_body(user, shop):
    session, said = user.session("Keep commit subjects short"), "Keep commit subjects short"
    guard = ["--guard-mode=pause", "--guard-command=git commit", f"--guard-stops=git commit -m {'long' * 20}"]
    short = "--guard-allows=git commit -m short"
    for allowed in (short, f"{short} -m body"):
        assert r"\A" in session.save(said, said, *guard, allowed, "--guard-content=^.{50,}", code=2)["error"]
    assert not user.stored()
    session.save(said, said, *guard, short, r"--guard-content=\A.{50,}")
    assert not is_stopped(user.bash(f"git commit -m short -m {'long' * 20}"))
    in_body = f"--guard-stops=git commit -m short -m {'long' * 20}"
    session.save(said, said, *guard, short, in_body, "--guard-content=^.{50,}")
    session.save(said, said, *guard, short, "--guard-content=^long")
