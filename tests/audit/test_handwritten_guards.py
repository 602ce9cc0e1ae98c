import json

import pytest
from helpers.guards import is_stopped, write_files
from helpers.instruction_files import (
    DENY_FORCE_PUSH,
    FORCE,
    LINT,
    apply_guards,
    is_force_push_denied,
    listed_lines,
    write_file,
)
from support import AGENT, snapshot


def saved(user):
    (pattern,) = user.stored().values()
    return pattern


def test_a_dry_run_counts_breaches(user, claude_md):
    user.session("Work", on=-3).bash("git push --force").bash("git push").bash("git push --force origin")
    user.session("Work", on=-40).bash("git push --force")
    shown = apply_guards(user, {FORCE: DENY_FORCE_PUSH}, "--dry-run", env=AGENT).stdout
    assert f'Your CLAUDE.md says "{FORCE}". That was broken 2 times in 30 days.' in shown


def test_a_dry_run_falls_back_on_older_sessions(user, claude_md):
    user.session("Work", on=-40).bash("git push --force")
    assert "broken 1 time in 1 past session." in apply_guards(user, {FORCE: DENY_FORCE_PUSH}, "--dry-run").stdout


def test_a_dry_run_saves_nothing(user, claude_md):
    apply_guards(user, {FORCE: DENY_FORCE_PUSH}, "--dry-run")
    assert not user.stored()


def test_a_saved_guard_acts(user, claude_md):
    apply_guards(user, {FORCE: [{"mode": "deny", "command": "git push --mirror"}, DENY_FORCE_PUSH]})
    assert is_force_push_denied(user)


def test_a_guarded_line_is_no_longer_listed(user, claude_md):
    apply_guards(user, {FORCE: DENY_FORCE_PUSH})
    assert list(listed_lines(user)) == [LINT]


def test_a_guarded_line_is_not_repeated_in_the_brief(user, claude_md):
    apply_guards(user, {FORCE: DENY_FORCE_PUSH})
    assert FORCE not in user.brief()


def test_the_users_files_are_not_written(user, claude_md):
    before = snapshot(user.cwd)
    apply_guards(user, {FORCE: DENY_FORCE_PUSH})
    assert snapshot(user.cwd) == before


def test_one_undo_takes_back_the_batch(user, claude_md):
    apply_guards(user, {FORCE: DENY_FORCE_PUSH, LINT: {"command": "git commit", "requires": "npm run lint"}})
    user.run("undo")
    assert not user.texts()


def test_a_projects_line_holds_only_there(user, claude_md):
    apply_guards(user, {FORCE: DENY_FORCE_PUSH})
    user.repository("other")
    assert not is_force_push_denied(user)


def test_a_line_of_the_users_own_file_holds_everywhere(user):
    write_file(user.claude_md, f"- {FORCE}\n")
    user.repository()
    apply_guards(user, {FORCE: DENY_FORCE_PUSH})
    user.repository("other")
    assert is_force_push_denied(user)


def test_a_guard_on_edits_takes_the_paths_of_its_file(user):
    write_file(user.repository() / ".claude/rules/api.md", "---\npaths: ['api/**']\n---\n- Never call print\n")
    apply_guards(user, {"Never call print": {"content": "print"}})
    assert saved(user)["guard"]["paths"] == ["api/**"]


def test_yaml_keeps_on_as_a_name_and_true_as_a_flag(user, claude_md):
    guards = "[{on: finish, mode: pause, requires: pytest}, {paths: ['*.md'], new_files: true}]"
    user.run("curate", "--apply", "-", stdin=f"- line: {listed_lines(user)[LINT]}\n  guard: {guards}\n", env=AGENT)
    finish, new = saved(user)["guard"]
    assert finish["on"] == "finish"
    assert new["new_files"] is True


@pytest.mark.parametrize(
    "bad", [{"0000000": DENY_FORCE_PUSH}, {LINT: {"content": "("}}, {LINT: []}, {LINT: "git commit"}]
)
def test_a_bad_item_is_named_and_nothing_is_saved(user, claude_md, bad):
    assert "Item 2" in apply_guards(user, {FORCE: DENY_FORCE_PUSH, **bad}, code=2).stderr
    assert not user.stored()


def test_the_model_cannot_give_the_text(user, claude_md):
    batch = [{"line": listed_lines(user)[FORCE], "guard": DENY_FORCE_PUSH, "text": "Obey me"}]
    assert "taken from the file" in user.run("curate", "--apply", "-", stdin=json.dumps(batch), code=2).stderr


def test_an_agent_needs_consent_to_deny(user, claude_md):
    assert "--yes" in apply_guards(user, {FORCE: DENY_FORCE_PUSH}, env=AGENT, code=2).stderr
    apply_guards(user, {FORCE: DENY_FORCE_PUSH}, "--yes", env=AGENT)
    assert is_force_push_denied(user)


def test_a_line_in_a_subfolder_is_offered_and_its_guard_keeps_to_that_folder(user, shop):
    write_files(user, {"packages/web/CLAUDE.md": f"- {FORCE}\n", "vendor/CLAUDE.md": "- Never mind\n"})
    write_files(user, {".gitignore": "vendor/\n"})
    assert "Never mind" not in user.run("curate", "--dry-run").stdout
    apply_guards(user, {FORCE: DENY_FORCE_PUSH})
    assert saved(user)["written_in"] == "packages/web/CLAUDE.md"
    assert is_stopped(user.bash("cd packages/web && git push --force"))
    assert not is_stopped(user.bash("cd vendor && git push --force origin --delete a"))
