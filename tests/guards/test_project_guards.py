import pytest


@pytest.fixture
def shop(user):
    folder = user.repository("shop")
    for text, *guard in (("No npm here", "--command", "npm install"), ("Leave vendor alone", "--path", "vendor/**")):
        identifier = user.json("add-pattern", text, "--project")["pattern"]["id"]
        user.run("guard", identifier, "--mode", "deny", *guard)
    user.run("add-pattern", "Patches go upstream first", "--project", "--path", "libs/**")
    return folder


def test_guards_and_notes_hold_in_a_nested_repository(user, shop):
    vendored, library = user.repository("shop/vendor/lib"), user.repository("shop/libs/kit")
    for user.cwd in (shop, vendored):
        assert "Leave vendor alone" in user.write(str(vendored / "a.c"))["permissionDecisionReason"]
        assert user.bash("npm install")["permissionDecision"] == "deny"
    assert user.bash("echo x > a.c")["permissionDecision"] == "deny"
    assert "Patches go upstream" in user.write(str(library / "a.c"))["additionalContext"]


def test_a_command_is_judged_by_the_repository_that_it_enters(user, shop):
    user.repository("blog")
    for entering in ("cd ../shop && npm install", f"(cd '{shop}'; npm i)", "cd .. && cd shop && touch vendor/a"):
        assert user.bash(entering).get("permissionDecision") == "deny", entering
    assert user.bash("npm install && cd ../shop") == {}
    user.cwd = shop
    assert user.bash("cd ../blog && npm install") == {}
    assert user.bash("cd ../nowhere; npm install")["permissionDecision"] == "deny"
