from helpers.web import follow


def test_a_session_shows_its_timeline_and_no_guess_at_what_it_was_given(user, visit):
    user.repository()
    user.add("Sign tags")
    session = user.session("Move the images to a CDN")
    session.hook("SessionStart", source="startup")
    session.reply("Done.").hook()
    page = visit("/sessions")
    follow(page, "Move the images")
    assert "You said" in page.locator("#timeline").inner_text()
    assert not page.locator("#given").count()


def test_a_timeline_is_in_order_and_in_local_time(user, visit):
    user.repository()
    user.env["TZ"] = "JST-9"
    session = user.session("Move the images to a CDN")
    session.at = "2030-03-01T12:05:00Z"
    session.bash("make upload", error="upload: command not found")
    session.at = "2030-03-01T12:09:00Z"
    session.say("Install the uploader first").hook()
    rows = visit(f"/sessions/{session.id}").locator("#timeline li").all_inner_texts()
    assert [row.rpartition(" · ")[2] for row in rows] == [f"2030-03-01 21:{at} JST" for at in ("00", "05", "09")]
    assert "make upload" in rows[1]
