import pytest
from helpers.web import broken_rule, follow, press, refused, shown, tick
from support import block_of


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


def test_only_here_makes_a_hole_in_a_global_deny(user, visit):
    user.repository()
    user.add("Use tabs, not spaces", "--global", "--guard-mode=deny", "--guard-command=expand")
    user.add("Use spaces, not tabs", "--project")
    receipt = press(visit("/drift"), "Only here")
    assert "No longer holds in this project:\n\nUse tabs, not spaces" in receipt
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


@pytest.mark.parametrize(
    ("moment", "typed", "ticked", "expected", "shown"),
    [
        (
            "finish",
            {"Until this has passed": "Edit tests/**"},
            [],
            {"on": "finish", "requires": "Edit tests/**"},
            "has been changed",
        ),
        ("finish", {}, [], {"on": "finish"}, "to look again"),
        ("read", {}, [], {"tool": "Read"}, "using Read"),
        ("call", {}, ["Only committed files"], {"committed_files": True}, "once it is committed"),
        (
            "call",
            {"Only with text": "eval"},
            ["Not in comments"],
            {"content": "eval", "code_only": True},
            "with code that",
        ),
        (
            "call",
            {"On the command": "git push", "Only on this branch": "main"},
            [],
            {"command": "git push", "branch": ["main"]},
            "to the branch",
        ),
    ],
)
def test_a_guard_on_the_work_is_set_and_described(user, visit, moment, typed, ticked, expected, shown):
    identifier = user.add("Take care")
    page = visit(f"/patterns/{identifier}")
    page.locator("[name=moment]").select_option(moment)
    for label, text in ({"For these files": "src/**"} | typed).items():
        page.get_by_label(label).fill(text)
    for label in ticked:
        page.get_by_label(label).check()
    press(page, "Add guard")
    assert user.stored()[identifier]["guard"] == {"mode": "pause", "paths": ["src/**"], **expected}
    assert shown in page.inner_text("#mend")
