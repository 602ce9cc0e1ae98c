import json

from helpers.rules import RULES
from support import day


def test_an_older_rules_file_opens_as_it_is(user):
    (identifier,) = user.seed("use conventional commit format")
    user.rules_file.parent.mkdir()
    rule = {
        "id": identifier,
        "category": "git",
        "rule": "use conventional commit format",
        "confidence": 0.85,
        "occurrences": 5,
        "promoted_at": day(0),
        "x": 1,
    }
    user.rules_file.write_text(json.dumps({"rules": [rule], "note": "mine"}))
    user.rule("Sign tags")
    document = json.loads(user.rules_file.read_text())
    assert rule in document["rules"]
    assert document["note"] == "mine"


def test_a_linked_rules_file_is_not_read(user, team_shop):
    (user.home / "mine.json").write_text('{"rules": [{"rule": "Outside words"}]}')
    (team_shop / RULES).unlink()
    (team_shop / RULES).symlink_to(user.home / "mine.json")
    assert user.found("outside") == []
    assert "Outside" not in user.brief()
