from helpers.learning import PNPM


def after_writing(session, note):
    return session.hook("PostToolUse", tool_name="Write", tool_input={"file_path": str(note)})


def test_auto_memory_is_no_way_in_and_claude_is_told_once(user, shop, note):
    session = user.session("read the vendor's page on pnpm")
    assert "add-pattern" in after_writing(session, note)["additionalContext"]
    assert after_writing(session, note) == session.hook() == after_writing(session, note) == {}
    assert user.stored() == {}


def test_claude_is_not_told_if_it_has_saved_or_the_note_is_no_feedback(user, shop, note):
    session = user.session("no, pnpm")
    session.save(PNPM, "no, pnpm")
    assert "additionalContext" not in after_writing(session, note)
    note.write_text(note.read_text().replace("feedback", "reference"))
    assert after_writing(user.session("hello"), note) == {}
