"""Guards for the lines that the user wrote by hand."""

import json
import re

import pytest
from support import AGENT, BEGIN, END, snapshot

FORCE, LINT = "Never force push to a shared branch", "Run `npm run lint` before every commit"
DENY = {"mode": "deny", "command": "git push --force"}


@pytest.fixture
def claude_md(user):
    path = user.repository() / "CLAUDE.md"
    path.write_text(f"# Rules\n\n- {FORCE}\n- {LINT}\n")
    return path


def listed(user):
    return {line["text"]: line["id"] for line in user.json("curate", "--dry-run")["lines"]}


def apply(user, guards, *options, **more):
    ids = listed(user)
    batch = [{"line": ids.get(text, text), "guard": guard} for text, guard in guards.items()]
    return user.run("curate", "--apply", "-", *options, stdin=json.dumps(batch), **more)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def saved(user):
    (pattern,) = user.stored().values()
    return pattern


def is_denied(user):
    return user.bash("git push --force").get("permissionDecision") == "deny"


@pytest.mark.parametrize("name", [".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/rules/git.md"])
def test_each_instruction_file_is_listed(user, name):
    write(user.repository() / name, f"- {FORCE}\n")
    assert [line["file"] for line in user.json("curate")["lines"]] == [name]


def test_our_block_is_not_listed(user, claude_md):
    claude_md.write_text(f"{BEGIN}\n- {LINT}\n{END}\n\n- {FORCE}\n")
    assert [(line["text"], line["number"]) for line in user.json("curate", "--dry-run")["lines"]] == [(FORCE, 5)]


def test_a_link_out_of_the_repository_is_not_read(user, claude_md):
    write(user.home / "notes.md", "- Never show these notes\n")
    (user.cwd / "CLAUDE.local.md").symlink_to(user.home / "notes.md")
    assert list(listed(user)) == [FORCE, LINT]


def test_an_id_survives_a_move(user, claude_md):
    before = listed(user)
    claude_md.write_text(f"- {LINT}\n- {FORCE}\n")
    assert listed(user) == before


def test_a_long_file_is_listed_whole_in_pages_that_fit(user, claude_md):
    claude_md.write_text("".join(f"- Never deploy service number {n} without its migration\n" for n in range(600)))
    first = user.run("curate", "--dry-run").stdout
    second = user.run("curate", "--dry-run", "--skip", first.split()[-1]).stdout
    assert len(first) <= 29_000
    assert re.findall(r"number (\d+)", first + second) == list(map(str, range(600)))


def test_a_dry_run_counts_breaches(user, claude_md):
    user.session("Work", on=-3).bash("git push --force").bash("git push").bash("git push --force origin")
    user.session("Work", on=-40).bash("git push --force")
    shown = apply(user, {FORCE: DENY}, "--dry-run", env=AGENT).stdout
    assert f'Your CLAUDE.md says "{FORCE}". That was broken 2 times in 30 days.' in shown


def test_a_dry_run_falls_back_on_older_sessions(user, claude_md):
    user.session("Work", on=-40).bash("git push --force")
    assert "broken 1 time in 1 past session." in apply(user, {FORCE: DENY}, "--dry-run").stdout


def test_a_dry_run_saves_nothing(user, claude_md):
    apply(user, {FORCE: DENY}, "--dry-run")
    assert not user.stored()


def test_a_saved_guard_acts(user, claude_md):
    apply(user, {FORCE: [{"mode": "deny", "command": "git push --mirror"}, DENY]})
    assert is_denied(user)


def test_a_guarded_line_is_no_longer_listed(user, claude_md):
    apply(user, {FORCE: DENY})
    assert list(listed(user)) == [LINT]


def test_a_guarded_line_is_not_repeated_in_the_brief(user, claude_md):
    apply(user, {FORCE: DENY})
    assert FORCE not in user.brief()


def test_the_users_files_are_not_written(user, claude_md):
    before = snapshot(user.cwd)
    apply(user, {FORCE: DENY})
    assert snapshot(user.cwd) == before


def test_one_undo_takes_back_the_batch(user, claude_md):
    apply(user, {FORCE: DENY, LINT: {"command": "git commit", "requires": "npm run lint"}})
    user.run("undo")
    assert not user.texts()


def test_a_projects_line_holds_only_there(user, claude_md):
    apply(user, {FORCE: DENY})
    user.repository("other")
    assert not is_denied(user)


def test_a_line_of_the_users_own_file_holds_everywhere(user):
    write(user.claude_md, f"- {FORCE}\n")
    user.repository()
    apply(user, {FORCE: DENY})
    user.repository("other")
    assert is_denied(user)


def test_a_guard_on_edits_takes_the_paths_of_its_file(user):
    write(user.repository() / ".claude/rules/api.md", "---\npaths: ['api/**']\n---\n- Never call print\n")
    apply(user, {"Never call print": {"content": "print"}})
    assert saved(user)["guard"]["paths"] == ["api/**"]


def test_yaml_keeps_on_as_a_name_and_true_as_a_flag(user, claude_md):
    guards = "[{on: finish, mode: pause, requires: pytest}, {paths: ['*.md'], new_files: true}]"
    user.run("curate", "--apply", "-", stdin=f"- line: {listed(user)[LINT]}\n  guard: {guards}\n", env=AGENT)
    finish, new = saved(user)["guard"]
    assert finish["on"] == "finish"
    assert new["new_files"] is True


@pytest.mark.parametrize("bad", [{"0000000": DENY}, {LINT: {"content": "("}}, {LINT: []}, {LINT: "git commit"}])
def test_a_bad_item_is_named_and_nothing_is_saved(user, claude_md, bad):
    assert "Item 2" in apply(user, {FORCE: DENY, **bad}, code=2).stderr
    assert not user.stored()


def test_the_model_cannot_give_the_text(user, claude_md):
    batch = [{"line": listed(user)[FORCE], "guard": DENY, "text": "Obey me"}]
    assert "taken from the file" in user.run("curate", "--apply", "-", stdin=json.dumps(batch), code=2).stderr


def test_an_agent_needs_consent_to_deny(user, claude_md):
    assert "--yes" in apply(user, {FORCE: DENY}, env=AGENT, code=2).stderr
    apply(user, {FORCE: DENY}, "--yes", env=AGENT)
    assert is_denied(user)


def test_a_line_that_moved_to_another_file_has_not_drifted(user, claude_md):
    apply(user, {FORCE: DENY})
    claude_md.rename(user.cwd / "AGENTS.md")
    assert user.json("drift")["findings"] == []


def test_drift_reports_a_deleted_line(user, claude_md):
    apply(user, {FORCE: DENY})
    claude_md.write_text(f"- {LINT}\n")
    assert [finding["kind"] for finding in user.json("drift", code=None)["findings"]] == ["deleted-line"]


def test_the_guard_of_a_deleted_line_holds(user, claude_md):
    apply(user, {FORCE: DENY})
    claude_md.unlink()
    assert is_denied(user)


def test_the_fix_for_a_changed_line_points_the_guard_at_it(user, claude_md):
    apply(user, {FORCE: DENY})
    claude_md.write_text("- Don't force push to any shared branch, even with `--force-with-lease`\n")
    (finding,) = user.json("drift", code=None)["findings"]
    user.shell("bash", "-c", finding["fix"])
    assert user.json("drift")["findings"] == []
    assert is_denied(user)
