import pytest
from helpers.projects import SHOP_REMOTE

from claude_memory.core import remotes


@pytest.mark.parametrize(
    "url",
    [
        "git@git.example:acme/shop.git",
        "ssh://git@ssh.git.example:443/Acme/Shop",
        "https://me:s3cret@GIT.example/acme/shop.git/",
        "https://me:pa/ss@word@git.example/acme/shop",
        "https://git.example/acme/shop?token=abc",
        "git://git.example/acme/shop.git",
    ],
)
def test_every_spelling_of_a_remote_has_one_name(url):
    assert remotes.name_from_url(url) == SHOP_REMOTE
