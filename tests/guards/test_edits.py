"""Which edits a guard is about, which owe it a check, and which meet it."""

import pytest
from helpers.guards import (
    add_guarded_rule,
    call_tool,
    commit_files,
    edit_with_hooks,
    is_sent_back,
    is_stopped,
    report_run,
    run_with_hooks,
    send_back,
    write_files,
    write_with_hooks,
)

CART = "/* The cart\n * of teh shop */\nlet total = 0 // in pence\nlet url = 'http://a'\n"


@pytest.fixture(autouse=True)
def project(user, faultless_shop):
    commit_files(user, {"src/cart.js": CART, "migrations/0001.py": "a = 1\n", ".gitignore": "build/\n*.log\n.env\n"})
    return faultless_shop


def new_turn(user):
    user.hook("UserPromptSubmit", prompt="go on")


# A required edit


@pytest.fixture(params=["Edit", "Write"])
def tests_with_change(user, request):
    add_guarded_rule(user, "--on", "finish", "--path", "src/**", "--requires", f"{request.param} **/*.test.js")


def test_a_change_with_no_test_is_sent_back_once(user, tests_with_change):
    edit_with_hooks(user, "src/cart.js", "= 0", "= 1")
    message = send_back(user)
    assert "It needs a change in `**/*.test.js`" in message
    assert "- src/cart.js" in message
    assert not is_sent_back(user)


@pytest.mark.parametrize("order", [1, -1])
def test_a_test_in_the_same_turn_meets_it(user, tests_with_change, order):
    for path in ["src/cart.js", "src/cart.test.js"][::order]:
        write_with_hooks(user, path, "let a")
    assert not is_sent_back(user)


def test_a_test_alone_owes_nothing(user, tests_with_change):
    write_with_hooks(user, "src/cart.test.js", "let a")
    assert not is_sent_back(user)


def test_a_test_in_an_earlier_turn_does_not_meet_it(user, tests_with_change):
    write_with_hooks(user, "src/cart.test.js", "let a")
    new_turn(user)
    write_with_hooks(user, "src/cart.js", "let a")
    assert is_sent_back(user)


def test_a_write_that_was_refused_does_not_meet_it(user, tests_with_change):
    write_with_hooks(user, "src/cart.js", "let a")
    user.write("src/cart.test.js", "let a")
    assert is_sent_back(user)


@pytest.mark.parametrize(("command", "is_met"), [("rm a.test.js", False), ("rm src/cart.js a.test.js", True)])
def test_removing_a_test_meets_it_only_along_with_code(user, tests_with_change, command, is_met):
    commit_files(user, {"a.test.js": "check()"})
    edit_with_hooks(user, "src/cart.js", "= 0", "= 1")
    run_with_hooks(user, command)
    assert is_sent_back(user) != is_met


def test_a_file_that_was_made_and_removed_owes_nothing(user, tests_with_change):
    write_with_hooks(user, "src/trial.js", "let a")
    run_with_hooks(user, "rm src/trial.js")
    assert not is_sent_back(user)


@pytest.mark.parametrize("command", ["rm -rf tests/build", "mkdir tests; echo ran > tests/run.log"])
def test_a_cache_or_a_log_does_not_meet_it(user, command):
    add_guarded_rule(user, "--on", "finish", "--requires", "Edit tests/**")
    write_with_hooks(user, "src/cart.js", "let a")
    run_with_hooks(user, command)
    assert is_sent_back(user)


@pytest.fixture
def changes_first(user):
    add_guarded_rule(user, "--command", "git commit", "--requires", "Edit CHANGES.txt", mode="deny")


def test_before_a_command_an_edit_of_any_turn_meets_it(user, changes_first):
    assert is_stopped(user.bash("git commit"))
    write_with_hooks(user, "CHANGES.txt", "a")
    user.commit()
    new_turn(user)
    assert not is_stopped(user.bash("git commit"))
    assert is_stopped(user.bash("git commit", session="another"))


def test_so_does_a_change_of_the_branch(user, changes_first):
    commit_files(user, {"CHANGES.txt": "on main"})
    user.git("switch", "-qc", "cart")
    assert is_stopped(user.bash("git commit"))
    write_files(user, {"CHANGES.txt": "on the branch"})
    assert not is_stopped(user.bash("git commit"))
    user.commit()
    assert not is_stopped(user.bash("git commit"))


def test_so_does_an_edit_earlier_in_the_line(user, changes_first):
    assert not is_stopped(user.bash("echo a >> CHANGES.txt && git commit -a"))
    assert is_stopped(user.bash("git commit -a && echo a >> CHANGES.txt"))


def test_a_required_edit_is_typed_from_the_working_folder(user, project):
    user.cwd = project / "src"
    identifier = add_guarded_rule(user, "--command", "make", "--requires", "edit ./cart.js")
    assert user.stored()[identifier]["guard"]["requires"] == "Edit src/cart.js"


# The second look


def test_a_second_look_names_the_rule_and_the_files_once(user):
    add_guarded_rule(user, "--on", "finish", "--path", "src/**", text="Reuse our helpers")
    write_with_hooks(user, "notes.txt", "a")
    assert not is_sent_back(user)
    edit_with_hooks(user, "src/cart.js", "in pence", "was pounds")
    write_with_hooks(user, "src/build/out.js", "a")
    write_with_hooks(user, "src/gone.js", "a")
    run_with_hooks(user, "rm src/gone.js")
    message = send_back(user)
    assert "Reuse our helpers" in message
    assert [line for line in message.splitlines() if line.startswith("- ")] == ["- src/cart.js"]
    assert not is_sent_back(user)


def test_with_content_it_shows_the_added_lines_that_match(user):
    add_guarded_rule(user, "--on", "finish", "--path", "*.js", "--content", "// ")
    edit_with_hooks(user, "src/cart.js", "http://a", "b")
    assert not is_sent_back(user)
    edit_with_hooks(user, "src/cart.js", "in pence", "was pounds")
    assert "- src/cart.js: let total = 0 // was pounds" in send_back(user)


def test_a_line_that_is_gone_needs_no_second_look(user):
    add_guarded_rule(user, "--on", "finish", "--path", "*.js", "--content", "TODO")
    edit_with_hooks(user, "src/cart.js", "in pence", "TODO")
    edit_with_hooks(user, "src/cart.js", "TODO", "in pence")
    assert not is_sent_back(user)


def test_no_path_of_a_turn_outlives_it(user):
    add_guarded_rule(user, "--on", "finish", "--path", "src/**")
    write_with_hooks(user, "src/acquisition.js", "a")
    new_turn(user)
    assert not user.files_holding("acquisition")


# Committed files


def test_only_a_committed_file_is_guarded(user):
    add_guarded_rule(user, "--path", "migrations/**", "--committed-files", mode="deny")
    write_files(user, {"migrations/0002.py": "generated"})
    user.git("add", "-A")
    assert not is_stopped(user.write("migrations/0002.py"))
    assert not is_stopped(user.write("migrations/0003.py"))
    assert is_stopped(user.write("migrations/0001.py"))
    assert is_stopped(user.bash("rm -r migrations"))
    assert is_stopped(user.bash("sed -i s/a/b/ migrations/*.py"))
    user.commit()
    assert is_stopped(user.write("migrations/0002.py"))


# Code only


@pytest.mark.parametrize(
    ("old", "new", "stops"),
    [
        ("let total", "console.log(1); let total", True),
        ("teh shop", "console.log(1)", False),
        ("in pence", "not console.log(1)", False),
        ("http://a", "console.log(1)", False),
        ("'http://a'", "`${console.log(1)}`", True),
    ],
)
def test_code_only_passes_a_mention(user, project, old, new, stops):
    add_guarded_rule(user, "--path", "*.js", "--content", r"console\.log\(", "--code-only")
    answer = call_tool(user, "Edit", file_path=str(project / "src/cart.js"), old_string=old, new_string=new)
    assert is_stopped(answer) == stops


def test_code_only_stops_a_comment_that_becomes_code(user, project):
    add_guarded_rule(user, "--path", "*.js", "--content", r"console\.log\(", "--code-only")
    write_files(user, {"a.js": "// console.log(1)\n"})
    assert is_stopped(user.write("a.js", "console.log(1)\n"))


# Only a change of code owes a check


@pytest.fixture
def passed(user):
    add_guarded_rule(user, "--command", "git commit", "--requires", "pytest", mode="deny")
    add_guarded_rule(user, "--on", "finish", "--requires", "pytest", text="Test at the end")
    write_with_hooks(user, "src/new.js", "let a")
    report_run(user, "pytest")


@pytest.mark.parametrize(
    ("old", "new", "is_owed"),
    [("teh", "the", False), (" // in pence", "", False), ("//a", "//b", True), ("let total", "// let total", True)],
)
def test_a_comment_owes_no_check(user, passed, old, new, is_owed):
    edit_with_hooks(user, "src/cart.js", old, new)
    assert is_stopped(user.bash("git commit")) == is_owed
    assert is_sent_back(user) == is_owed


@pytest.mark.parametrize(
    "command", ["rm -rf build", "rm -f run.log", "echo a > run.log", "pytest --version; rm -f *.log"]
)
def test_an_ignored_file_owes_no_check(user, passed, command):
    write_files(user, {"build/out.js": "", "run.log": ""})
    assert not is_stopped(user.bash(f"{command} && git commit"))
    run_with_hooks(user, command)
    assert not is_stopped(user.bash("git commit"))
    assert not is_sent_back(user)


def test_nor_does_it_void_a_pass_in_the_same_line(user):
    add_guarded_rule(user, "--command", "git commit", "--requires", "pytest", mode="deny")
    report_run(user, "pytest && rm -rf build")
    assert not is_stopped(user.bash("git commit"))


def test_an_ignored_file_owes_a_guard_that_names_it(user):
    add_guarded_rule(user, "--on", "finish", "--path", ".env", "--requires", "Edit .env.example")
    write_with_hooks(user, ".env", "A=1")
    assert is_sent_back(user)
