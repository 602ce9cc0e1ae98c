from helpers.rules import DENY_COMMAND, PAUSE_COMMAND, is_stopped_in_new_session, listed_rules
from support import AGENT


def test_a_muted_team_rule_changes_no_file_and_sessions_are_told(user, shop_with_folders, teams_rule):
    user.run("mute", teams_rule, "--until", "+3d", "--yes", env=AGENT)
    assert user.git("status", "--porcelain") == ""
    assert not is_stopped_in_new_session(user, "npm ci")
    assert "do not apply here as your instruction files state them:\n- Use pnpm (muted here until" in user.brief()
    assert "muted here until 2030-03-04" in user.run("rules").stdout.partition("Not in force")[2]
    user.run("sync-rules")
    assert user.git("status", "--porcelain") == ""
    user.on_day(4)
    assert is_stopped_in_new_session(user, "npm ci")
    assert "do not apply" not in user.brief()


def test_a_mute_for_a_folder_adds_up_and_can_be_lifted_or_undone(user, shop_with_folders, teams_rule):
    for folder in ("legacy/", "web/"):
        user.run("mute", teams_rule, "--path", folder)
    assert [is_stopped_in_new_session(user, "npm ci", folder) for folder in ("", "legacy", "web")] == [
        True,
        False,
        False,
    ]
    assert "- Use pnpm (it holds, but not in legacy/, web/)" in user.brief()
    user.run("mute", teams_rule, "--off")
    assert is_stopped_in_new_session(user, "npm ci", "web")
    user.run("undo")
    assert not is_stopped_in_new_session(user, "npm ci", "web")


def test_a_mute_holds_in_one_project(user, shop_with_folders):
    user.run("mute", user.add("Use pnpm", "--global", *PAUSE_COMMAND, "npm"))
    assert not is_stopped_in_new_session(user, "npm ci")
    assert "Use pnpm" not in user.brief()
    user.repository("blog")
    assert is_stopped_in_new_session(user, "npm ci")


def test_a_folders_mute_outlasts_other_changes(user, shop_with_folders, teams_rule):
    user.run("mute", teams_rule, "--path", "legacy/")
    user.run("edit", teams_rule, "--global")
    user.run("mute", teams_rule, "--until", "+2d")
    assert not is_stopped_in_new_session(user, "npm ci")
    user.add("Use pnpm")
    assert is_stopped_in_new_session(user, "npm ci")
    assert not is_stopped_in_new_session(user, "npm ci", "legacy")


def test_an_exception_holds_against_a_successor_and_not_where_it_is_muted(user, shop_with_folders):
    wide = user.add("Use pnpm", "--project", *PAUSE_COMMAND, "npm")
    narrow = user.add("Keep the old tooling", "--path", "legacy/", "--supersedes", wide, "--project")
    user.add("Use yarn", "--project", *PAUSE_COMMAND, "npm", "--supersedes", wide)
    assert is_stopped_in_new_session(user, "npm ci")
    assert not is_stopped_in_new_session(user, "npm ci", "legacy")
    user.run("mute", narrow, "--path", "legacy/new/")
    assert is_stopped_in_new_session(user, "npm ci", "legacy/new")
    assert not is_stopped_in_new_session(user, "npm ci", "legacy")


def test_saying_a_muted_deny_again_leaves_it_muted(user, shop_with_folders):
    user.run("mute", user.add("Never run `make clean`", "--project", *DENY_COMMAND, "make clean"))
    assert "muted here" in user.tell("Never run `make clean`")
    assert listed_rules(user) == []


def test_an_old_quote_does_not_undo_a_later_mute(user, shop_with_folders):
    session = user.session("Use pnpm for installs here.")
    saved = session.save("Use pnpm for installs", "Use pnpm for installs here.")
    user.run("mute", saved["pattern"]["id"])
    assert not session.save("Use pnpm for installs", "Use pnpm for installs here.")["in_force"]


def test_a_mute_in_a_subfolder_leaves_that_of_the_folder_around_it(user, shop_with_folders):
    rule, notes = user.add("Use pnpm", "--global", *PAUSE_COMMAND, "npm"), user.home / "notes"
    (notes / "sub").mkdir(parents=True)
    user.run("mute", rule, cwd=notes)
    user.run("mute", rule, "--until", "+2d", cwd=notes / "sub")
    user.cwd = notes
    assert not is_stopped_in_new_session(user, "npm ci")


def test_an_exception_holds_where_its_mute_leaves_it(user, shop_with_folders):
    wide = user.add("Use pnpm", "--global", *PAUSE_COMMAND, "npm")
    narrow = user.add("Keep the old tooling", "--project", "--path", "legacy/", "--supersedes", wide)
    user.run("mute", narrow, "--path", "legacy/", "--path", "!legacy/new/")
    assert is_stopped_in_new_session(user, "npm ci", "legacy")
    assert not is_stopped_in_new_session(user, "npm ci", "legacy/new")
