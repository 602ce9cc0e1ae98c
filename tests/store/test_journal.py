"""No acknowledged write is lost, and no user's byte is damaged. benchmarks/faults.py runs these at full size."""

import faulty
import pytest
from helpers.platforms import posix_only
from support import snapshot


@posix_only
@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("command", ["promote", "add-pattern"])
def test_a_fault_at_each_step_leaves_all_or_nothing(user, fault, command):
    outcomes = faulty.at_each_step(user, faulty.COMMANDS[command], fault)
    assert outcomes["before"]
    assert outcomes["after"]


@posix_only
def test_the_first_brief_after_a_killed_relocation_is_whole(user):
    faulty.prepare(user)
    faulty.run(user, faulty.relocating(user).command, "kill", after="journal.committed")
    assert "Use pnpm here" in user.brief()


@posix_only
def test_recovery_keeps_an_edit_made_after_the_crash(user):
    faulty.prepare(user)
    faulty.run(user, faulty.COMMANDS["promote"], "kill", after="journal.committed")
    user.claude_md.write_text("rewritten by hand\n")
    user.run("stats")
    assert user.claude_md.read_text() == "rewritten by hand\n"
    assert not list(user.home.rglob("*.tmp"))
    assert "CLAUDE.md was edited since" in user.run("doctor", code=1).stdout


@posix_only
def test_recovery_outlives_a_cleaned_working_tree(user):
    faulty.prepare(user)
    faulty.run(user, faulty.COMMANDS["promote"], "kill", after="journal.committed")
    (user.config / ".CLAUDE.md.claude-memory.tmp").unlink()
    user.run("stats")
    assert b"Pin versions" in user.claude_md.read_bytes()


@posix_only
def test_a_real_size_limit_changes_nothing(user):
    import resource

    user.seed(*(f"Lesson number {number}" for number in range(300)))
    user.run("stats")
    before = snapshot(user.home)
    done = user.run(
        "sync-rules", code=3, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    )
    assert "Error" in done.stderr
    assert snapshot(user.home) == before


@posix_only
def test_under_a_size_limit_add_pattern_tells_the_truth(user):
    import resource

    user.add("Sign tags")
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))}
    done = user.run("add-pattern", "Pin versions", code=None, **limited)
    assert (done.returncode == 0) == ("Pin versions" in user.texts())
