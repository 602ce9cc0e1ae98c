from support import AGENT


def test_text_stands_for_an_id(user):
    tags, _, commits = user.add("Sign tags"), user.add("Sign tags of releases"), user.add("Sign the `commits`")
    assert user.json("show", "sign TAGS")["pattern"]["id"] == tags
    assert user.json("show", "the commits")["pattern"]["id"] == commits
    assert "3 rules contain" in user.run("show", "sign", code=2).stderr
    user.add("Never revert abc12345")
    user.run("show", "abc12345", code=1)
    user.run("edit", "releases", "--private")
    assert "releases" not in user.run("show", "sign", code=2, env=AGENT).stderr
