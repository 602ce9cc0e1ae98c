"""`web` as a user starts it: at a terminal, with a browser, and with search by meaning."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import PROGRAM
from web_client import fetch, serving

pytest.importorskip("flask")


@pytest.mark.parametrize("options, opens", [((), True), (("--no-open",), False)])
def test_a_terminal_gets_its_browser_opened(user, options, opens):
    pty = pytest.importorskip("pty")
    browser, opened = user.home.parent / "browser", user.home / "opened"
    browser.write_text('#!/bin/sh\nprintf %s "$1" > "$HOME/url" && mv "$HOME/url" "$HOME/opened"\n')
    browser.chmod(0o755)
    ours, theirs = pty.openpty()
    env = user.env | {"BROWSER": str(browser)}
    server = subprocess.Popen([PROGRAM, "web", *options], stdout=theirs, cwd=user.cwd, env=env)
    try:
        url = os.read(ours, 4096).decode().split()[0]
        assert "claude-memory" in fetch(url, "/")
        deadline = time.monotonic() + 10
        while opens and not opened.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert (opened.read_text() if opened.exists() else None) == (url if opens else None)
    finally:
        server.kill()
        server.wait()
        os.close(ours), os.close(theirs)


def test_search_by_meaning_answers_several_requests(user, tmp_path_factory):
    pytest.importorskip("onnxruntime")
    passed = {name: value for name, value in os.environ.items() if name.startswith(("HF_", "SSL_", "HTTPS_PROXY"))}
    user.env |= {"HF_HOME": str(tmp_path_factory.getbasetemp() / "models"), **passed, "CLAUDE_MEMORY_SEMANTIC": "1"}
    user.seed("Adopt stateless token authentication", "Format C++ with clang")
    with serving(user) as url, ThreadPoolExecutor(3) as pool:
        pages = list(
            pool.map(lambda _: fetch(url, "/patterns?q=How+do+users+prove+their+identity+to+the+API"), range(5))
        )
    assert all("stateless token" in page and "clang" not in page for page in pages)
