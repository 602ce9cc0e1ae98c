import json

import pytest
from support import snapshot


@pytest.mark.parametrize(
    "suffix", [" (Ann's conflicted copy 2030-03-01)", ".sync-conflict-20300301-120000-ABCDEFG", " 2", "-LAPTOP-7Q"]
)
def test_conflict_copies(user, suffix):
    user.add("Sign tags")
    session = user.session("The build is slow")
    session.hook()
    copy = user.patterns_file.with_stem("patterns" + suffix)
    copy.write_text(user.patterns_file.read_text() + json.dumps({"pattern": "Keep commits small"}))
    (user.store / f"diary/2030-03-01-session-1{suffix}.md").write_text(session.entry().replace(session.id, "other"))
    rules = user.rules_file.with_stem("rules" + suffix)
    user.rule("Pin versions")
    rules.write_text(json.dumps({"rules": [{"rule": "Squash commits"}]}))
    assert user.run("doctor", code=1).stdout.count("conflict copy") == 3
    before = snapshot(user.store)
    user.git("init", "-q", "--bare", "remote.git")
    user.run("sync-store", user.home / "remote.git")
    assert {name: data for name, data in snapshot(user.store).items() if suffix in name} == {
        name: data for name, data in before.items() if suffix in name
    }
    for path in (copy, rules):
        user.run("import", path)
    assert {rule["pattern"] for rule in user.json("rules")["rules"]} == {
        "Sign tags",
        "Pin versions",
        "Keep commits small",
        "Squash commits",
    }
