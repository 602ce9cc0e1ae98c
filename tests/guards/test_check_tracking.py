import pytest
from helpers.guards import add_guarded_rule, is_sent_back, is_stopped, objection, report_run, write_with_hooks


def passes(user, command, **response):
    user.bash(command, "PostToolUse", tool_response=response)


def test_a_failure_cancels_a_pass(user, faultless_shop, tests_first):
    passes(user, "pytest")
    assert not objection(user)
    user.bash("pytest", "PostToolUseFailure", error="Exit code 1")
    assert objection(user)


def test_asking_for_the_version_is_no_pass(user, faultless_shop, tests_first):
    passes(user, "pytest --version")
    assert objection(user)


def test_a_shell_edit_cancels_a_pass(user, faultless_shop, tests_first):
    passes(user, "pytest")
    passes(user, "echo a > ~/scratch")
    assert not objection(user)
    assert objection(user, "sed -i s/a/b/ a.py && git commit -am a")
    passes(user, "sed -i s/a/b/ a.py")
    assert objection(user)


def test_a_failure_that_the_client_takes_for_no_matches(user, faultless_shop, tests_first):
    passes(user, "pytest && grep -c x f", returnCodeInterpretation="No matches found")
    assert objection(user)


@pytest.mark.parametrize("line", ["pytest | tail", "pytest 2>&1 | tee out.log", "pytest | tail > out.log"])
def test_a_hidden_result_says_how_to_rerun(user, faultless_shop, tests_first, line):
    passes(user, line)
    assert "set -o pipefail;" in objection(user)
    passes(user, f"set -o pipefail; {line}")
    assert not objection(user)


def test_requires_is_met_until_the_next_edit(user):
    user.run("guard", user.rule("Lint first"), "--mode", "deny", "--command", "git commit", "--requires", "make lint")
    user.bash("make lint || true", "PostToolUse")
    assert "make lint" in user.bash("git commit")["permissionDecisionReason"]
    user.bash("make lint", "PostToolUse")
    assert user.bash("git commit") == {}
    assert user.bash("git commit", session="other")
    user.hook("PostToolUse", tool_name="Edit", tool_input={"file_path": "a.py"})
    assert user.bash("git commit")


@pytest.mark.parametrize("check", ["pytest", "make test"])
def test_any_of_several_checks_counts(user, shop, check):
    add_guarded_rule(user, "--command", "git push", "--requires", "pytest", "--requires", "make test", mode="deny")
    assert "`pytest` or `make test`" in user.bash("git push")["permissionDecisionReason"]
    report_run(user, check)
    assert not is_stopped(user.bash("git push"))


@pytest.mark.parametrize(
    ("output", "counts"),
    [("ok  \tshop\t0.1s", True), ("3 passed, 0 failed", True), ("FAIL\tshop", False), ("1 failed", False), ("", True)],
)
def test_a_piped_check_counts_by_its_output(user, shop, output, counts):
    add_guarded_rule(user, "--on", "finish", "--requires", "go test")
    add_guarded_rule(user, "--command", "git push", "--requires", "go test", mode="deny", text="Test first")
    write_with_hooks(user, "a.go", "x")
    report_run(user, "go test ./... 2>&1 | tail", output)
    assert is_stopped(user.bash("git push"))
    assert is_sent_back(user) != counts


@pytest.mark.parametrize(
    ("line", "event", "output", "counts"),
    [
        ("pytest | tail", "PostToolUse", "Error: logged by a test\n9 passed", True),
        ("pytest | tail", "PostToolUse", "Error: no such module", False),
        ("pytest; echo $?", "PostToolUse", "9 passed\n0", True),
        ("pytest; echo $?", "PostToolUse", "1 failed, 8 passed\n1", False),
        ("pytest && ruff check", "PostToolUseFailure", "9 passed\nFound 2 errors", True),
        ("pytest", "PostToolUseFailure", "9 passed\nCoverage is too low", False),
    ],
)
def test_the_runners_own_summary_decides(user, shop, line, event, output, counts):
    add_guarded_rule(user, "--on", "finish", "--requires", "pytest")
    write_with_hooks(user, "a.py", "x")
    user.bash(line, event, **({"tool_response": {"stdout": output}} if event == "PostToolUse" else {"error": output}))
    assert is_sent_back(user) != counts


def test_a_check_that_is_running_is_not_demanded_again(user, shop):
    add_guarded_rule(user, "--on", "finish", "--requires", "pytest")
    write_with_hooks(user, "a.py", "x")
    report_run(user, "pytest", backgroundTaskId="b1")
    assert not is_sent_back(user)
    write_with_hooks(user, "a.py", "y")
    assert is_sent_back(user)
    assert not is_sent_back(user)


def test_prose_voids_only_a_check_of_prose(user, shop):
    add_guarded_rule(user, "--command", "git commit", "--requires", "pytest", mode="deny")
    add_guarded_rule(user, "--command", "git push", "--requires", "markdownlint", mode="deny", text="Lint the docs")
    report_run(user, "pytest && markdownlint .")
    write_with_hooks(user, "README.md", "x")
    assert not is_stopped(user.bash("git commit"))
    assert is_stopped(user.bash("git push"))
    write_with_hooks(user, "requirements.txt", "x")
    assert is_stopped(user.bash("git commit"))


def test_a_check_may_be_needed_only_once(user, shop):
    add_guarded_rule(user, "--command", "make", "--requires", "direnv allow", "--once", mode="deny")
    assert is_stopped(user.bash("make"))
    report_run(user, "direnv allow")
    write_with_hooks(user, "a.py", "x")
    assert not is_stopped(user.bash("make"))


def test_a_check_is_owed_only_for_a_matching_edit(user, shop):
    add_guarded_rule(
        user, "--on", "finish", "--requires", "pnpm install", "--path", "package.json", "--content", r'": "\^'
    )
    write_with_hooks(user, "package.json", '{"zod": "^3"}')
    assert is_sent_back(user)
    report_run(user, "pnpm install")
    assert not is_sent_back(user)
    user.hook("UserPromptSubmit", prompt="rename it", session="s1")
    write_with_hooks(user, "package.json", '{"name": "x", "zod": "^3"}')
    assert not is_sent_back(user)


def test_a_check_is_owed_only_for_a_new_file(user, shop):
    add_guarded_rule(user, "--on", "finish", "--requires", "make index", "--path", "*.py", "--new-files")
    (shop / "old.py").touch()
    write_with_hooks(user, "old.py", "x")
    assert not is_sent_back(user)
    write_with_hooks(user, "new.py", "x")
    assert is_sent_back(user)


@pytest.mark.parametrize(
    ("required", "typed"), [("Skill check", "/check"), ("Read docs/a.md", "see @docs/a.md, please")]
)
def test_the_user_may_meet_a_requirement(user, shop, required, typed):
    add_guarded_rule(user, "--command", "deploy", "--requires", required, mode="deny")
    user.hook("UserPromptSubmit", prompt=typed)
    assert not is_stopped(user.bash("deploy"))
    assert is_stopped(user.bash("deploy", session="s2"))


@pytest.mark.parametrize(
    ("line", "output", "counts"),
    [
        ("tsc --noEmit | head", "", True),
        ("tsc --noEmit; git status", "nothing to commit", True),
        ("tsc --noEmit | head", "a.ts(1,1): error TS2322: no", False),
        ("tsc --noEmit > /dev/null; echo $?", "0", True),
        ("tsc --noEmit > /dev/null; echo $?", "2", False),
        ("tsc > log; echo exit=$?; tail -1 log", "exit=1\nversion 4.1.0", False),
        ("tsc > log && echo OK || echo NO", "NO", False),
        ("tsc > log && echo OK || echo NO", "OK", True),
        ("tsc | tail; ls x || echo none", "none", True),
        ('tsc; rc=$?; echo "rc=$rc"', "rc=1", False),
        ("docker compose exec web tsc", "", True),
    ],
)
def test_for_a_pause_a_check_that_shows_no_failure_has_passed(user, shop, line, output, counts):
    add_guarded_rule(user, "--command", "git commit", "--requires", "tsc")
    report_run(user, line, output)
    assert is_stopped(user.bash("git commit")) != counts


def test_so_has_one_whose_filter_finds_no_error(user, shop):
    add_guarded_rule(user, "--command", "git commit", "--requires", "tsc")
    report_run(user, "tsc | grep error", returnCodeInterpretation="No matches found")
    assert not is_stopped(user.bash("git commit"))
