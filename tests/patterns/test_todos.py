from support import day


def test_todos(user):
    first = user.json("todo", "add", "Rotate the keys", "--owner", "ops", "--severity", "High", "--due", "+7d")["todo"][
        "id"
    ]
    second = user.json("todo", "add", "Try bun")["todo"]["id"]
    assert f"Rotate the keys [{first[:8]}, high, ops, due {day(7)[:10]}]" in user.run("brief").stdout
    user.run("todo", "close", first)
    user.run("todo", "drop", second)
    assert user.json("todo", "list")["todos"] == []
    assert "todo" not in user.run("brief").stdout
    assert [one["outcome"] for one in user.json("todo", "list", "--all")["todos"]] == ["closed", "dropped"]
