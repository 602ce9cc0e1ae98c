from support import block_of, day


def test_a_claim_is_aged_from_today(user, shop):
    old = user.session("hello", on=-338)
    old.hook()
    user.add("Redis is flaky", "--claim", "--source", old.id)
    assert "old-claim" not in [finding["kind"] for finding in user.json("drift")["findings"]]


def test_a_rule_that_is_loaded_daily_never_expires(user, shop):
    user.rule("Reply in British English", "--global")
    for number in range(0, 39, 3):
        user.on_day(number)
        user.brief()
    user.on_day(39)
    user.run("sync-rules")
    assert block_of(user.claude_md) == ["Reply in British English"]


def test_tiers(user):
    cases = [
        (7, 0, "hot"),
        (8, 0, "warm"),
        (30, 0, "warm"),
        (31, 9, "cold"),
        (60, 10, "warm"),
        (61, 24, "cold"),
        (90, 25, "warm"),
        (91, 99, "cold"),
    ]
    user.seed(
        *({"pattern": f"case {days}", "last_seen": day(-days), "accessCount": accesses} for days, accesses, _ in cases)
    )
    assert [one["tier"] for one in user.json("list-patterns")["patterns"]] == [tier for _, _, tier in cases]
    assert user.json("stats")["tiers"] == {"hot": 1, "warm": 4, "cold": 3}
    assert user.json("decay-report")["hot"][0]["cools_on"] == day(1)[:10]


def test_temporary_patterns_fade_and_decisions_do_not(user):
    user.seed(
        {"pattern": "Skip e2e", "tags": ["temporary"]},
        {"pattern": "Try Bun", "tags": ["experimental"], "kind": "decision"},
    )
    user.run("sync-rules")
    user.on_day(15)
    assert [one["confidence"] for one in user.json("list-patterns")["patterns"]] == [0.4, 0.8]
    user.on_day(20)
    user.run("curate")
    assert block_of(user.claude_md) == ["Try Bun"]
