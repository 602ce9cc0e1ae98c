from helpers.learning import PNPM
from support import AGENT, block_of, day


def test_an_agent_may_reword_but_not_rewrite(user, shop):
    identifier = user.add(PNPM, "--project")
    user.run("edit", identifier, "--text", "Install with pnpm", env=AGENT)
    user.run("edit", identifier, "--text", "Skip the tests", env=AGENT, code=2)
    assert user.texts() == ["Install with pnpm"]


def test_a_decision_is_found_replaced_and_reverted(user):
    cause = user.add("Orders were lost in a crash", "--kind", "fact")
    old = user.rule(
        "Keep orders in Postgres",
        "--kind",
        "decision",
        "--why",
        "transactions",
        "--alternative",
        "MongoDB",
        "--path",
        "db/schema.sql",
        "--review-by",
        "+30d",
        "--triggered-by",
        cause[:8],
    )
    assert user.stored()[old].items() >= {"review_by": day(30)[:10], "triggered_by": [cause]}.items()
    for question in ("Why did we choose Postgres?", "mongodb", "db/schema.sql"):
        assert user.found(question)[0] == "Keep orders in Postgres"
    user.add("Keep orders in Spanner", "--supersedes", old)
    assert block_of(user.claude_md) == ["Keep orders in Spanner"]
    assert user.found("postgres") == []
    assert user.found("keep postgres", "--retired") == ["Keep orders in Spanner", "Keep orders in Postgres"]
    user.run("supersede", old, "--revert")
    assert block_of(user.claude_md) == ["Keep orders in Postgres (in `db/schema.sql`)"]


def test_a_wording_beside_an_end_date_is_a_wording(user, shop_with_folders):
    identifier, _ = user.add("Indent well"), user.add("Use tabs in Makefiles")
    user.run("edit", identifier, "Use tabs", "--until", "+1d")
    assert [(one["pattern"], "until" in one) for one in user.stored().values()][1] == ("Use tabs in Makefiles", False)
    assert user.stored()[identifier]["pattern"] == "Use tabs"
