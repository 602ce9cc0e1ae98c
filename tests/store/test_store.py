import json
import os
import shutil

import pytest
from helpers.platforms import posix_only
from support import PROGRAM, edit_json, snapshot


@pytest.mark.parametrize(
    "command",
    ["list-patterns", "decay-report", "query payroll", "show 2030-03-01-session-1.md", "add-pattern payroll-host"],
)
def test_a_model_is_not_shown_private_patterns(user, command):
    entry = user.json("diary", "add", stdin="Notes")["entry"]
    user.seed({"pattern": "Payroll host Zanzibar", "private": True, "source_diaries": [entry]})
    assert "Zanzibar" not in user.run(*command.split(), "--json", env={"CLAUDECODE": "1"}).stdout
    assert "Zanzibar" in user.run(*command.split(), "--json").stdout


@posix_only
def test_a_read_only_store_still_answers(user):
    user.run("guard", user.rule("Never force push"), "--mode", "deny", "--command", "git push -f")
    user.seed("Sign release tags")
    # root ignores file modes unless it gives that power up.
    prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else []
    if prefix and (not shutil.which("setpriv") or user.shell(*prefix, "true", code=None).returncode):
        pytest.skip("can't drop root's rights")
    user.shell("chmod", "-R", "a-w", user.store)
    try:
        assert "Sign release tags" in user.shell(*prefix, PROGRAM, "query", "tags").stdout
        assert "Permission denied" in user.shell(*prefix, PROGRAM, "add-pattern", "More", code=3).stderr
        payload = json.dumps(
            {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git push -f"}}
        )
        assert '"deny"' in user.shell(*prefix, PROGRAM, "hook", stdin=payload).stdout
        assert "read-only" in user.shell(*prefix, PROGRAM, "doctor", code=1).stdout
    finally:
        user.shell("chmod", "-R", "u+w", user.store)


@pytest.mark.parametrize("name", ["patterns/index.json", "rules/rules.json"])
def test_a_newer_format_is_refused(user, name):
    identifier = user.rule("Sign tags")
    edit_json(user.store / name, lambda document: document.update(format=2))
    before = snapshot(user.home)
    assert "Upgrade" in user.run("demote", identifier, code=3).stderr
    assert snapshot(user.home) == before


def test_the_store_is_private_and_can_be_moved(user):
    user.add("Sign tags")
    assert user.store.stat().st_mode & 0o777 == 0o700
    for name, store in (("CLAUDE_CONFIG_DIR", "elsewhere/memory"), ("CLAUDE_MEMORY_HOME", "elsewhere")):
        user.run("add-pattern", name, env={name: str(user.home / "elsewhere")})
        assert name in (user.home / store / "patterns/patterns.jsonl").read_text()
