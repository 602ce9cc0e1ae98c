from support import block_of, day


def test_tomorrow_is_a_last_day(user):
    assert user.json("add-pattern", "Deploy freely", "--until", "Tomorrow")["pattern"]["until"] == day(1)[:10]


def test_a_clock_that_jumps_loses_nothing(user):
    identifier = user.rule("Sign tags")
    for number in (4000, -4000, 0):
        user.on_day(number)
        user.run("curate")
        assert user.found("tags") == ["Sign tags"]
    assert block_of(user.claude_md) == ["Sign tags"]
    assert list(user.stored()) == [identifier]
