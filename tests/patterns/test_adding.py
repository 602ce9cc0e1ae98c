def test_counting(user):
    steps = [
        user.json("add-pattern", text, "--source", source)
        for text, source in [("Sign tags", "a"), ("sign tags.", "a"), ("Please sign tags", "b"), ("SIGN TAGS", "c")]
    ]
    assert [(step["outcome"], step["pattern"]["occurrences"], step["pattern"]["confidence"]) for step in steps] == [
        ("added", 1, 0.3),
        ("unchanged", 1, 0.3),
        ("reinforced", 2, 0.6),
        ("reinforced", 3, 0.8),
    ]


def test_similar_conflicting_and_same_as(user):
    tabs, commits = user.add("use tabs, not spaces"), user.add("use conventional commit format")
    assert [one["id"] for one in user.json("add-pattern", "use spaces, not tabs")["conflicts"]] == [tabs]
    reworded = "commit messages follow the conventional format"
    assert [one["id"] for one in user.json("add-pattern", reworded)["similar"]] == [commits]
    user.run("undo")
    user.add(reworded, "--same-as", commits[:6])
    assert user.json("add-pattern", reworded)["pattern"].items() >= {"id": commits, "occurrences": 3}.items()


def test_a_claim_neither_counts_for_nor_replaces_the_users_word(user):
    identifier = user.rule("Use tabs")
    assert user.json("add-pattern", "Use tabs", "--claim")["outcome"] == "unchanged"
    user.run("add-pattern", "Use spaces", "--claim", "--supersedes", identifier, code=2)
    assert user.texts() == ["Use tabs"]
