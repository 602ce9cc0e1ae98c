import json

import pytest
from support import AGENT, block_of, edit_json


@pytest.mark.parametrize(
    "setting", [("hooks_off", "guards"), ("exclude_projects", "/x"), ("workspaces", '{"a": ["/x"]}')]
)
def test_an_agent_needs_consent(user, setting):
    assert "--yes" in user.run("config", *setting, env=AGENT, code=2).stderr
    user.run("config", *setting, "--yes", env=AGENT)
    user.run("undo", env=AGENT, code=2)
    user.run("undo", "--yes", env=AGENT)


def test_an_agent_is_not_shown_excluded_folders(user):
    user.run("config", "exclude_projects", "~/zanzibar")
    user.run("config", "workspaces", '{"all": ["~/zanzibar"]}')
    assert "zanzibar" not in user.run("config", env=AGENT).stdout


def test_two_settings_from_the_home_folder(user):
    user.run("config", "exclude_projects", "~/secret")
    user.run("config", "hooks_off", "capture")
    assert user.json("config")["settings"]["hooks_off"] == ["capture"]


@pytest.mark.parametrize(
    "setting", ["risk_levels 6 3 1", "risk_levels 1 2 nan", "prune_strategy random", "brief_tokens 0", "hook_off x"]
)
def test_bad_values_are_refused(user, setting):
    user.run("config", *setting.split(), code=2)


def test_a_misspelt_name_is_reported_and_the_rest_hold(user):
    user.add("Sign tags")
    (user.store / "settings.json").write_text(json.dumps({"exclude_project": ["/x"], "brief_tokens": 9}))
    done = user.run("config")
    assert "Did you mean `exclude_projects`?" in done.stderr
    assert "brief_tokens = 9" in done.stdout


def test_an_older_stores_prune_strategy_still_opens(user):
    user.rule("Sign tags")
    edit_json(user.rules_file, lambda document: document["sync_settings"].update(prune_strategy="lru"))
    user.run("sync-rules")
    assert block_of(user.claude_md) == ["Sign tags"]


@pytest.mark.parametrize(
    ("name", "values"), [("exclude_projects", ["/a", "/b"]), ("hooks_off", ["capture", "approval"])]
)
def test_turning_a_second_thing_off_leaves_the_first_off(user, name, values):
    for value in (*values, *values):
        user.run("config", name, value)
    assert len(user.json("config", name)["settings"][name]) == 2
    assert len(user.json("config", name, json.dumps(values[:1]))["settings"][name]) == 1


def test_adding_to_a_list_keeps_it_while_another_setting_is_wrong(user):
    user.run("config", "exclude_projects", user.home / "one")
    edit_json(user.store / "settings.json", lambda settings: settings.update(brief_tokens="lots"))
    user.run("config", "exclude_projects", user.home / "two")
    written = json.loads((user.store / "settings.json").read_text())["exclude_projects"]
    assert written == [str(user.home / "one"), str(user.home / "two")]
