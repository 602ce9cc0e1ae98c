"""The prompts are model-labelled."""

import json
import os
import sys
import time

import pytest
from support import IS_WINDOWS, block_of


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
