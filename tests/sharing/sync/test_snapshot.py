import json

import pytest
from helpers.sync import sync


def remote_format(user, remote):
    return json.loads(user.git("-C", remote, "show", "claude-memory:claude-memory-store.json"))["format"]


def test_the_remotes_format_says_when_an_earlier_release_would_misread_it(user, laptop, remote):
    identifier, formats = user.add("No deploys"), []
    for options in (["--why", "x"], ["--until", "+2d"], ["--clear", "until"]):
        user.run("edit", identifier, *options)
        sync(user, laptop)
        formats.append(json.loads(user.git("-C", remote, "show", "claude-memory:claude-memory-store.json"))["format"])
    assert formats == [1, 2, 1]


@pytest.mark.parametrize(
    ("options", "needed"),
    [
        (["--guard-command", "git push", "--guard-requires", "make test"], 1),
        (["--guard-command", "git push", "--guard-requires", "make test", "--guard-requires", "make lint"], 2),
        (["--until", "2031-01-01"], 2),
        (["--alongside", "first"], 3),
    ],
)
def test_the_remote_states_the_format_that_its_records_need(user, laptop, remote, options, needed):
    user.seed({"id": "first", "pattern": "Sign tags"})
    user.add("Check before pushing", *options)
    sync(user)
    assert remote_format(user, remote) == needed
