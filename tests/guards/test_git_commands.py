import pytest
from helpers.guards import add_guarded_rule, commit_files, is_stopped, report_run, write_files, write_with_hooks


@pytest.fixture(autouse=True)
def project(user, faultless_shop):
    commit_files(user, {"backend/app.py": "a = 1\n", "web/app.js": "let a\n", "README.md": "A shop\n"})
    user.git("init", "-q", "--bare", "../remote")
    user.git("remote", "add", "origin", "../remote")
    user.git("push", "-qu", "origin", "main")
    return faultless_shop


@pytest.mark.parametrize(
    ("branch", "command", "stops"),
    [
        ("cart", "git push origin HEAD:main", True),
        ("cart", "git push origin main", True),
        ("cart", "git push origin cart +cart:refs/heads/main", True),
        ("cart", "git push origin --delete main", True),
        ("cart", "git push --all", True),
        ("cart", "git push origin :", True),
        ("cart", "git push origin heads/main", True),
        ("main", "git push --recurse-submodules check origin", True),
        ("cart", "git switch main && git push", True),
        ("cart", "git push", False),
        ("cart", "git push origin main:cart", False),
        ("main", "git push", True),
        ("main", "git push -u origin HEAD", True),
        ("main", 'git push origin "$(git branch --show-current)"', True),
        ("main", "git push --follow-tags", True),
        ("main", "git push origin v1.0", False),
        ("main", "git push origin tag v1.0", False),
        ("main", "git push origin refs/tags/v1.0", False),
        ("main", "git push --tags", False),
        ("main", "git push origin HEAD:cart", False),
    ],
)
def test_for_a_push_the_branch_is_where_it_goes(user, branch, command, stops):
    add_guarded_rule(user, "--command", "git push", "--branch", "main")
    user.git("switch", "-qC", branch)
    assert is_stopped(user.bash(command)) == stops


def test_a_bare_push_goes_where_the_settings_say(user):
    add_guarded_rule(user, "--command", "git push", "--branch", "main")
    user.git("switch", "-qc", "cart", "--track", "origin/main")
    assert not is_stopped(user.bash("git push"))
    user.git("config", "push.default", "upstream")
    assert is_stopped(user.bash("git push"))


def guard_backend(user, command, on_rule):
    options = ["--guard-mode", "pause", "--guard-command", command, "--guard-requires", "pytest"]
    user.add("Test the backend first", "--project", "--path" if on_rule else "--guard-path", "backend/", *options)


@pytest.mark.parametrize("on_rule", [True, False])
@pytest.mark.parametrize(
    ("staged", "command", "stops"),
    [
        ("backend", "git commit -m a", True),
        ("backend", "cd web && git commit -m a", True),
        ("backend", "git commit -m a web/app.js", False),
        ("web", "git commit -m a", False),
        ("web", "cd backend && git commit -m a", False),
        ("web", "git commit -am a", True),
        ("web", "git add -A && git commit -m a", True),
        ("web", "git add backend/app.py && git commit -m a", True),
        ("web", "cd web && git add . && git commit -m a", False),
        ("web", "git commit -m a -- backend", True),
        ("web", 'cd "$(git rev-parse --show-toplevel)" && git add . && git commit -m a', True),
        ("web", "git add ~/shop/backend && git commit -m a", True),
    ],
)
def test_for_a_commit_paths_mean_its_files(user, on_rule, staged, command, stops):
    guard_backend(user, "git commit", on_rule)
    write_files(user, {"backend/app.py": "a = 2\n", "web/app.js": "let b\n"})
    user.git("add", staged)
    assert is_stopped(user.bash(command)) == stops


def test_a_file_that_the_line_writes_is_carried(user):
    guard_backend(user, "git commit", on_rule=True)
    assert is_stopped(user.bash("echo b > backend/new.py && git add . && git commit -m a"))


def test_an_edit_elsewhere_does_not_void_the_pass(user):
    guard_backend(user, "git commit", on_rule=True)
    write_with_hooks(user, "backend/app.py", "a = 2\n")
    report_run(user, "pytest")
    write_with_hooks(user, "web/app.js", "let b\n")
    assert not is_stopped(user.bash("git commit -am a"))


def test_for_a_push_paths_mean_the_files_of_its_commits(user):
    guard_backend(user, "git push", on_rule=True)
    commit_files(user, {"web/app.js": "let b\n"})
    write_files(user, {"backend/app.py": "a = 2\n"})
    assert not is_stopped(user.bash("git push"))
    assert is_stopped(user.bash("git commit -am a && git push"))
    user.commit()
    assert is_stopped(user.bash("git push origin HEAD"))


@pytest.mark.parametrize(("mode", "stops"), [("pause", False), ("deny", True)])
def test_a_pause_asks_no_check_of_a_commit_of_prose(user, mode, stops):
    add_guarded_rule(user, "--command", "git commit", "--requires", "pytest", mode=mode)
    write_files(user, {"README.md": "A fine shop\n"})
    assert is_stopped(user.bash("git commit -am a")) == stops
    write_files(user, {"web/app.js": "let b\n"})
    assert is_stopped(user.bash("git commit -am b"))


def test_an_ignored_file_that_is_added_by_force_is_carried(user):
    add_guarded_rule(user, "--command", "git commit", "--path", ".env", mode="deny")
    write_files(user, {".gitignore": ".env\n", ".env": "A=1"})
    assert not is_stopped(user.bash("git add . && git commit -m a"))
    assert is_stopped(user.bash("git add -f .env && git commit -m a"))
