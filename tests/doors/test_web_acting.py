"""The page in a browser, as a user would use it. What each action did is checked in the files."""

import json
import os
import shutil
import subprocess

import pytest
from support import PROGRAM, block_of, day, edit_json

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


def test_an_offer_to_make_it_global_is_accepted(user, twins, visit):
    page = visit("/review")
    assert "Entered the block: Sign tags" in press(page, "Make global")
    assert block_of(user.claude_md) == block_of(twins / "CLAUDE.md") == ["Sign tags"]
    assert "Nothing needs a decision" in shown(page)


def test_declining_it_leaves_the_other_repository_alone(user, twins, visit):
    page = visit("/review")
    press(page, "Decline")
    assert "Nothing needs a decision" in shown(page)
    assert block_of(twins / "CLAUDE.md") == ["Sign tags"]
    assert user.texts() == ["Sign tags"] * 2
    assert user.json("curate", "--dry-run")["decisions"] == []


def test_an_empty_project_points_to_the_others_in_their_true_state(twins, visit):
    page = visit("/")
    follow(page, "Other projects hold 2 patterns")
    assert "shop · rule" in shown(page)
    assert "blog · " in shown(page)
    assert "former rule" not in shown(page)
    page.locator(".switcher summary").click()
    follow(page, "shop")
    assert "Sign tags" in page.locator(".block").inner_text()
    follow(page, "Patterns")
    follow(page, "Sign tags")
    assert "CLAUDE.md" in press(page, "Demote")
    assert block_of(twins / "CLAUDE.md") == []


def test_a_broken_rule_is_reworded_and_guarded(user, visit):
    user.repository()
    identifier = broken_rule(user, "Be careful with history")
    user.session("Ship it").bash("git push --force")
    page = visit("/review")
    follow(page, "Reword or guard")
    page.get_by_label("Wording").fill("Leave `main` history alone")
    press(page, "Reword")
    assert block_of(user.claude_md) == ["Leave `main` history alone"]
    assert page.locator("h1 code").inner_text() == "main"
    page.get_by_label("On the command").fill("git push --force")
    assert "would have fired 1 time in 1 past session" in press(page, "Add guard")
    page.get_by_label("Strength").select_option("deny")
    press(page, "Set strength")
    page.get_by_text("A new guard").click()
    page.get_by_role("button", name="Add guard").click()
    assert "Say what to guard" in page.get_by_role("alert").inner_text()
    assert user.stored()[identifier]["guard"] == {"mode": "deny", "command": "git push --force"}
    assert "Nothing needs a decision" in shown(visit("/review"))


def test_each_item_leaves_review_once_it_is_decided(user, visit):
    guarded = user.rule("Never edit dist/")
    broken_rule(user, "Keep answers short")
    claim, declined = user.seed({"pattern": "The API is slow", "status": "claim", "occurrences": 1}, "Sign tags")
    page = visit("/review")
    for name in ("Add guard", "Keep as it is", "Confirm", "Decline"):
        press(page, name)
    assert "Nothing needs a decision" in shown(page)
    user.run("sync-rules")
    stored = user.stored()
    assert stored[guarded]["guard"]["paths"] == ["dist/"]
    assert stored[claim]["evidence"][0]["kind"] == "user_confirmation"
    assert "promoted_at" not in stored[declined]


def test_only_here_makes_a_hole_in_a_global_deny(user, visit):
    user.repository()
    user.add("Use tabs, not spaces", "--global", "--guard-mode=deny", "--guard-command=expand")
    user.add("Use spaces, not tabs", "--project")
    receipt = press(visit("/drift"), "Only here")
    assert 'No longer holds in this project: "Use tabs, not spaces"' in receipt
    assert [rule["pattern"] for rule in user.json("rules")["rules"]] == ["Use spaces, not tabs"]
    assert user.bash("expand a") == {}
    assert "holds instead" in visit("/rules").locator("#not-in-force").inner_text()
    user.repository("blog")
    assert user.bash("expand a")["permissionDecision"] == "deny"


def test_two_rules_that_only_look_opposed_are_both_kept(user, visit):
    user.add("Write release notes in English"), user.add("Write release notes in Japanese")
    page = visit("/drift")
    assert "Both hold" in press(page, "Keep both")
    assert "No drift found" in shown(page)
    assert len(user.json("rules")["rules"]) == 2


def test_a_list_of_paths_on_one_line_is_refused(user, visit):
    user.repository()
    identifier = user.add("Sign tags", "--project")
    page = visit(f"/patterns/{identifier}")
    page.locator("textarea[name=places]").fill("src/, docs/")
    page.get_by_role("button", name="Save limits").click()
    assert "reads as a list" in page.get_by_role("alert").inner_text()
    assert "paths" not in user.stored()[identifier]


def test_a_conflict_is_explained_and_settled(user, visit):
    user.rule("use tabs")
    (spaces,) = user.seed("use spaces")
    page = visit(f"/patterns/{spaces}")
    press(page, "Promote")
    assert sorted(block_of(user.claude_md)) == ["use spaces", "use tabs"]
    visit("/drift")
    press(page, "Keep this one", page.locator(".rows li", has_text="use spaces"))
    assert block_of(user.claude_md) == user.texts() == ["use spaces"]
    assert "No drift found" in shown(page)


def test_a_full_block_says_who_is_out(user, visit):
    user.rule("Sign tags")
    edit_json(user.rules_file, lambda file: file["sync_settings"].update(max_rules_in_claude_md=1))
    (identifier,) = user.seed({"pattern": "Keep answers short", "pinned": True})
    assert "Left the block: Sign tags" in press(visit(f"/patterns/{identifier}"), "Promote")
    assert block_of(user.claude_md) == ["Keep answers short"]


def test_a_session_shows_its_timeline_and_no_guess_at_what_it_was_given(user, visit):
    user.repository()
    user.add("Sign tags")
    session = user.session("Move the images to a CDN")
    session.hook("SessionStart", source="startup")
    session.reply("Done.").hook()
    page = visit("/sessions")
    follow(page, "Move the images")
    assert "You said" in page.locator("#timeline").inner_text()
    assert not page.locator("#given").count()


def test_the_overview_shows_what_a_session_really_gets(user, visit):
    user.rule("Sign tags")
    user.repository()
    user.rule("Keep answers short", "--project")
    page = visit("/")
    assert "Sign tags" in page.locator(".block").inner_text()
    assert "Keep answers short" in page.locator("#brief").inner_text()
    user.claude_md.unlink()
    page.reload()
    assert page.locator(".block").count() == 0
    assert page.locator("#brief").text_content() == user.brief()


def test_a_teammate_sees_the_checked_in_rules(user, visit):
    user.repository(opt_in=True)
    user.rule("Sign tags", "--project")
    shutil.rmtree(user.config)
    page = visit("/")
    assert "Nothing is remembered" not in shown(page)
    assert "Sign tags" in page.locator(".block").inner_text()


def test_forgetting_can_be_taken_back_later(user, visit):
    rule, pattern = user.rule("Sign tags"), user.add("Keep answers short")
    page = visit(f"/patterns/{rule}")
    # The first half of a double click.
    form = page.locator("form", has_text="Forget").evaluate("form => Object.fromEntries(new FormData(form))")
    page.request.post(page.url.partition("/patterns")[0] + "/act", form=form | {"action": "forget"})
    assert "Undo" in press(page, "Forget")
    press(visit(f"/patterns/{pattern}"), "Forget")
    visit("/history")
    press(page, "Undo", page.locator(".rows li", has_text="Sign tags").first)
    assert block_of(user.claude_md) == ["Sign tags"]
    follow(page, "Restore a forgotten pattern")
    press(page, "Restore")
    assert sorted(user.texts()) == ["Keep answers short", "Sign tags"]


def test_long_lists(user, visit):
    ids = user.seed(*(f"Lesson {number}" for number in range(1444)))
    user.run("promote", *ids[:69])
    broken_rule(user, "Keep answers short")
    page = visit("/rules")
    assert page.locator("h2").first.inner_text() == "Keep answers short"
    assert "Page 29 of 29" in shown(visit("/rules?page=99"))
    assert visit("/patterns?q=lesson").locator("h1").inner_text() == "Patterns 1,444"
    assert visit(f"/patterns?q={ids[7][:8]}").locator("main .rows a").all_inner_texts() == ["Lesson 7"]


def refused(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()
    return page.get_by_role("alert").inner_text()


def tick(page, *texts):
    for text in texts:
        page.get_by_label(f"Select: {text}", exact=True).check()


@pytest.mark.parametrize("choice", ["Only here", "Keep this one"])
def test_settling_a_conflict_leaves_other_projects_their_global_rule(user, visit, choice):
    user.rule("Use tabs, not spaces")
    user.repository()
    user.add("Use spaces, not tabs", "--project")
    page = visit("/drift")
    press(page, choice)
    assert "No drift found" in shown(page)
    assert block_of(user.claude_md) == ["Use tabs, not spaces"]
    in_force = [one["pattern"] for one in user.json("rules")["rules"]]
    assert in_force == ["Use spaces, not tabs" if choice == "Only here" else "Use tabs, not spaces"]


def test_several_rows_are_acted_on_at_once(user, visit):
    shop = user.repository()
    texts = [f"Keep area {number} tidy" for number in range(14)]
    ids = user.seed(*({"pattern": text, "project": str(shop)} for text in texts))
    page = visit("/patterns")
    assert "Tick some rows" in refused(page, "Forget")
    tick(page, *texts[:10])
    assert texts[9] in press(page, "Forget")
    assert user.texts() == texts[10:]
    tick(page, texts[10])
    press(page, "Every project")
    tick(page, texts[11], texts[12])
    press(page, "Mute")
    tick(page, texts[13])
    page.get_by_label("Until").fill("2031-01-01")
    press(page, "Set end date")
    wide, muted, _, ending = map(user.stored().get, ids[10:])
    assert "project" not in wide
    assert muted["muted"] == {str(shop): [{}]}
    assert ending["until"] == "2031-01-01"
    page.get_by_label("All on this page").check()
    press(page, "Forget")
    assert user.texts() == []
    press(page, "Undo")
    assert user.texts() == texts[10:]


def test_the_place_in_a_long_list_is_kept(user, visit):
    user.seed(*(f"Keep area {number} tidy" for number in range(120)))
    page = visit("/patterns?page=2")
    tick(page, "Keep area 90 tidy")
    press(page, "Forget")
    for kept in (page.get_by_role("link", name="Keep area 91 tidy"), page.get_by_role("status")):
        pytest.importorskip("playwright.sync_api").expect(kept).to_be_in_viewport()


def test_a_pattern_is_limited_and_muted_on_its_page_below_its_reason(user, visit):
    shop = user.repository()
    identifier = user.add("Sign tags", "--project", "--why", "the registry checks them")
    page = visit(f"/patterns/{identifier}")
    assert page.get_by_text("the registry checks them").bounding_box()["y"] < page.locator("#mend").bounding_box()["y"]
    page.get_by_label("In these paths").fill("src/\n!src/old/")
    page.get_by_label("Last day").fill("2031-01-01")
    assert "in src/; not in src/old/; until 2031-01-01" in press(page, "Save limits")
    page.get_by_text("Not for me").click()
    page.get_by_label("Only in this path").fill("src/lab/")
    press(page, "Mute")
    assert user.stored()[identifier]["muted"] == {str(shop): [{"paths": ["src/lab/"]}]}


@pytest.mark.parametrize("typed", ["npm, yarn", "npm,yarn"])
def test_a_list_of_commands_is_two_commands(user, visit, typed):
    identifier = user.add("Use pnpm")
    page = visit(f"/patterns/{identifier}")
    page.get_by_label("On the command").fill(typed)
    press(page, "Add guard")
    assert user.stored()[identifier]["guard"]["command"] == ["npm", "yarn"]
    assert "reads as a list" in user.run("guard", identifier, "--command", typed, code=2).stderr


def test_one_of_four_guards_is_removed(user, visit):
    (identifier,) = user.seed({"pattern": "Use pnpm", "guard": [{"mode": "pause", "command": one} for one in "abcd"]})
    page = visit(f"/patterns/{identifier}")
    press(page, "Remove", page.locator("form:has([name=guard])").nth(2))
    assert [guard["command"] for guard in user.stored()[identifier]["guard"]] == list("abd")


def test_a_timeline_is_in_order_and_in_local_time(user, visit):
    user.repository()
    user.env["TZ"] = "JST-9"
    session = user.session("Move the images to a CDN")
    session.at = "2030-03-01T12:05:00Z"
    session.bash("make upload", error="upload: command not found")
    session.at = "2030-03-01T12:09:00Z"
    session.say("Install the uploader first").hook()
    rows = visit(f"/sessions/{session.id}").locator("#timeline li").all_inner_texts()
    assert [row.rpartition(" · ")[2] for row in rows] == [f"2030-03-01 21:{at} JST" for at in ("00", "05", "09")]
    assert "make upload" in rows[1]


def test_projects_of_one_name_are_told_apart(user, visit):
    for owner in ("acme", "globex"):
        user.repository(f"{owner}/api")
        user.git("remote", "add", "origin", f"git@example.com:{owner}/api.git")
        user.add(f"Bill {owner} monthly", "--project")
    page = visit("/patterns?all=on")
    assert "acme/api ·" in shown(page)
    assert "globex/api ·" in shown(page)


def test_undo_names_what_it_undid_and_is_offered_only_where_it_works(user, visit):
    identifier = user.add("Sign tags")
    user.run("edit", identifier, "--text", "Sign release tags")
    page = visit("/history")
    assert page.get_by_role("button", name="Undo").count() == 1
    receipt = press(page, "Undo")
    assert "Undid: edit" in receipt
    assert "Sign release tags" in receipt
    assert user.texts() == ["Sign tags"]


def test_a_refusal_is_shown_in_place_with_what_was_typed(user, visit):
    identifier, _ = user.add("Sign tags"), user.add("Squash merges")
    page = visit(f"/patterns/{identifier}")
    page.get_by_label("Only with text that matches").fill("(oops")
    refusal = refused(page, "Add guard")
    assert "regular expression" in refusal
    assert "claude-memory" not in refusal
    assert page.get_by_label("Only with text that matches").input_value() == "(oops"
    page.get_by_label("Wording").fill("squash merges")
    assert "already says that" in refused(page, "Reword")
    user.run("edit", identifier, "--text", "Sign release tags")
    page.get_by_label("Wording").fill("Sign all tags")
    assert "Sign release tags" in refused(page, "Reword")
    assert user.texts()[0] == "Sign release tags"
    press(page, "Reword")
    assert user.texts() == ["Sign all tags", "Squash merges"]


def test_a_missing_plugin_is_named_and_every_matching_session_is_counted(user, visit):
    user.repository()
    for number in range(70):
        user.session(f"Move image number {number} to the CDN")
    user.run("diary", "capture")
    assert "not installed" in shown(visit("/"))
    user.run("init")
    assert "not installed" not in shown(visit("/"))
    assert visit("/sessions?q=CDN").locator("h1").inner_text() == "Sessions 70"
