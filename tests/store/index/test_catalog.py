def test_a_number_from_the_list_is_never_taken_for_an_id(user, shop_with_folders):
    user.seed({"id": "1abc", "pattern": "Sign tags"})
    assert "place in a list" in user.run("forget", "1", code=2).stderr
