import sys

import pytest
from support import PROGRAM


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_link_leaves_another_install_alone(user):
    theirs = user.home / ".local/bin/claude-memory"
    theirs.parent.mkdir(parents=True)
    theirs.symlink_to(PROGRAM)
    user.run("init", "--link", code=3)
    user.run("uninstall")
    assert theirs.is_symlink()
