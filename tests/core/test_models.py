import json

from helpers.guards import GUARD_FIELDS, team_rule


def test_the_schema_has_every_field(user, faultless_team_shop):
    team_rule(user)
    (schema,) = faultless_team_shop.rglob("*schema*.json")
    assert json.loads(schema.read_text())["$defs"]["Guard"]["properties"].keys() >= GUARD_FIELDS
