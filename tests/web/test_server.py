import json
import os
import shutil
import subprocess

import pytest
from support import PROGRAM, block_of

pytest.importorskip("flask")
CHROMIUM = os.environ.get("TEST_CHROMIUM") or shutil.which("chromium")


def test_only_the_token_holder_gets_in(user):
    from claude_memory.web.server import build_flask_app

    (identifier,) = user.seed("Sign tags")
    client, here = build_flask_app("secret", 8000).test_client(), {"base_url": "http://127.0.0.1:8000"}
    assert client.get("/", **here).status_code == client.get("/?token=wrong", **here).status_code == 403
    assert client.get("/?token=secret", base_url="http://other.invalid:8000").status_code == 403
    assert client.get("/?token=secret", follow_redirects=True, **here).status_code == 200
    form = {"action": "forget", "id": identifier}
    assert client.post("/act", data=form, **here).status_code == 403
    assert (
        client.post(
            "/act", data=form | {"token": "secret"}, headers={"Origin": "http://127.0.0.1:9"}, **here
        ).status_code
        == 403
    )
    assert client.get("/patterns/missing", **here).status_code == 404
    assert user.texts() == ["Sign tags"]


@pytest.mark.parametrize(
    "path", ["/", "/patterns", "/patterns?q=tags", "/patterns/{id}", "/rules", "/review", "/drift", "/history"]
)
def test_each_page_shows_the_rule(user, path):
    from claude_memory.web.server import build_flask_app

    identifier = user.rule("Never edit tags/", "--review-by", "2020-01-01")
    client, here = build_flask_app("secret", 8000).test_client(), {"base_url": "http://127.0.0.1:8000"}
    client.get("/?token=secret", **here)
    assert "Never edit tags/" in client.get(path.format(id=identifier), **here).text


@pytest.fixture
def page(user):
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with (
        subprocess.Popen([PROGRAM, "web", "--json"], stdout=subprocess.PIPE, env=user.env) as server,
        playwright.sync_playwright() as driver,
    ):
        try:
            url, problems = json.loads(server.stdout.readline())["url"], []
            opened = driver.chromium.launch(executable_path=CHROMIUM, args=["--no-proxy-server"]).new_page()
            opened.on(
                "request", lambda request: request.url.startswith(url.partition("?")[0]) or problems.append(request.url)
            )
            opened.on("console", lambda message: problems.append(message.text))
            opened.goto(url)
            yield opened
            assert not problems
        finally:
            server.kill()


def test_reviewing_by_keyboard(user, page):
    text = "Escape <script>console.log('run')</script> tags"
    user.seed(text)
    page.get_by_role("link", name="Review", exact=True).click()
    for _ in range(16):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.value") == "promote":
            break
    page.keyboard.press("Enter")
    page.get_by_role("status").wait_for()
    assert len(block_of(user.claude_md)) == 1
    page.get_by_role("link", name="Rules", exact=True).click()
    assert page.get_by_role("img", name="Before it came into force: 3 corrections").is_visible()
    page.get_by_role("link", name=text).click()
    assert page.locator("h1").inner_text() == text
    assert "promote by" in page.locator("main").inner_text()
    page.get_by_role("button", name="Stop sharing").click()
    page.get_by_role("button", name="Forget").click()
    page.get_by_text("Forgotten for").wait_for()
    assert user.texts() == []
    page.get_by_role("button", name="Undo").click()
    page.get_by_text("Undid ").wait_for()
    assert user.texts() == [text]


def test_paging_searching_and_narrow_dark_screens(user, page):
    user.seed(
        *({"pattern": f"Lesson {number}", "occurrences": 1} for number in range(9998)),
        "use tabs",
        {"pattern": "use spaces", "kind": "fact"},
    )
    page.get_by_role("link", name="Patterns", exact=True).click()
    page.get_by_role("link", name="Next").click()
    assert "Page 2 of 200" in page.locator(".pager").inner_text()
    assert page.locator(".rows li").count() == 50
    page.get_by_role("searchbox").fill("use")
    page.get_by_label("Kind").select_option("fact")
    page.get_by_role("button", name="Search").click()
    assert page.locator(".rows a").all_inner_texts() == ["use spaces"]
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})
    for name in ("Overview", "Patterns", "Review", "Sessions", "History", "Drift"):
        page.get_by_role("link", name=name, exact=True).click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "contradicts" in page.locator("main").inner_text()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
