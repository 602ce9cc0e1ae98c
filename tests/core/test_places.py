import os
import sys

import pytest
from support import ROOT


@pytest.mark.skipif("TEST_PACKAGING" not in os.environ, reason="downloads packages; set TEST_PACKAGING=1")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(user, source):
    index = {
        name: value
        for name, value in os.environ.items()
        if name.upper().startswith(("PIP_", "SSL_", "REQUESTS_CA", "HTTPS_PROXY"))
    }
    user.git("config", "--global", "safe.directory", "*")
    wanted = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        user.shell(sys.executable, "-m", "build", "--outdir", "dist", ROOT, env=index)
        (wanted,) = (user.home / "dist").glob("*.whl")
    user.shell(sys.executable, "-m", "venv", "an env")
    user.shell("an env/bin/python", "-m", "pip", "install", "-q", wanted, env=index)
    for command in ("init", "doctor", "demo"):
        done = user.shell("an env/bin/claude-memory", command)
    assert "Learned rules" in done.stdout
