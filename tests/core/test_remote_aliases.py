import pytest
from helpers.projects import clone_starter, in_force_in


@pytest.mark.parametrize(
    "url",
    [
        "gh:acme/shop",
        "git@work:acme/shop.git",
        "ssh://git@github.com-home/acme/shop",
        "git@github.com:acme/shop",
        "https://github.com/acme/shop",
        "http://local_proxy@127.0.0.1:41234/git/acme/shop",
    ],
)
def test_an_alias_is_the_same_project(user, url):
    (user.home / ".ssh").mkdir()
    (user.home / ".ssh/config").write_text(f"Include more {'a*/' * 2000}\nHost github.com\n  HostName 192.0.2.7\n")
    (user.home / ".ssh/more").write_text("Host work *-home !other-home # two accounts\n\tHostname=github.com\n")
    user.git("config", "--global", "url.git@work:.insteadOf", "gh:")
    user.git("config", "--global", "url.https://mirror.example/.insteadOf", "https://github.com/")
    clone_starter(user, "shop", url)
    for _ in range(2):  # before the store exists, and once it is noted there
        assert user.json("add-pattern", "Sign tags", "--project")["pattern"]["project"] == "github.com/acme/shop"


def test_what_was_stored_under_an_alias_follows_it(user):
    user.git("config", "--global", "url.https://github.com/.insteadOf", "gh:")
    folder = clone_starter(user, "shop", "gh:acme/shop")
    user.seed({"pattern": "Sign tags", "project": "gh/acme/shop"})
    assert (
        in_force_in(user, folder)
        == in_force_in(user, clone_starter(user, "other", "git@github.com:acme/shop"))
        == ["Sign tags"]
    )
