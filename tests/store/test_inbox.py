def test_a_search_of_a_large_store_leaves_its_count_for_the_next_command(user):
    padding = [{"pattern": f"Filler {number}", "why": "x" * 9000} for number in range(130)]
    identifier, *_ = user.seed("Sign release tags", *padding)
    user.run("query", "release")
    user.run("query", "release")
    assert not user.stored()[identifier].get("accessCount")
    assert user.json("show", identifier)["pattern"]["accessCount"] == user.stored()[identifier]["accessCount"] == 2
