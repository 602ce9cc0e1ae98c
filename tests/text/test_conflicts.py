"""The pairs are model-labelled."""

import itertools
import subprocess
import sys

import pytest

from claude_memory.text import conflicts, sameness, stances


def table(rows):
    return [tuple(row.split(" / ")) for row in rows.strip().splitlines()]


OPPOSITE = [
    ("always squash commits", "never squash commits"),
    ("use tabs, not spaces", "use spaces, not tabs"),
    ("use tabs", "use spaces"),
    ("sign every tag", "don't sign tags"),
    ("wrap errors with context", "avoid wrapping errors with context"),
    ("release with a changelog", "release without a changelog"),
    ("prefer hooks over classes", "prefer classes over hooks"),
    ("prefer records to tuples", "prefer tuples to records"),
    ("use httpx rather than urllib", "use urllib rather than httpx"),
    ("use yarn instead of npm", "use npm"),
    ("build images before pushing tags", "push tags before building images"),
    ("seed data before the migration", "seed data after the migration"),
    ("merge feature into develop", "merge develop into feature"),
    ("enable source maps", "disable source maps"),
    ("turn telemetry on", "turn telemetry off"),
    ("keep fields private", "keep fields public"),
    ("retry three times", "retry 5 times"),
    ("target Python 3.11", "target Python 3.12"),
    ("name files in camelCase", "name files in snake_case"),
    ("必须使用分号", "不要使用分号"),
] + table("""
Never run npm / Always use npm
Never use pnpm / Use pnpm instead of npm
Use single quotes, not double quotes / Use double quotes, not single quotes
Use bun instead of pnpm / Use pnpm instead of npm
Use bun instead of npm / Use pnpm instead of npm
Indent with tabs / Indent with spaces
limit line length to 88 / limit line length to 120
Use pnpm / Use yarn
Reply in German / Reply in English
Use yarn / Use pnpm instead of npm
Use bun instead of npm for installs / Use npm for installs
Use Valibot instead of Zod / Use Zod instead of Yup
Use httpx instead of requests / Use aiohttp instead of requests
Use single quotes / Use double quotes
Use absolute imports / Use relative imports
Keep answers short / Keep answers long
Write comments in French / Write comments in Spanish
Sort results in ascending order / Sort results in descending order
Set strict to true / Set strict to false
Show line numbers / Hide line numbers
Allow force pushes / Forbid force pushes
Include the stack trace in reports / Exclude the stack trace from reports
Pin dependencies / Unpin dependencies
Never amend commits / Always amend commits
Do not add docstrings to tests / Add docstrings to tests
In tests, never mock the clock / In tests, mock the clock
No emoji in commit messages / Use emoji in commit messages
Stop using barrel files / Use barrel files
Never merge without review / Merge without review
Never squash unless asked / Always squash unless asked
Prefer composition over inheritance / Prefer inheritance to composition
Convert tabs to spaces / Convert spaces to tabs
Write tests before code / Write code before tests
Indent with 2 spaces / Indent with 4 spaces
Set the timeout to 30 seconds / Set the timeout to 60 seconds
Keep functions under 20 lines / Keep functions under 50 lines
Set the timeout for tests to 30 seconds / Set the timeout for tests to 90 seconds
Don't use npm, use pnpm / Use npm
Use Node 20 / Use Node 22
Use LF line endings / Use CRLF line endings
Install packages with pip / Install packages with uv
Use British spelling / Use American spelling
Never push to main / Push to main
Use named exports instead of default exports / Use default exports
""")
DOUBTFUL = table("""
Use Zod for validation / Use Valibot for validation
Use Postgres / Use SQLite
Use ruff / Use black
Use const instead of var / Use let instead of var
Prefer const over let / Prefer let over var
Never use mocks / Use mocks in tests
Always write tests / Never write flaky tests
Run the tests before merging / Run the tests after merging
Run the tests with the cache / Run the tests without the cache
Copy the dump to the server / Copy the dump from the server
Don't comment every function / Comment functions
Keep public fields / Keep private fields
Fields not marked optional: mark them / Mark fields optional
Never deploy on Friday / Deploy by Friday
Write sync handlers / Write async handlers
""")
COMPATIBLE = [
    ("document service 1 fully", "document service 2 fully"),
    ("just run unit tests", "always run unit tests"),
    ("call it getUserID", "call it getUserId"),
    ("name it MAX_SIZE", "name it max_size"),
    ("write C++ headers first", "write C# headers first"),
    ("delete branches with git branch -d", "delete branches with git branch -D"),
    ("run git add .", "run git add"),
    ("write tests", "don't write flaky tests"),
    ("never commit secrets", "always commit lockfiles"),
    ("never disable strict mode", "enable strict mode"),
    ("never merge without review", "merge after review"),
    ("run lint before tests", "run tests after lint"),
    ("use fixtures for setup", "use factories for setup"),
    ("indent Go with tabs", "indent Python with spaces"),
    ("don't always retry", "don't retry"),
    ("use plan A first", "use plan first"),
    ("prefer rebase over merge", "use rebase, not merge"),
    ("timeout is 1.5 seconds for reads", "timeout is 15 seconds for writes"),
] + table("""
Ask before deploying to production / Ask before deploying to staging
Run the tests on Postgres / Run the tests on SQLite
Back up on Monday / Back up on Friday
Validate JSON input / Validate YAML input
Support light mode / Support dark mode
Document public functions / Document private functions
Prefer returning X to help the caller / Return X to help callers
Prefer records to tuples / Prefer records over tuples
Deploy to staging / Deploy to production
Never push to main / Never push to develop
Never use npm / Never use yarn
Never use npm / Use pnpm instead of npm
Use ruff instead of flake8 / Use ruff instead of black
Use single quotes, not double quotes / Never use double quotes
Use type hints for public functions / Use type hints for private functions
Use timeouts in sync code / Use timeouts in async code
Use corepack with pnpm / Use corepack with yarn
Test with npm / Test with yarn
Test on Python 3.11 / Test on Python 3.12
Support Node 20 / Support Node 22
Expose port 80 / Expose port 443
Translate the docs into German / Translate the docs into French
Trim leading whitespace / Trim trailing whitespace
Handle uppercase input / Handle lowercase input
Accept tabs / Accept spaces
Ask before you add a dependency / Ask before you remove a dependency
Log when users enable sharing / Log when users disable sharing
Update the docs when you add a flag / Update the docs when you remove a flag
Never skip tests / Always run tests
Never run migrations / Always write migrations
Don't forget to sign tags / Always sign tags
Never push before review / Push after review
Never merge main into release / Never merge release into main
Never merge release into main / Merge main into release
Never deploy without approval / Deploy with approval
Don't commit unless asked / Commit when asked
Warn if the cache is writable / Warn if the cache is not writable
Avoid var and use let / Use let, avoid var
Never use `for` loops / Use `while` loops
Never push to other branches / Push to your own branches
Use locks to avoid races / Use locks for races
Stop containers / Use containers
Delete local branches / Delete remote branches
Use a spinner for waits over 2 seconds / Use a spinner for waits over 5 seconds
Lint bash scripts / Lint zsh scripts
Use black / Use mypy
Check the first row / Check the last row
Reply in German to customers / Reply in English to developers
Use tabs in Makefiles / Never use tabs in YAML
Escape single quotes / Escape double quotes
""")


def clash(one, other):
    mine, theirs = stances.parse_stance(one), stances.parse_stance(other)
    assert conflicts.grade_contradiction(mine, theirs) is conflicts.grade_contradiction(theirs, mine)
    return conflicts.grade_contradiction(mine, theirs)


@pytest.mark.parametrize("one, other", OPPOSITE)
def test_reversals_conflict_and_never_merge(one, other):
    assert sameness.duplicate_key(one) != sameness.duplicate_key(other)
    assert clash(one, other) is conflicts.Contradiction.CLEAR


@pytest.mark.parametrize("one, other", COMPATIBLE)
def test_different_rules_neither_merge_nor_conflict(one, other):
    assert sameness.duplicate_key(one) != sameness.duplicate_key(other)
    assert clash(one, other) is None


@pytest.mark.parametrize("one, other", DOUBTFUL)
def test_rules_that_might_both_hold_are_doubtful(one, other):
    assert clash(one, other) is conflicts.Contradiction.DOUBTFUL


def test_stances_that_clash_share_a_neighbourhood():
    parsed_stances = {stances.parse_stance(text) for pair in OPPOSITE + DOUBTFUL + COMPATIBLE for text in pair}
    for one, other in itertools.combinations(parsed_stances, 2):
        if conflicts.grade_contradiction(one, other):
            assert set(conflicts.bucket_keys(one)) & set(conflicts.bucket_keys(other))


def test_neighbourhoods_are_the_same_in_another_process():
    code = (
        "from claude_memory.text import conflicts, stances; "
        "print(conflicts.bucket_keys(stances.parse_stance('Use bun, not npm, in CI')))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], env={"PYTHONHASHSEED": "7"}, text=True)
    assert printed.strip() == str(conflicts.bucket_keys(stances.parse_stance("Use bun, not npm, in CI")))


def test_packing_loses_nothing():
    for text in itertools.chain.from_iterable(OPPOSITE + COMPATIBLE):
        assert stances.unpack_stance(stances.parse_stance(text).pack()) == stances.parse_stance(text)
