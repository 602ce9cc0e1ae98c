import pytest


def paths_of(user, identifier):
    return user.stored()[identifier].get("paths", [])


def test_each_exclusion_narrows_the_rule(user, monorepo):
    identifier = user.add("Use tabs", "--project", "--path", "packages/web/")
    for name in ("old", "new"):
        user.run("edit", identifier, "--path", f"!packages/web/{name}/")
    assert paths_of(user, identifier) == ["packages/web/", "!packages/web/old/", "!packages/web/new/"]


def test_a_path_that_is_no_exclusion_replaces_the_list(user, monorepo):
    identifier = user.add("Use tabs", "--project", "--path", "src/")
    user.run("edit", identifier, "--path", "docs/")
    assert paths_of(user, identifier) == ["docs/"]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (".", "packages/web/"),
        ("../web/", "packages/web/"),
        ("old", "packages/web/old/"),
        ("./src/", "packages/web/src/"),
        ("src/gen/**", "packages/web/src/gen/**"),
        ("~/shop/docs", "./docs/"),
        ("docs/", "docs/"),
        ("packages/web/old/", "packages/web/old/"),
        ("*.ts", "*.ts"),
    ],
)
def test_a_path_typed_in_a_subfolder_is_stored_from_the_root(user, monorepo, typed, stored):
    user.cwd = monorepo / "packages/web"
    assert paths_of(user, user.add("Use tabs", "--project", "--path", typed)) == [stored]


def test_a_guards_path_typed_in_a_subfolder_fires(user, monorepo):
    user.cwd = monorepo / "packages/web"
    user.add("Leave generated code alone", "--project", "--guard-path", "src/gen/**", "--guard-mode", "deny")
    assert user.write("src/gen/api.ts")["permissionDecision"] == "deny"


@pytest.mark.parametrize("option", ["--path", "--guard-path"])
@pytest.mark.parametrize("typed", ["src/, docs/", "src/ docs/", "src/;docs/", "../elsewhere/", "~/Documents"])
def test_a_list_or_a_path_outside_is_refused(user, monorepo, option, typed):
    assert "Nothing was saved" in user.run("add-pattern", "Use tabs", "--project", option, typed, code=2).stderr
    assert user.stored() == {}


def test_a_folder_with_a_comma_in_its_name_is_no_list(user, monorepo):
    (monorepo / "docs/one, two").mkdir()
    assert paths_of(user, user.add("Use tabs", "--project", "--path", "docs/one, two/")) == ["docs/one, two/"]


@pytest.mark.parametrize("command", [["edit", "--path"], ["mute", "--path"], ["guard", "--path"]])
def test_a_path_that_matches_nothing_is_said_to(user, monorepo, command):
    identifier = user.add("Use tabs", "--project")
    assert "scr/ matches nothing" in user.run(command[0], identifier, command[1], "scr/").stdout
