import json
import os
import sys

import pytest
from support import ROOT, edit_json, snapshot

from claude_memory import __version__
from claude_memory.clients import OTHER_CLIENT_NAMES

on_posix = pytest.mark.skipif(sys.platform == "win32", reason="they are set up only where there is an sh")


@on_posix
@pytest.mark.parametrize("client", OTHER_CLIENT_NAMES)
def test_uninstalling_leaves_the_agents_files_as_they_were(user, client):
    home = user.home / f".{client}"
    (home / "skills/rules").mkdir(parents=True)
    (home / "skills/rules/SKILL.md").write_text("The user's own\n")
    for name in ("hooks.json", "settings.json"):
        (home / name).write_bytes(b'\xef\xbb\xbf{"hooks":{"Stop":[{"hooks":[{"command":"say done"}]}]}}\r\n')
    before = snapshot(home)
    assert f"--client {client}" in user.run("init").stdout
    said = user.run("init", "--client", client)
    assert ("add-pattern" in said.stderr and "--yes" in said.stdout) == (client != "copilot")
    assert not list(home.glob("rules/*")) + list(home.glob("policies/*"))
    user.run("init", "--client", client, "--yes")
    assert user.json("init", "--client", client)["agents"][0]["files"] == []
    assert b"say done" in (home / "hooks.json").read_bytes()
    findings = user.json("doctor", code=None)["findings"]
    assert ["not trusted" in one["message"] for one in findings] == ([True] if client == "codex" else [])
    user.run("uninstall")
    assert snapshot(home) == before
    assert not os.path.exists(home / "extensions")


@pytest.mark.parametrize("folder", [".codex-plugin", ".github/plugin"])
def test_each_plugin_manifest_has_this_version_and_hooks_that_cannot_fail(folder):
    manifest = json.loads((ROOT / folder / "plugin.json").read_text())
    lines = [line for line in (ROOT / manifest["hooks"]).read_text().splitlines() if "other.sh" in line]
    assert manifest["version"] == __version__
    assert len(lines) == 7
    assert all("|| true" in line for line in lines)


@on_posix
def test_a_hook_that_the_user_put_beside_ours_stays(user):
    user.run("init", "--client", "codex")
    path = user.home / ".codex/hooks.json"
    assert (path.parent / "claude-memory.installed.json").stat().st_mode & 0o077 == 0  # It may quote that file.
    edit_json(path, lambda file: file["hooks"]["Stop"][0]["hooks"].append({"command": "say done"}))
    user.run("uninstall", "--client", "codex")
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": [{"command": "say done"}]}]}}
