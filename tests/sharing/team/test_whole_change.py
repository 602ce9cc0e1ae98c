import pytest
from helpers.guards import commit_files, team_rule, write_files


@pytest.fixture
def findings(user, faultless_team_shop):
    """Shares the guard, makes the change, and returns what `check --against` finds."""

    def check(guard, change):
        team_rule(user, guard)
        commit_files(user, {"src/a.js": "/*\n*/\nlet a\n", "db/1.sql": "a\nb\n"})
        write_files(user, change)
        found = user.json("check", "--against", "HEAD", code=None)["findings"]
        return [(finding["kind"], finding["file"], finding["line"]) for finding in found]

    return check


@pytest.mark.parametrize("subject", ["--on finish", "--command 'git commit'"])
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"src/a.js": "let b\n"}, [("violation", "src/a.js", 1)]),
        ({"src/a.js": "let b\n", "tests/a.js": "a"}, []),
        ({"src/a.js": "// A comment\nlet a\n"}, []),
        ({"db/2.sql": "a"}, []),
    ],
)
def test_a_required_edit(findings, subject, change, expected):
    assert findings(f"{subject} --path src/** --requires 'Edit tests/**'", change) == expected


def test_committed_files(findings):
    found = findings("--path db/** --committed-files", {"db/1.sql": "a\n", "db/2.sql": "a"})
    assert found == [("violation", "db/1.sql", 1)]


def test_code_only(findings):
    found = findings("--content eval --code-only", {"src/a.js": "/*\nno eval\n*/\nlet a\neval(a)\n"})
    assert found == [("violation", "src/a.js", 5)]


def test_the_files_of_a_commit(findings):
    found = findings("--command 'git commit' --path dist/", {"dist/a.js": "a", "src/b.js": "a"})
    assert found == [("violation", "dist/a.js", 1)]


def test_a_second_look_only_warns(user, findings):
    found = findings("--on finish --path *.js --content //", {"src/a.js": "let a\n// New\n"})
    assert found == [("second-look", "src/a.js", 2)]
    assert user.run("check", "--against", "HEAD", "--github").stdout.startswith("::warning file=src/a.js,line=2")
