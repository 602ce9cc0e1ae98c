import os

from claude_memory.store.session import MAX_SESSIONS


def test_pruning_old_sessions_keeps_a_notice_that_waits_for_the_user(user, shop):
    session = user.session("Never force push")
    session.save("Never force push", "Never force push")
    session.hook("SessionEnd")
    folder = user.store / "inbox/sessions"
    older_files = list(folder.iterdir())
    for path in older_files:
        os.utime(path, (0, 0))
    for number in range(MAX_SESSIONS + 1 - len(older_files)):
        (folder / str(number)).touch()

    assert "Never force push" in user.hook("SessionStart", source="startup")["systemMessage"]
