from helpers.learning import PNPM


def test_several_are_forgotten_as_one_change_or_not_at_all(user):
    user.add("Sign tags"), user.add("Pin versions")
    user.run("forget", "tags", "nothing of the kind", code=1)
    assert user.json("status")["in_force"] == 2
    user.run("forget", "tags", "versions")
    assert user.json("status")["in_force"] == 0
    user.run("undo")
    assert user.json("status")["in_force"] == 2


def test_forget_says_if_auto_memory_still_holds_it(user, shop, note):
    assert "MEMORY.md" in user.run("forget", user.add(PNPM)).stdout
    assert "MEMORY.md" not in user.run("forget", user.add("Sign tags")).stdout
