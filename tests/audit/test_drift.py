from helpers.instruction_files import DENY_FORCE_PUSH, FORCE, LINT, apply_guards, is_force_push_denied


def test_the_demo_shows_drift_and_each_fix_mends_it(user):
    kept = user.home / "demo"
    findings = user.json("demo", "--keep", kept)["findings"]
    assert {one["kind"] for one in findings} == {
        "conflict",
        "missing-file",
        "overdue-review",
        "no-successor",
        "old-claim",
        "unreflected",
        "abandoned-checkpoint",
        "silent-project",
    }
    assert not user.config.exists()
    user.cwd, user.env["HOME"] = kept / "shop", str(kept)
    for finding in findings:
        if "--with-claude" not in finding["fix"]:
            user.shell("sh", "-c", finding["fix"])
    # What code could not reflect on waits for a model.
    assert [one["fix"] for one in user.json("drift")["findings"]] == ["claude-memory reflect --with-claude"]


def test_a_busy_project_with_no_decision_is_left_in_peace(user):
    user.repository()
    for number in range(10):
        user.session(f"Fix bug {number}").bash("make")
    user.run("diary", "capture")
    assert user.json("drift")["findings"] == []


def test_missing_files_scripts_and_targets(user):
    shop = user.repository()
    for name, text in {
        "Makefile": "lint test:\n\ttrue\n",
        "package.json": '{"scripts": {"build": "x"}}',
        ".gitignore": "out/\n",
        "old.cfg": "",
        "pkg/docs/guide.md": "",
    }.items():
        (shop / name).parent.mkdir(parents=True, exist_ok=True)
        (shop / name).write_text(text)
    user.commit()
    user.git("rm", "-q", "old.cfg")
    user.commit()
    stale = [
        "Settings are in old.cfg",
        "Run `make deploy` to ship",
        "Run npm run e2e nightly",
        "See docs/gone.md first",
    ]
    fine = [
        "Run `make test`",
        "Use npm run build",
        "Never edit old.cfg",
        "make sure it works",
        "Use Next.js and CI/CD",
        "Read out/report.txt",
        "See docs/guide.md",
        "Name them like src/foo.ts",
    ]
    user.seed(
        *({"id": text, "pattern": text, "project": str(shop)} for text in stale + fine), "Globally, see docs/gone.md"
    )
    assert {one["id"] for one in user.json("drift")["findings"]} == set(stale)


def test_a_private_successor_is_not_missing_to_an_agent(user):
    user.seed(
        {"pattern": "Use the old host", "active": False, "superseded_by": "new"},
        {"id": "new", "pattern": "Use the payroll host", "private": True},
    )
    assert user.json("drift", env={"AI_AGENT": "1"})["findings"] == []


def test_a_line_that_moved_to_another_file_has_not_drifted(user, claude_md):
    apply_guards(user, {FORCE: DENY_FORCE_PUSH})
    claude_md.rename(user.cwd / "AGENTS.md")
    assert user.json("drift")["findings"] == []


def test_drift_reports_a_deleted_line(user, claude_md):
    apply_guards(user, {FORCE: DENY_FORCE_PUSH})
    claude_md.write_text(f"- {LINT}\n")
    assert [finding["kind"] for finding in user.json("drift", code=None)["findings"]] == ["deleted-line"]


def test_the_guard_of_a_deleted_line_holds(user, claude_md):
    apply_guards(user, {FORCE: DENY_FORCE_PUSH})
    claude_md.unlink()
    assert is_force_push_denied(user)


def test_the_fix_for_a_changed_line_points_the_guard_at_it(user, claude_md):
    apply_guards(user, {FORCE: DENY_FORCE_PUSH})
    claude_md.write_text("- Don't force push to any shared branch, even with `--force-with-lease`\n")
    (finding,) = user.json("drift", code=None)["findings"]
    user.shell("bash", "-c", finding["fix"])
    assert user.json("drift")["findings"] == []
    assert is_force_push_denied(user)
