import json
import shutil

import pytest
from support import ROOT


def test_init_says_what_teammates_get_and_can_enable_the_plugin(user, shop_with_folders):
    assert "no guard stops their calls" in user.run("init", "--project").stdout
    settings = shop_with_folders / ".claude/settings.json"
    settings.write_text('{"model": "opus"}')
    for source in ("https://me:secret@example.com/x.git", "nonsense"):
        user.run("init", "--project", "--team-plugin", source, code=2)
    assert "Commit .claude/settings.json" in user.run("init", "--project", "--team-plugin", "acme/memory").stdout
    assert json.loads(settings.read_text()) == {
        "model": "opus",
        "extraKnownMarketplaces": {"claude-memory": {"source": {"source": "github", "repo": "acme/memory"}}},
        "enabledPlugins": {"tell-once@claude-memory": True},
    }


def test_an_ignored_rules_file_is_pointed_out(user):
    (user.repository() / ".gitignore").write_text(".claude/\n")
    assert ".gitignore:1" in user.run("init", "--project").stderr


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflow_template(user):
    assert not user.shell("actionlint", ROOT / "templates/github-workflow.yml").stdout
