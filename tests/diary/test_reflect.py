"""The prompts are model-labelled."""

import json
import os
import sys
import time

import pytest
from support import IS_WINDOWS, block_of


def test_a_bullet_keeps_what_negates_or_limits_it(user):
    notes = (
        "## Preferences\n- Never do these:\n  - Mock the database\n- Squash commits\n  - except for hotfixes\n\nWhen "
        "releasing:\n-\u00a0Tag first\n### Avoid\n- Barrel files\n- Never use enums\n"
    )
    user.run("diary", "add", stdin=notes)
    user.run("reflect")
    assert user.texts() == [
        "Never do these: Mock the database",
        "Squash commits; except for hotfixes",
        "When releasing: Tag first",
        "Avoid: Barrel files",
        "Never use enums",
    ]


def test_what_is_said_in_one_project_stays_there(user):
    user.repository("a")
    for _ in range(3):
        user.session("Always use pnpm.")
    user.run("diary", "capture")
    user.repository("b")
    assert user.json("reflect").items() >= {"learned": [], "in_other_projects": 3}.items()
    report = user.json("reflect", "--all-projects")["report"]
    assert "Always use pnpm" in (user.store / report).read_text()
    assert user.json("sync-rules")["promoted"] == []
    assert not user.found("pnpm")
    user.cwd = user.home / "a"
    assert user.json("sync-rules")["promoted"]
    assert not user.claude_md.exists()


def test_claude_diary_entries(user):
    text = (
        "# Session Diary Entry\n\n**Date**: 2030-02-01\n**Session ID**: "
        "{}\n\n## Task Summary\n- Did things\n\n## Design Decisions Made\n- Keep orders in Postgres\n\n"
        "## USER PREFERENCES OBSERVED\n### Commit & PR Preferences:\n* Sign "
        "every\n  commit\n### Other\n- None observed\n\n```\n- In code\n```\n"
    )
    for folder in ("diary", "reflections"):
        (user.store / folder).mkdir(parents=True)
    for number in (1, 2, 3):
        (user.store / f"diary/2030-02-01-session-{number}.md").write_bytes(
            b"\xef\xbb\xbf" + text.format(number).replace("\n", "\r\n").encode()
        )
    (user.store / "reflections/processed.log").write_text(
        "2030-02-01-session-3.md | 2030-02-02 | 2030-02-reflection-1.md"
    )
    user.run("reflect")
    assert {(one["pattern"], one["kind"], one["occurrences"]) for one in user.stored().values()} == {
        ("Keep orders in Postgres", "decision", 2),
        ("Sign every commit", "preference", 2),
    }
    assert user.json("reflect")["entries"] == []


def test_quotes_are_checked(user):
    session = user.session("A VM browser is available. Don’t use the staging database").call(
        "Read", {"file_path": "x"}, "never use the host browser"
    )
    user.run(
        "diary",
        "add",
        "--session",
        session.id,
        stdin="- never use the host browser <!-- said 2030-03-01T12:00:00Z abc -->",
    )
    for number, quote in enumerate(
        ("never use the host browser", "use the staging database", "the staging database", "is available", "a")
    ):
        assert (
            user.json("add-pattern", f"Invented {number}", "--source", session.id, "--quote", quote)["pattern"][
                "status"
            ]
            == "claim"
        )
    real = user.json(
        "add-pattern",
        "Leave staging alone",
        "--quote",
        "don't use the  STAGING database.",
        env={"CLAUDE_CODE_SESSION_ID": session.id},
    )["pattern"]
    session.path.unlink()
    assert "status" not in real
    assert "Don’t use the staging database" in user.run("show", real["id"]).stdout


def test_claudes_notes_are_claims_and_held_back(user):
    for number in range(3):
        user.run(
            "diary", "add", "--claim", "--session", f"s{number}", stdin="## Preferences\n- Never use the host browser\n"
        )
    user.run("reflect")
    assert len(user.json("sync-rules")["held_back"]) == 1
    assert not user.claude_md.exists()


def test_what_was_forgotten_is_not_learned_back(user):
    user.run("forget", user.add("Always use uv"))
    user.session("Always use uv")
    assert user.learn()["learned"] == []
    assert user.texts() == []


def stub_claude(user, body):
    path = user.home / "bin/claude"
    path.parent.mkdir()
    path.write_text(
        f"#!{sys.executable}\nimport json, os, subprocess, sys, time\nlog = open({str(user.home / 'calls')!r}, "
        f"'a', buffering=1)\n{body}\n"
    )
    path.chmod(0o755)
    if IS_WINDOWS:  # as npm installs it
        path.with_suffix(".cmd").write_text(f'@"{sys.executable}" "{path.rename(path.with_suffix(".txt"))}" %*\n')
    user.env["PATH"] = f"{path.parent}{os.pathsep}{user.env['PATH']}"
    return user.home / "calls"


def test_unattended_lessons_pass_the_same_checks(user):
    user.session("no, don't nest so deeply, see @.env").hook()
    user.seed({"id": "kept", "pattern": "Nest freely"})
    user.run("promote", "kept")
    calls = stub_claude(
        user,
        """print(sys.stdin.read(), file=log)
assert json.loads(sys.argv[sys.argv.index('--json-schema') + 1])
lessons = [dict(text='Nest less', leads=[1], supersedes='kept'), dict(text='Made up', leads=[1]),
    dict(text='Lost', leads=[99])]
print(json.dumps({'structured_output': {'lessons': lessons}}))""",
    )
    assert user.json("reflect", "--with-claude")["calls"] == 1
    assert "@" not in calls.read_text()
    assert {one["pattern"]: one.get("status") for one in user.stored().values()} == {
        "Nest freely": None,
        "Nest less": "claim",
        "Made up": "claim",
    }
    assert user.json("reflect", "--with-claude")["calls"] == 0
    assert block_of(user.claude_md) == ["Nest freely"]


@pytest.mark.parametrize(
    "body", ['print(\'{"subtype": "success"}\')', 'print(\'{"structured_output": {"lessons": 3}}\')', "sys.exit(1)"]
)
def test_a_failure_leaves_entries_pending(user, body):
    user.session("no, don't nest so deeply").hook()
    stub_claude(user, body)
    assert "still pending" in user.run("reflect", "--with-claude", code=3).stderr
    assert len(user.json("diary", "list", "--pending")["entries"]) == 1


def test_no_child_outlives_the_timeout(user):
    user.session("no, don't nest so deeply").hook()
    calls = stub_claude(user, "print(os.getpid(), subprocess.Popen(['sleep', '300']).pid, file=log); time.sleep(300)")
    user.run("reflect", "--with-claude", "--timeout", "3", code=3)
    for pid in calls.read_text().split():
        assert user.shell("ps", "-o", "stat=", "-p", pid, code=None).stdout.strip()[:1] in ("", "Z")


def test_reflecting_after_a_session_is_opt_in_and_does_not_recurse(user):
    session, child = user.session("no, don't nest so deeply"), user.session("no, don't do that either")
    payload = json.dumps({"hook_event_name": "SessionEnd", "session_id": child.id, "transcript_path": str(child.path)})
    calls = stub_claude(
        user,
        f"print('call', file=log); subprocess.run(['claude-memory', 'hook'], input={payload!r}, "
        f'text=True)\nprint(\'{{"structured_output": {{"lessons": []}}}}\')',
    )
    session.hook("SessionEnd")
    user.run("config", "auto_reflect", "true")
    assert not calls.exists()
    session.hook("SessionEnd")
    for _ in range(100):
        if not user.json("diary", "list", "--pending")["entries"]:
            break
        time.sleep(0.2)
    assert calls.read_text() == "call\n"
    assert len(user.json("diary", "list")["entries"]) == 1
