from helpers.rules import review


def test_the_effect_follows_the_links_of_a_rule_that_comes_back(user, shared):
    note = user.add("Sign tags", "--project")
    exception = user.rule("Sign nothing this week", "--supersedes", note, "--until", "+7d")
    successor = {"id": "b" * 32, "rule": "Sign on Fridays", "supersedes": [exception]}
    review(user, lambda rules: rules[-1].update(successor, until=None, exception_to=None))
    effect = {entry["id"]: entry["change"] for entry in user.json("demote", successor["id"])["effect"]}
    assert effect == {successor["id"]: "stops", exception: "starts", note: "stops"}
