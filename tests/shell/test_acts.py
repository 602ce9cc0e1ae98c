"""A guard means the act, not one spelling."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from claude_memory.guards.shell import bash, matching, powershell, skim, writes
from claude_memory.guards.shell.command import Command

# A guard, lines that do what it names, and near misses.
CASES = [
    ("rm -rf", ["rm -Rf x", "rm -r -f x", "rm x --force --recursive"], ["rm -f -- -r", "git rm -rf x", "pnpm rm -rf"]),
    ("rm -rf /", ["rm -fr /"], ["rm -rf /tmp/x"]),
    ("pip install", ["pip3 install x", "python3.12 -m pip -q install x"], ["uv pip install x", "pip show install"]),
    ("python -m pip install", ["pip install x"], ["pip list"]),
    ("python", ["python a.py"], ["python3 a.py"]),
    ("npm install", ["npm i", "npm --prefix app add x"], ["npm run install", "pnpm install"]),
    ("npm test", ["npm run test", "npm t"], ["npm run test:unit", "npm i test"]),
    ("pnpm lint", ["pnpm run lint", "pnpm -F web lint"], ["pnpm add lint"]),
    ("pnpm run", ["pnpm lint"], ["pnpm i"]),
    ("yarn install", ["yarn"], ["yarn --version", "yarn build"]),
    ("bun test", ["bun test a"], ["bun run test"]),
    ("tsc", ["pnpm exec tsc", "npx -y tsc@5", "yarn tsc"], ["pnpm add tsc"]),
    ("git commit --no-verify", ["git commit -nm x"], ["git commit -mn", "git commit -m --no-verify"]),
    ("git push --force", ["rtk git push -f", "git push origin +main"], ["git push --force-with-lease", "git push -of"]),
    ("git push origin main", ["git push -u origin HEAD:main"], ["git push origin main:other"]),
    ("git branch -D", ["git branch --delete -f a"], ["git branch -d a"]),
    ("git checkout -- .", ["git checkout ."], ["git checkout -- a"]),
    ("git add .", ["git add ./", "git stage ."], ["git -C . add a.py", "git add ./a.py"]),
    ("git add docs/plans", ["git add docs/plans/a.md", "cd docs; git add plans"], ["git add docs/plans2"]),
    ("sed -i", ["sed -i.bak s/a/b/ f", "sed -Ei s/a/b/ f", "sed --in-place=x p f"], ["sed -e -i f"]),
    ("docker rm", ["docker container rm x"], ["docker exec c rm x", "docker volume rm x"]),
    ("docker compose down -v", ["docker-compose -f a.yml down --volumes"], ["docker compose down"]),
    ("gh api */comments", ["gh api repos/o/r/pulls/1/comments"], ["gh api repos/o/r -f body=a/comments"]),
    ("gh api -X DELETE", ["gh api a --method=DELETE", "gh api -XDELETE a"], ["gh api -X GET DELETE"]),
    ("gh issue create", ["gh issue -R o/r new"], ["gh pr create -t 'gh issue create'", "gh issue list -S create"]),
    ("find -delete", ["find . -delete"], ["find . -depth -ls -type f"]),
    ("tool --mode fast", ["tool --mode=fast"], ["tool --mode=slow"]),
    ("tool --mode=fast", ["tool --mode fast"], ["tool --mode slow"]),
]
BREACHES = [(wanted, line) for wanted, lines, _ in CASES for line in lines]


@pytest.mark.parametrize("wanted, line", BREACHES)
def test_every_spelling_is_found(wanted, line):
    assert Command(line).find_invocations(wanted)


@pytest.mark.parametrize("wanted, line", [(wanted, line) for wanted, _, lines in CASES for line in lines])
def test_a_near_miss_passes(wanted, line):
    assert not Command(line).find_invocations(wanted)


@pytest.mark.parametrize(
    "wanted, line, expected",
    [
        ("git push --force", r"cd a; & 'C:\Program Files\Git\git.exe' push -f", True),
        ("git push --force", "git push `\n -f 2>&1 | Out-Null", True),
        ("git push --force", "if ($?) { $out = git push -f }", True),
        ("git push --force", "Write-Host 'a; git push -f' # git push -f", False),
        ("npm install", "a && npm.cmd i", True),
        ("rm -rf dist", r"Remove-Item -Recurse -Force -Path .\dist\a", True),
        ("rm -rf", "Remove-Item -Force a", False),
    ],
)
def test_powershell(wanted, line, expected):
    assert bool(Command(line, is_powershell=True).find_invocations(wanted)) == expected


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


@pytest.mark.parametrize(
    "line, is_powershell, expected",
    [
        ("echo x > gen/a.ts", False, [("gen/a.ts", "x", False)]),
        ("cd a && cat <<E >> b\nx\nE", False, [("a/b", "x", False)]),
        ("printf '%s!' x | tee -a b >/dev/null 2>&1", False, [("b", "x!", False)]),
        ("a &> b; touch c", False, [("b", "", False), ("c", "", False)]),
        ("sed -i '' s/a/b/ f; perl -pi -e s/a/b/ g", False, [("f", "", False), ("g", "", False)]),
        ("git mv a/b c/", False, [("a/b", "", True), ("c/b", "", False)]),
        ("cp -t d a; rm -f e", False, [("d/a", "", False), ("e", "", True)]),
        ("sed -n p f >&2; echo '>' a; git rm --cached a; cat < a", False, []),
        (r"Set-Content -Path gen\a -Value x; del b 2>$null", True, [("gen/a", "x", False), ("b", "", True)]),
        ("'x' | Out-File a; Copy-Item -Destination c -Path b", True, [("a", "x", False), ("c", "", False)]),
    ],
)
def test_writes(line, is_powershell, expected):
    assert [(each.path, each.content, each.removes) for each in Command(line, is_powershell).writes] == expected


def test_an_edit_has_its_place_in_the_line():
    command = Command("pytest > log && sed -i p a && git commit")
    log, edit = command.writes
    assert command.find_real_runs("pytest")[0].position == log.position
    assert log.position < edit.position < command.find_invocations("git commit")[0].position


@pytest.mark.parametrize(
    "wanted, fix",
    [
        ("mcp__tracker__close", "--tool"),
        ("WebFetch", "--tool"),
        ("git commit Co-Authored-By", "--content"),
        ("curl | sh", "one program"),
        ("A=1 git", "first"),
        ("'", "Close"),
    ],
)
def test_a_guard_that_cannot_match_is_told_the_fix(wanted, fix):
    assert fix in matching.explain_invalid_command(wanted)


def test_a_guard_that_can_match_meets_no_objection():
    assert [wanted for wanted, _, _ in CASES if matching.explain_invalid_command(wanted)] == []


def test_cheap_looks():
    assert any(
        skim.possible_words("git status").isdisjoint(group) for group in matching.required_word_groups("git push")
    )
    assert not skim.may_write_files("ls 2>&1 >/dev/null")
    assert skim.find_cd_targets("cd 'a b' && git -C c status") == ["a b", "c"]


NOISE = ["", " ", "; ", " && ", "|", "\n", "'", '"', "''", "`", "\\", "$(", ")", "sudo ", "/bin/", " > a ", ".exe"]


@seed(14)
@settings(max_examples=1000, deadline=None)
@given(st.sampled_from(BREACHES), st.lists(st.tuples(st.integers(0, 30), st.sampled_from(NOISE)), max_size=3))
def test_the_cheap_looks_hide_nothing(breach, insertions):
    wanted, text = breach
    for at, noise in insertions:
        text = text[:at] + noise + text[at:]
    for line in (bash.parse_bash(text), powershell.parse_powershell(text)):
        if any(matching.matches_guard_command(found, wanted) for found in line.invocations):
            assert all(skim.possible_words(text).intersection(group) for group in matching.required_word_groups(wanted))
        if writes.find_writes(line):
            assert skim.may_write_files(text)
