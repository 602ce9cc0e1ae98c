import pytest
from support import block_of, day

from claude_memory.core import clock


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


@pytest.mark.parametrize(
    ("text", "stamp"),
    [
        ("14.12.2026", "2026-12-14T00:00:00Z"),
        ("12/14/2026", "2026-12-14T00:00:00Z"),
        ("14-12-2026 09:30", "2026-12-14T09:30:00Z"),
        ("12/14/2026 3:04:05 PM", "2026-12-14T15:04:05Z"),
        ("1.2.2026", "2026-02-01T00:00:00Z"),
        ("02/02/2026", "2026-02-02T00:00:00Z"),
    ],
)
def test_a_date_with_one_reading_is_read(text, stamp):
    assert clock.iso_timestamp(clock.parse(text)) == stamp
