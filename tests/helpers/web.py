"""Drives the web page in a real browser."""

import json
import os
import shutil
import subprocess

import pytest
from support import PROGRAM, day

CHROMIUM = os.environ.get("TEST_CHROMIUM") or shutil.which("chromium")


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("flask")
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--no-proxy-server"])


@pytest.fixture
def visit(user, browser):
    """Serves from where the user stands when it is first called."""
    page, servers, address = browser.new_page(), [], []
    page.set_default_timeout(10_000)

    def go(path):
        if not servers:
            command = [PROGRAM, "web", "--json"]
            servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, env=user.env, cwd=user.cwd))
            page.goto(json.loads(servers[0].stdout.readline())["url"])
            address.append(page.url.rstrip("/"))
        page.goto(address[0] + path)
        return page

    yield go
    page.close()
    for server in servers:
        server.kill()
        server.communicate()


def press(page, name, within=None):
    """Returns the receipt."""
    with page.expect_navigation():
        (within or page).get_by_role("button", name=name, exact=True).first.click()
    return page.get_by_role("status").inner_text()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()


def shown(page):
    return page.locator("main").inner_text()


def broken_rule(user, text):
    (identifier,) = user.seed({"pattern": text, "sightings": [{"at": day(1), "quote": text}]})
    user.run("promote", identifier)
    user.on_day(2)
    return identifier


@pytest.fixture
def twins(user):
    """A rule of one repository and a pattern of another, seen from a third."""
    shop = user.repository("shop", opt_in=True)
    user.rule("Sign tags", "--project")
    user.repository("blog")
    user.add("Sign tags", "--project")
    user.repository("empty")
    return shop


def refused(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()
    return page.get_by_role("alert").inner_text()


def tick(page, *texts):
    for text in texts:
        page.get_by_label(f"Select: {text}", exact=True).check()
