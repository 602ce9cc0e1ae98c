from helpers.sync import SECRET, clone, diary_text, in_remote, sync, sync_as_json


def test_a_visit_to_an_excluded_project_stays_here(user, laptop, remote):
    secret, shop = clone(user, "zebra"), clone(user)
    user.run("mute", user.add("Sign tags", "--global"), cwd=secret)
    session = user.session("Fix the cart, please")
    session.cwd = str(secret)
    session.say("The merger closes on Monday").bash("cat plans")
    session.cwd = str(shop)
    session.say("Now back to the cart").hook()
    user.run("config", "exclude_projects", secret)
    sync(user, laptop)
    session.say("And the checkout page").hook()
    sync(user, laptop, user)
    assert not any(word in in_remote(user, remote) for word in ("merger", "zebra", "plans"))
    assert all(diary_text(one).count(said) == 1 for one in (user, laptop) for said in ("Fix the cart", "checkout page"))
    assert "merger" in diary_text(user)
    assert all("muted" in one for one in user.stored().values())


def test_without_the_diary_no_prompt_is_sent(user, laptop, remote):
    user.run("config", "sync_diary", "false")
    session = user.session("Ugh, sign the tags like we agreed in Lisbon.")
    session.save("Sign tags", "sign the tags")
    session.hook()
    sync(user, laptop)
    laptop.add("Sign tags")
    laptop.session("What broke in the first build?").hook()
    sync(laptop, user)
    assert "Lisbon" not in in_remote(user, remote)
    assert "first build" not in diary_text(user)
    (pattern,) = user.stored().values()
    assert pattern["occurrences"] == 2
    assert "Lisbon" in pattern["sightings"][0]["quote"]
    assert "Sent nothing. Received nothing." in sync(user)
    user.run("config", "sync_diary", "true")
    sync(user, laptop)
    assert all(said in diary_text(one) for one in (user, laptop) for said in ("Lisbon", "first build"))


def test_the_name_of_an_excluded_project_stays_here_after_a_pattern_has_left_it(user, remote):
    secret = user.repository("secret")
    user.run("config", "exclude_projects", secret)
    user.repository("shop")
    user.seed({"pattern": "Sign tags", "moved_from": str(secret)})
    user.run("sync-store", remote)
    assert "Sign tags" in in_remote(user, remote)
    assert str(secret) not in in_remote(user, remote)
    assert [one["moved_from"] for one in user.stored().values()] == [str(secret)]


def test_what_stays_on_the_machine(user, laptop, remote):
    folder = user.repository()
    user.session(SECRET).hook()
    user.add("Ask zanzibar first", "--project")
    user.run("config", "exclude_projects", folder)
    key = user.add("Sign tags", "--global")
    with user.patterns_file.open("a") as file:
        file.write('{"pattern": "zanzibar\n')
    sync_as_json(user, laptop)
    laptop.run("edit", key, "--why", "Audits")
    sync_as_json(laptop, user)
    assert '{"pattern": "zanzibar\n' in user.patterns_file.read_text()
    assert "Ask zanzibar first" in user.patterns_file.read_text()
    assert "zanzibar" not in user.git("-C", remote, "log", "--all", "-p")
