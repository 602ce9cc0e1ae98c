import pytest

from claude_memory.guards.shell.command import Command


@pytest.mark.parametrize(
    "wanted, excuse, line, expected",
    [
        ("zig build test", "-Dtest-filter", "zig build test -Dtest-filter=abc", True),
        ("zig build test", "-Dtest-filter", "zig build test -Dother", False),
        ("pytest", "uv run", "uv run pytest", True),
        ("pytest", "CI=1", "CI=1 pytest 'a'", True),
        ("git push", "--dry-run", "git push -n", True),
        ("git commit", "--amend", "git commit -m --amend", False),
        ("npm test", "--run", "npm test -- --run", True),
    ],
)
def test_excuses(wanted, excuse, line, expected):
    command = Command(line)
    assert command.matches_exemption(command.find_invocations(wanted)[0], excuse) == expected


@pytest.mark.parametrize(
    "line, is_attempt, is_proof",
    [
        ("cd a && uv run pytest -q", True, True),
        ("pytest --version", False, False),
        ("pytest --co -q", False, False),
        ("pytest | tail", True, False),
        ("cd a && pytest 2>&1 | tail", True, False),
        ("pytest && ls 2>&1 | tail", True, True),
        ("pytest; echo $?", True, False),
        ("set -euo pipefail; pytest 2>&1 | tail", True, True),
        ("set -o pipefail && cd a && pytest 2>&1 | tail", True, True),
        ("(set -o pipefail); pytest | tail", True, False),
    ],
)
def test_only_a_real_and_visible_run_is_proof(line, is_attempt, is_proof):
    assert bool(Command(line).find_real_runs("pytest")) == is_attempt
    assert any(run.decides_status for run in Command(line).find_real_runs("pytest")) == is_proof


@pytest.mark.parametrize(
    "line, is_powershell",
    [
        ("git commit -m \"$(cat <<'EOF'\nfeat: a\n\nb\nEOF\n)\"", False),
        ("git commit -m='feat: a\n\nb'", False),
        ("git commit -am'feat: a\n\nb'", False),
        ("git commit --message=$'feat: a\\n\\nb'", False),
        ("git add . && git commit -F - <<E\nfeat: a\n\nb\nE", False),
        ("git commit -F - <<< 'feat: a\n\nb'", False),
        ("echo -e 'feat: a\\n\\nb' | git commit -F -", False),
        ("cat <<E | git commit -F -\nfeat: a\n\nb\nE", False),
        ("cat > m <<E\nfeat: a\n\nb\nE\ngit commit -F m", False),
        ("git commit -m @'\nfeat: a\n\nb\n'@", True),
        ('"feat: a`n`nb" | git commit -F -', True),
    ],
)
def test_a_message_is_one_text(line, is_powershell):
    assert "feat: a\n\nb" in Command(line, is_powershell).find_invocations("git commit")[0].searchable_texts


@pytest.mark.parametrize(
    "line, folder, branch",
    [
        ("cd a && git checkout -b x && git -C b commit", "a/b", "x"),
        ("(cd a); git switch main; git commit", "", "main"),
        ("cd $A; git checkout a.py; git commit -C HEAD", "", ""),
    ],
)
def test_where_a_command_runs(line, folder, branch):
    [found] = Command(line).find_invocations("git commit")
    assert found.known_folder == folder
    assert found.branch == branch
