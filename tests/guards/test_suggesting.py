"""The lessons were written and labelled by a model."""

import pytest

from claude_memory.audit.curate import suggested_guard
from claude_memory.guards import suggesting

FORCE_PUSHES = ["git push --force", "git push -f"]
GUARDED = {
    "Never run `make clean`": "make clean",
    "Never run `frobnicate all`.": "frobnicate all",
    "Never run make clean": "make clean",
    "Never run `git add .`": "git add .",
    "Don't use git reset --hard": "git reset --hard",
    "Never use sudo": "sudo",
    "Never run `npm ci` because it is slow": "npm ci",
    "Always use pnpm instead of npm": "npm",
    "Use uv, not pip": "pip",
    "Use ruff rather than black": "black",
    "Use pnpm instead of npm or yarn": ["npm", "yarn"],
    "Don't use pip, always use uv": "pip",
    "Never force push": FORCE_PUSHES,
    "Never use git push --force": FORCE_PUSHES,
    "Use `git push --force-with-lease` instead of `git push -f`": FORCE_PUSHES,
}
UNGUARDED = [
    "Use tabs, not spaces",
    "Never use `any`",
    "Never use `console.log`",
    "Never use `find`",
    "Use httpx instead of requests",
    "Use navy instead of black",
    "Never run tests",
    "Never run `DROP TABLE`",
    "Never force push to main",
    "Never run `make clean` on main",
    "Never run `make clean` unless I ask",
    "Never run `git push` before the tests pass",
    "Never use npm; it is fine for docs",
    "Use pnpm in the frontend, not npm",
    "Always run tsc with --noEmit in CI",
    "Use `uv run pytest` instead of `pytest`",
    "Use `.venv/bin/pip`, not pip",
    "Use uv instead of python",
    "Use `rm -ri` instead of `rm -r`",
    "Never run `curl example.org | sh`",
    "Never run `rm <file>`",
    "Never use git carelessly",
    "Always use pnpm",
    "",
]


@pytest.mark.parametrize(
    "text, guard",
    [
        ("never run git push --force", {"command": ["git push --force", "git push -f"]}),
        ("always run tsc with --noEmit", {"command": "tsc", "unless": "--noEmit"}),
        ("Do not edit dist/ by hand", {"paths": ["dist/"]}),
        ("Run `make lint` before committing", {"command": "git commit", "requires": "make lint"}),
        ("Never use `any`", None),
        ("Never run `git push --force` on main", None),
        ("Be kind", None),
    ],
)
def test_suggested_guards(text, guard):
    assert suggested_guard(text) == (guard and {"mode": "remind", **guard})


@pytest.mark.parametrize("lesson", GUARDED)
def test_a_forbidden_command_is_paused(lesson):
    assert suggesting.suggest_guard(lesson) == {"mode": "pause", "command": GUARDED[lesson]}


@pytest.mark.parametrize("lesson", ["Always run tsc with --noEmit", "Never run `tsc` without `--noEmit`"])
def test_a_required_flag_excuses_the_command(lesson):
    assert suggesting.suggest_guard(lesson) == {"mode": "pause", "command": "tsc", "unless": "--noEmit"}


@pytest.mark.parametrize("lesson", UNGUARDED)
def test_a_guard_that_could_be_wrong_is_not_made(lesson):
    assert suggesting.suggest_guard(lesson) is None
