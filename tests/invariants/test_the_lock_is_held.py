"""Every command holds the lock whenever it opens one of the store's files."""

from invariants import every_door


@every_door.needs_fork
def test_commands(user):
    user.repository()
    user.session("Never force push").hook()
    identifier = user.rule("Sign tags", "--guard-command", "git tag")
    user.run("config", "hooks_off", "fixes")
    results = every_door.run_commands(user, [identifier])
    assert {arguments[0] for arguments, text in results if "HELD" in text} >= {"add-pattern", "query", "show", "undo"}
    assert [(arguments, text) for arguments, text in results if "UNLOCKED" in text] == []
