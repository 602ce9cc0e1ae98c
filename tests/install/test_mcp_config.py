import json

import pytest

pytest.importorskip("mcp")


def test_registering_keeps_other_entries(user):
    path = user.home / ".claude.json"
    path.write_text("{broken")
    user.run("init", "--mcp", "code", code=3)
    assert path.read_text() == "{broken"
    theirs = {"theme": "dark", "mcpServers": {"other": {"command": "x"}}}
    path.write_text(json.dumps(theirs))
    assert len(user.json("init", "--mcp", "code", "--mcp", "desktop")["mcp"]) == 2
    assert json.loads(path.read_text())["mcpServers"]["claude-memory"]["args"] == ["serve"]
    user.run("uninstall")
    assert json.loads(path.read_text()) == theirs
