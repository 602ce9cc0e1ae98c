import shlex

import pytest
from helpers.guards import add_guarded_rule, call_tool, is_stopped


@pytest.mark.parametrize("typed", ["Read|Grep", "read,grep", "READ | Grep"])
def test_a_list_of_tools_in_any_case_is_understood(user, shop, typed):
    identifier = add_guarded_rule(user, "--tool", typed)
    assert user.stored()[identifier]["guard"]["tool"] == ["Read", "Grep"]
    assert is_stopped(call_tool(user, "Grep", pattern="a"))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--command 'git push,git commit'", "reads as a list"),
        ("--command 'git push --force,git commit'", "reads as a list"),
        ("--command 'make deploy,npm publish'", "reads as a list"),
        ("--tool 'mcp__tracker__.*'", "Write mcp__tracker__*"),
        ("--tool '^Read$'", "a tool's name"),
        ("--tool Bash --path .env", "takes no path"),
        ("--command make --path src/", "give the rule itself those paths"),
        ("--command 'git push' --branch main,master", "Give each by itself"),
        ("--path a.py --lacks '(SPDX)?'", "none lacks it"),
        ("--path a.py --new-files --committed-files", "both new and committed"),
        ("--path a.py --code-only", "needs `content` or `lacks`"),
        ("--command make --content a --code-only", "does not go with `command`"),
        ("--on finish --path 'tests/*.py' --requires 'Edit tests/**'", "also the edit that it requires"),
        ("--command 'git push' --branch origin/main", "a branch's name"),
        ("--on finish --requires 'Edit tests/** or spec/**'", "reads as a list"),
        ("--on finish --requires 'Edit NEWS.md README.md'", "reads as a list"),
        ("--on finish --requires Edit", "never be met"),
        ("--on finish --requires 'Edit tests/ docs/'", "reads as a list"),
        ("--on finish --requires 'Bash(pytest)'", "never be met"),
        ("--on finish --requires 'MultiEdit a.py'", "never be met"),
        ("--on finish --requires pytest,mypy", "reads as a list"),
        ("--command make --requires 'make lint'", "would stop `make lint` too"),
    ],
)
def test_a_guard_that_can_never_fire_or_be_met_is_refused(user, shop, options, reason):
    identifier = user.add("Take care", "--project")
    assert reason in user.run("guard", identifier, *shlex.split(options), code=2).stderr
    assert "guard" not in user.stored()[identifier]


@pytest.mark.parametrize(
    "options",
    [
        "--command 'gh pr view --json title,body'",
        "--command 'kubectl delete pods,services' --command 'chmod u+x,g+w'",
        "--command 'git commit' --requires pytest --stops 'git commit -m a' --allows pytest",
        "--command make --requires 'make lint' --unless lint",
        "--path a.py --lacks '^$'",
        "--command 'git commit' --lacks '\\A.{0,50}$'",
        "--on finish --path '*.go' --requires 'Write **/*_test.go' --stops a.go --allows a_test.go",
        "--on finish --path 'src/**' --stops src/a.py --allows docs/a.py",
        "--on finish --path '*.py' --content '# ' --stops 'a = 1  # was 2' --allows 'a = 1'",
        "--path 'db/**' --committed-files --stops db/1.sql --allows db/2.sql",
        "--path '*.{js,ts}' --content 'eval\\(' --code-only --stops 'eval(a)' --allows '// eval(a)'",
        "--content 'print\\(' --code-only --stops 'print(a)' --allows '# print(a)' --allows '\"print(a)\"'",
        "--tool Read --path .env --stops .env --stops 'grep A .env' --allows 'ls .env' --allows 'cat .env.example'",
        "--command 'git push' --branch main --stops 'git push origin HEAD:main' --stops 'git push' "
        "--allows 'git push origin v1' --allows 'git push --tags'",
        "--command 'git commit' --path dist/ --stops dist/a.js --stops 'git add dist/a.js && git commit' "
        "--allows src/a.js --allows 'git commit src/a.js'",
        "--command 'git commit' --path 'src/**' --requires pytest --stops 'git commit -m a' "
        "--allows 'pytest && git commit -m a'",
        "--command 'git commit' --requires 'Edit NEWS' --stops 'git commit' --allows 'echo a >> NEWS; git commit -a'",
        "--command 'git commit' --requires pytest --stops 'git commit' --allows 'mise exec -- pytest && git commit'",
    ],
)
def test_a_sound_guard_and_its_examples_are_accepted(user, shop, options):
    identifier = user.add("Take care", "--project")
    user.run("guard", identifier, *shlex.split(options))
    assert "guard" in user.stored()[identifier]
