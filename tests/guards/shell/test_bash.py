import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from claude_memory.guards.shell.command import Command


def force_pushes(text):
    return bool(Command(text).find_invocations("git push --force"))


def commits_unlinted(text):
    command = Command(text)
    lints = set(command.find_real_runs("make lint"))
    return any(lints.isdisjoint(found.depends_on) for found in command.find_invocations("git commit"))


@pytest.mark.parametrize(
    "command",
    [
        "git push --force",
        "git -C app push origin main -f",
        "git push -uf origin",
        "/usr/bin/git push '--force'",
        "cd app && git push -f",
        "a | git push -f",
        "a; git push -f &",
        "(git push -f)",
        "echo $(git push -f)",
        'echo "`git push -f`"',
        "bash -lc 'git push -f'",
        'sh -c "sudo git push -f"',
        "eval git push -f",
        "sudo -u me env A=1 git push -f",
        "A=1 git push -f",
        "timeout 5 git push -f",
        "echo x | xargs -n 1 git push -f",
        "git push >log -f",
        "git push \\\n  -f",
        "if true; then git push -f; fi",
        "for a in b; do git push -f; done",
        "cat <<E && git push -f\nx\nE",
        "cat <<E\n$(git push -f)\nE",
        "x=$(git push -f)",
        "a\ngit push -f 2>&1 | tail",
    ],
)
def test_a_command_is_found_wherever_it_runs(command):
    assert force_pushes(command)


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "git push --force-with-lease",
        "echo git push -f",
        "echo 'git push -f'",
        'git commit -m "no git push -f"',
        "ls # git push -f",
        "cat <<E\ngit push -f\nE",
        "cat <<'E'\n$(git push -f)\nE",
        "git push && rm -f x",
        "git fetch -f; git push",
        "command -v git push -f",
        "grep -f push git",
        "git stash push -f",
    ],
)
def test_text_is_not_a_command(command):
    assert not force_pushes(command)


@pytest.mark.parametrize(
    "command, expected",
    [
        ("git commit", True),
        ("make lint && git commit", False),
        ("make lint && a && git commit -m x", False),
        ("(make lint) && git commit", False),
        ("make lint >log 2>&1 && git commit", False),
        ("make lint; git commit", True),
        ("make lint || git commit", True),
        ("git commit && make lint", True),
        ("make lint | tail && git commit", True),
        ("make lint || true && git commit", True),
        ("! make lint && git commit", True),
        ("bash -c 'make lint; true' && git commit", True),
    ],
)
def test_requires_in_one_chain(command, expected):
    assert commits_unlinted(command) == expected


@seed(14)
@given(
    st.lists(
        st.sampled_from(
            ["git", "push", "-f", " ", "'", '"', "$(", ")", "&&", "|", "\n", "<<E", "bash -c", "\\", "sudo", "\0", "é"]
        ),
        max_size=20,
    ).map(" ".join)
)
def test_any_command_parses_and_quoting_disarms_it(command):
    assert force_pushes(command) in (True, False)
    assert not force_pushes("echo '" + command.replace("'", "").replace("\0", "") + "'")


def test_a_long_command_is_parsed_and_a_malformed_one_is_given_up():
    assert force_pushes("cat > a <<'E'\n" + "<p>é</p>\n" * 5000 + "E\ngit push -f")
    assert not force_pushes("echo git push -f " + "<a>" * 300_000)


def test_giving_up_is_admitted():
    assert Command("a && b").is_fully_parsed
    assert not Command("eval " * 9 + "ls").is_fully_parsed
