"""A hand-written CLAUDE.md, and guards for its lines."""

import json

import pytest

FORCE, LINT = "Never force push to a shared branch", "Run `npm run lint` before every commit"
DENY_FORCE_PUSH = {"mode": "deny", "command": "git push --force"}


@pytest.fixture
def claude_md(user):
    path = user.repository() / "CLAUDE.md"
    path.write_text(f"# Rules\n\n- {FORCE}\n- {LINT}\n")
    return path


def listed_lines(user):
    return {line["text"]: line["id"] for line in user.json("curate", "--dry-run")["lines"]}


def apply_guards(user, guards, *options, **more):
    ids = listed_lines(user)
    batch = [{"line": ids.get(text, text), "guard": guard} for text, guard in guards.items()]
    return user.run("curate", "--apply", "-", *options, stdin=json.dumps(batch), **more)


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def is_force_push_denied(user):
    return user.bash("git push --force").get("permissionDecision") == "deny"
