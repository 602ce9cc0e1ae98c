def test_list_filters(user):
    user.seed(
        {"pattern": "a", "category": "git", "tags": ["Team"]},
        {"pattern": "b", "confidence": 0.2, "kind": "fact", "status": "claim"},
        {"pattern": "c", "active": False},
    )
    for options, expected in {
        (): "abc",
        ("--category", "GIT"): "a",
        ("--min-confidence", "0.5"): "ac",
        ("--active-only",): "ab",
        ("--kind", "fact"): "b",
        ("--tag", "team"): "a",
        ("--status", "claim"): "b",
        ("--status", "retired"): "c",
    }.items():
        assert "".join(one["pattern"] for one in user.json("list-patterns", *options)["patterns"]) == expected
