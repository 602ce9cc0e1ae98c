"""When ~/.claude links into a repository, the user's rules file is never a team's."""

import pytest
from support import snapshot

PRIVATE = "Bill Acme by the hour"


@pytest.fixture
def dotfiles(user):
    folder = user.repository("dotfiles")
    (folder / ".claude").mkdir()
    user.config.symlink_to(folder / ".claude")
    user.repository("client")
    user.rule(PRIVATE, "--project")
    user.cwd = folder
    return folder


def test_check_sees_no_checked_in_rules(user, dotfiles):
    assert "no checked-in rules" in user.run("check").stdout


@pytest.mark.parametrize("committed", [False, True])
def test_diff_shows_none_of_them(user, dotfiles, committed):
    if committed:
        user.commit()
    assert "No rule has changed" in user.run("diff").stdout


@pytest.mark.parametrize("command", [["resolve"], ["init", "--project"]])
def test_team_commands_refuse(user, dotfiles, command):
    before = snapshot(dotfiles)
    assert "your own rules file" in user.run(*command, code=2).stderr
    assert snapshot(dotfiles) == before


@pytest.mark.parametrize("command", ["sync-rules", "curate"])
def test_no_block_is_written_for_the_repository(user, dotfiles, command):
    assert PRIVATE not in user.run(command).stdout
    assert not (dotfiles / "CLAUDE.md").exists()
