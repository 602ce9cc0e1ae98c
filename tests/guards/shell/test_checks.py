import pytest

from claude_memory.guards.shell.command import Command


@pytest.mark.parametrize(
    ("line", "required"),
    [
        ("docker compose exec web pytest", "pytest"),
        ("docker run --rm -v .:/app image python -m pytest -q", "pytest"),
        ("mise exec -- pytest", "pytest"),
        ("sudo ./in-container.sh --tty .venv/bin/pytest tests", "pytest"),
        ("kubectl exec pod -- npm test", "npm run test"),
        ("nix-shell --run 'cd app && make lint'", "make lint"),
        ("docker compose exec web sh -c 'pytest -q'", "pytest"),
        ("dotenv -e .env.test -- go test ./...", "go test"),
    ],
)
def test_a_check_is_found_behind_any_wrapper(line, required):
    assert [run.decides_status for run in Command(line).find_real_runs(required)] == [True]


@pytest.mark.parametrize(
    "line",
    [
        "echo pytest",
        "which pytest",
        "grep -r pytest",
        "pip install pytest",
        "python -m pip show pytest",
        "uv add --dev pytest",
        "pixi add pytest",
        "conda create -n a pytest",
        "docker compose exec web pip install pytest",
        "docker compose exec web grep -r pytest",
        "docker compose logs pytest",
        "docker compose exec -d web pytest",
        "ruff check tests/pytest",
        "realpath .venv/bin/pytest",
        "git commit -m pytest",
        "git checkout -b pytest",
        "mise exec -- pytest --version",
        "ssh box 'pytest || true'",
        "notify-send 'run pytest now'",
    ],
)
def test_a_mention_of_a_check_is_no_run(line):
    assert Command(line).find_real_runs("pytest") == []
