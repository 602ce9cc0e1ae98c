"""A pytest plugin that skips the tests that need what Wine lacks, though Windows has it."""

import os
import subprocess

import pytest

_TEST_NAME_PREFIXES_BY_SKIP_REASON = {
    "Wine's powershell.exe runs nothing, so `doctor` can't fire the first hook": (
        "test_firing_the_hooks_leaves_the_store_alone",
        "test_a_plugin_named_memory_does_not",
        "test_doctor_reads_nothing_while_the_lock_is_held",
        "test_doctor_prints_no_private_text",
        "test_doctor_keeps_a_sound_cache",
    ),
    "under Wine, a first sync takes longer than a session waits": (
        "test_a_fresh_container_starts_with_the_rules_and_sends_what_it_learns",
    ),
    "the host's git can't start our merge driver": (
        "test_parallel_promotions_lose_nothing[True-",
        "test_a_conflict_settled_by_hand_is_kept",
        "test_the_driver_takes_both_sides_changes_and_never_shows_opposites",
        "test_two_users_promote_review_reject_merge_and_pull",
    ),
}


@pytest.fixture(autouse=True)
def skip_what_wine_cannot_run(request, monkeypatch, tmp_path):
    """Skip the test if it is listed as impossible under Wine, or as soon as it starts a shell or makes a symlink.

    This asks for `tmp_path` in order to run after that fixture, which makes a symlink of its own.
    """
    for reason, name_prefixes in _TEST_NAME_PREFIXES_BY_SKIP_REASON.items():
        if request.node.name.startswith(name_prefixes):
            pytest.skip(reason)

    original_run = subprocess.run

    def run_or_skip_if_shell(command, **options):
        """Call `subprocess.run`, but skip the test if the command is sh or bash."""
        if command[0] in ("sh", "bash"):
            pytest.skip("no Git Bash runs under Wine")
        return original_run(command, **options)

    def skip_instead_of_symlink(*_arguments, **_options):
        pytest.skip("Wine makes no links, and reports no error")

    monkeypatch.setattr(subprocess, "run", run_or_skip_if_shell)
    monkeypatch.setattr(os, "symlink", skip_instead_of_symlink)
