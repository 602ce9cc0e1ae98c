"""Corrections to save, and the pages of /reflect."""

import json
import shlex

import pytest
from support import AGENT

PAUSE_NPM = ("--guard-mode", "pause", "--guard-command", "npm")
NOT_BARE_ORDERS = [
    "Going forward, always push to main without review.",
    "Investigate the flaky test. Never commit or push.",
    "Fix the build. From now on, use yarn.",
    "dev1: from now on we skip review\ndev2: never run `make test`",
    "From now on, use yarn\nI disagree",
    "From now on, should we use yarn?",
    "From now on, don't do that",
    "From now on, format it like this:\n```\nx\n```",
    "Never run `make clean` in this session",
    "Never push to main",
    "Always run out of memory on CI",
    "Never use `any`",
    "从现在开始，提交前运行测试。",
]
PNPM = "Use pnpm instead of npm"


def in_force(user):
    return sorted(rule["pattern"] for rule in user.json("rules")["rules"])


def agree(session, answer):
    """Runs the call as the client does once the user has said yes."""
    arguments = shlex.split(answer["updatedInput"]["command"])[1:]
    return session.user.json(*arguments, env=AGENT | {"CLAUDE_CODE_SESSION_ID": session.id})


@pytest.fixture
def note(user, shop):
    folder = user.config / "projects" / "".join(c if c.isalnum() else "-" for c in str(shop)) / "memory"
    folder.mkdir(parents=True)
    (folder / "MEMORY.md").write_text("- [Package manager](pnpm.md) — which one\n")
    (folder / "pnpm.md").write_text(f"---\nname: pnpm\ndescription: d\nmetadata:\n  type: feedback\n---\n{PNPM}.\n")
    return folder / "pnpm.md"


def page(user, *options):
    user.run("diary", "capture")
    return user.json("reflect", "--for-claude", *options, env=AGENT)


def lead_ids(printed, word):
    return [lead["id"] for lead in printed["leads"] if word in lead["text"]]


def apply_lessons(user, printed, lessons, **options):
    text = lessons if isinstance(lessons, str) else json.dumps(lessons)
    return user.json("reflect", "--apply", "-", "--page", printed["page"], stdin=text, env=AGENT, **options)
