import pytest
from support import User


@pytest.fixture
def remote(user, tmp_path):
    user.git("init", "-q", "--bare", tmp_path / "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def laptop(user, remote, tmp_path):
    """A second machine. Both know the remote."""
    made = User(tmp_path.resolve() / "laptop")
    for one in (user, made):
        one.run("sync-store", remote)
    return made
