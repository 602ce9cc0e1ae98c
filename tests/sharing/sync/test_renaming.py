from helpers.sync import clone, entries, say, sync, sync_as_json


def test_clones_of_a_starter_on_two_machines_part(user, laptop):
    for one, text in ((user, "sign tags"), (laptop, "squash merges")):
        clone(one, "starter")
        say(one, 0, text)
    sync(user, laptop, user)
    for one, name in ((user, "one"), (laptop, "two")):
        one.git("remote", "set-url", "origin", f"https://git.example/{name}/app")
        sync(one)
    sync(user)
    assert [[rule["pattern"] for rule in one.json("rules")["rules"]] for one in (user, laptop)] == [
        ["Sign tags"],
        ["Squash merges"],
    ]


def test_one_lesson_from_two_sessions_of_one_name(user, laptop):
    for one in (user, laptop):
        one.repository()
        one.git("remote", "add", "origin", "git@example.invalid:team/shop.git")
        one.tell("Run the linter before you commit")
    sync_as_json(user, laptop, user)
    assert sorted(entries(user)) == ["2030-03-01-session-1.md", "2030-03-01-session-2.md"]
    assert entries(user) == entries(laptop)
    (pattern,) = user.stored().values()
    assert pattern["occurrences"] == 2
    assert pattern["source_diaries"] == [f"diary/{name}" for name in sorted(entries(user))]
