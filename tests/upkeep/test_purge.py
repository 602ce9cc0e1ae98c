"""The prompts are model-labelled."""

import gzip
import shutil

from helpers.upkeep import SAID, learned, purge
from support import AGENT, block_of, snapshot


def test_it_goes_from_every_file(user):
    session, identifier = learned(user)
    user.run("promote", identifier)
    user.run("query", "zanzibar", "--diary")
    purge(user, identifier)
    assert not user.files_holding("zanzibar")
    assert "- Hello." in session.entry()
    assert "- [purged]" in session.entry()


def test_only_its_own_sentences_go(user):
    cited = user.session("Use tabs. Never use tabs in YAML files.")
    elsewhere = user.session("Why use tabs here?", "Always use tabs.")
    user.run("diary", "capture")
    identifier = user.add("Use tabs", "--source", cited.id, "--quote", "Use tabs.")
    other = user.rule("Sign tags", "--why", "as we use tabs")
    assert other in purge(user, identifier)["still_in_patterns"]
    assert "[purged] Never use tabs in YAML files." in cited.entry()
    assert "Why use tabs here?" in elsewhere.entry()
    assert "Always use tabs" not in elsewhere.entry()
    assert user.stored()[other]["why"] == "as we use tabs"
    assert block_of(user.claude_md) == ["Sign tags"]


def test_a_dry_run_shows_what_would_go(user):
    _, identifier = learned(user)
    before = snapshot(user.home)
    assert SAID in user.run("forget", identifier, "--purge", "--dry-run").stdout
    assert snapshot(user.home) == before


def test_it_cannot_be_undone(user):
    purge(user, user.add("Sign tags"))
    assert "can't be undone" in user.run("undo", code=1).stderr


def test_it_is_not_captured_again(user):
    _, identifier = learned(user)
    purge(user, identifier)
    shutil.rmtree(user.store / "diary")
    user.learn()
    assert not user.files_holding("zanzibar")


def test_wordings_that_only_an_archive_holds_go(user):
    user.run("diary", "add", stdin="- Ask the landlord about the lease")
    identifier = user.add("Ask the landlord about the lease")
    user.run("edit", identifier, "--text", "Check contracts")
    user.on_day(100)
    name = user.json("compact")["archive"]
    purge(user, identifier)
    assert not user.files_holding("landlord")
    assert b"landlord" not in gzip.decompress((user.store / "archive" / name).read_bytes())


def test_what_only_history_holds_can_be_purged(user):
    identifier = user.add("Ask the landlord about the lease")
    user.run("undo")
    user.run("diary", "add", stdin="- Ask **landlord** about lease")
    purge(user, identifier[:8])
    assert not user.files_holding("landlord")


def test_an_agent_does_not_find_a_private_pattern_in_history(user):
    identifier = user.add("Ask the landlord about the lease")
    user.run("edit", identifier, "--private")
    user.run("forget", identifier, "--purge", "--dry-run", env=AGENT, code=1)


def test_other_guards_keep_their_last_good_copy(user):
    gone, kept = user.rule("Never run zanzibar"), user.rule("Never force-push")
    user.run("guard", gone, "--command", "zanzibar", "--mode", "deny")
    user.run("guard", kept, "--command", "git push --force", "--mode", "deny")
    purge(user, gone)
    assert not user.files_holding("zanzibar")
    user.rules_file.write_text("{")
    assert user.bash("git push --force")["permissionDecision"] == "deny"


def test_a_reworded_checked_in_rule_goes_after_compaction(user):
    shop = user.repository(opt_in=True)
    for number in (-200, -1, 0):
        user.session("Hello.", SAID, on=number)
    user.learn()
    user.run("compact")
    (identifier,) = user.stored()
    user.run("sync-rules")
    user.run("edit", identifier, "--text", "Consult Zanzibar-billing on refunds")
    user.rule("Sign tags")
    assert purge(user, identifier)["was_checked_in"]
    assert not user.files_holding("zanzibar")
    assert block_of(shop / "CLAUDE.md") == ["Sign tags"]
