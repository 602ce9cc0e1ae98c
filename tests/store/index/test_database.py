import shutil

import pytest


@pytest.mark.parametrize("damage", ["deleted", "garbage", "cut", "holed"])
def test_a_damaged_cache_is_rebuilt(user, damage):
    user.seed(*(f"Lesson number {number}" for number in range(300)), "Sign tags")
    user.run("stats")
    (path,) = (user.store / "cache").glob("*.sqlite")
    data = path.read_bytes()
    path.write_bytes(
        {"garbage": b"x" * 9000, "cut": data[:20_000], "holed": data[:8192] + b"\xff" * (len(data) - 8192)}.get(
            damage, b""
        )
    )
    if damage == "deleted":
        shutil.rmtree(path.parent)
    assert user.json("add-pattern", "sign tags")["pattern"]["occurrences"] == 4
