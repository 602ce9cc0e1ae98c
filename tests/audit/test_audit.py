import json

import pytest
from support import day, snapshot

from claude_memory.audit.curate import suggested_guard


@pytest.fixture
def reported(user):
    user.repository()
    user.session("Work", on=-3).bash("git push -f").bash("npx tsc").bash("npx tsc")
    for text, guard in {
        "broken": ["git push -f"],
        "kept": ["tsc", "--unless", "--noEmit"],
        "unused": ["terraform destroy"],
    }.items():
        user.run("guard", user.rule(text), "--mode", "pause", "--command", *guard)
    user.rule("Write with taste")
    session = user.session("Work", on=1).bash("git push -f").bash("tsc --noEmit")
    session.call(
        "Bash",
        {"command": "tsc"},
        "Blocked",
        True,
        toolDenialKind="permission-rule",
        permissionDecision={"source": "hook"},
    )
    user.bash("git push -f")
    user.hook("UserPromptSubmit", prompt="nothing relevant")
    return user.json("report")


def row_of(reported, text):
    return next(row for row in reported["rules"] if row["rule"] == text)


def test_report_separates_the_four_verdicts(reported):
    assert {row["rule"]: row["verdict"] for row in reported["rules"]} == {
        "broken": "still broken",
        "kept": "holding",
        "unused": "never applied",
        "Write with taste": "not checked",
    }


def test_report_counts_violations_before_and_after(reported):
    assert row_of(reported, "kept")["before"]["violations_per_session"] == 2
    assert row_of(reported, "kept")["after"]["violations"] == 0


def test_report_offers_a_stronger_guard_for_a_broken_rule(reported):
    assert "--mode deny" in row_of(reported, "broken")["next_step"]


def test_report_says_what_memory_delivered_and_cost(reported):
    assert row_of(reported, "broken")["pauses"] == 1
    assert reported["recall"]["hit_rate"] == 0
    assert reported["tokens_per_session"]["block"] > 0


def test_a_correction_repeated_after_promotion_is_a_failing_rule(user):
    for number in (-3, -2, -1):
        user.session("Always use uv.", on=number)
    user.learn()
    user.run("sync-rules")
    for number in (1, 2):
        user.session("No, always use uv!", on=number)
    user.on_day(3)
    user.learn()
    (row,) = user.json("report")["rules"]
    assert row["verdict"] == "still broken"
    assert row["before"]["corrections"] == 3
    assert row["after"]["corrections"] == 2
    assert [one["kind"] for one in user.json("curate")["decisions"]] == ["still-broken"]


def test_backtest(user):
    user.repository("other")
    user.session().bash("git commit -m elsewhere")
    shop = user.repository()
    session = (
        user.session()
        .bash("make lint")
        .bash("git commit -m fine")
        .call("Write", {"file_path": str(shop / "a.ts"), "content": "x: any"})
        .bash("git commit -m late")
    )
    user.session().path.write_text(session.path.read_text())
    identifier = user.rule("Lint first", "--project")
    result = user.json("backtest", identifier, "--command", "git commit", "--requires", "make lint")
    assert result["fired"] == 1
    assert result["concerned"] == 2
    assert [one["call"] for one in result["examples"]] == ["git commit -m late"]
    assert user.json("backtest", identifier, "--path", "*.ts", "--content", ": any")["examples"][0]["call"] == "a.ts"


def test_mine_names_a_failure_that_recurs(user):
    for name in ("a", "b"):
        user.session().bash(f"make {name}", error=f"src/{name}.py:1:1: F401 unused\nmake: *** [lint] Error 1")
    assert user.json("mine")["recurring_failures"] == [{"signature": "F401", "sessions": 2}]


def test_mine_counts_the_subagents_of_older_clients(user):
    session = user.session("Go")
    for agent in ("a", "a", "b"):
        session.record(type="progress", data={"type": "agent_progress", "agentId": agent})
    assert user.json("mine")["subagents"]["total"] == 2


def test_mine_gives_aggregates_alone(user):
    shop = user.repository()
    session = user.session("PRIVATE WORDS")
    for _ in range(3):
        session.bash(f"cd {shop} && KEY=PRIVATE ./bin/pytest PRIVATE", error="PRIVATE")
    for path in (shop / "app.py", user.home / "notes/plan.txt") * 2:
        session.call("Read", {"file_path": str(path)})
    (session.path.with_suffix("") / "subagents").mkdir(parents=True)
    (session.path.with_suffix("") / "subagents/agent-1.jsonl").write_text(session.path.read_text())
    user.session("Always use uv.")
    user.learn()
    result = user.json("mine")
    assert result["failed_programs"] == [{"program": "pytest", "failures": 3, "runs": 3}]
    assert result["loops"] == [{"tool": "Bash", "loops": 1}]
    assert [one["file"] for one in result["reread_files"]] == ["app.py", "plan.txt"]
    assert result["sessions"] == 2
    assert result["sessions_without_memory"] == 1
    assert result["subagents"]["total"] == 1
    assert "PRIVATE" not in json.dumps(result)
    assert str(user.home) not in json.dumps(result) + user.run("mine").stdout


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


def test_conflicts_across_scopes_and_reviews_reach_the_user(user):
    user.rule("use tabs", "--global")
    user.repository(opt_in=True)
    user.rule("use spaces")
    user.add("Keep Redis", "--kind", "decision", "--review-by", day(-1))
    assert [one["kind"] for one in user.json("curate")["findings"]] == ["conflict", "overdue-review"]
    assert "review was due" in user.run("brief").stdout


@pytest.mark.parametrize("command", ["drift", "curate"])
def test_a_doubtful_pair_is_put_to_the_user(user, command):
    user.seed("Use Zod for validation", "Use Valibot for validation")
    (finding,) = user.json(command)["findings"]
    assert finding["kind"] == "possible-conflict"
    assert "Both stay in force" in finding["message"]
    assert finding["fix"].startswith("claude-memory supersede ")


def test_two_projects_may_disagree(user):
    shop, blog = user.repository(), user.repository("blog")
    user.seed({"pattern": "use tabs", "project": str(shop)}, {"pattern": "use spaces", "project": str(blog)})
    assert user.json("drift", "--all-projects")["findings"] == []


def test_a_private_successor_is_not_missing_to_an_agent(user):
    user.seed(
        {"pattern": "Use the old host", "active": False, "superseded_by": "new"},
        {"id": "new", "pattern": "Use the payroll host", "private": True},
    )
    assert user.json("drift", env={"AI_AGENT": "1"})["findings"] == []


def test_a_dry_run_of_curate_leaves_the_inbox(user):
    user.run("guard", user.rule("Sign tags"), "--command", "git tag")
    user.bash("git tag v1")
    before = snapshot(user.store / "inbox")
    user.run("curate", "--dry-run")
    assert snapshot(user.store / "inbox") == before


@pytest.mark.parametrize(
    "text, guard",
    [
        ("never run git push --force", {"command": ["git push --force", "git push -f"]}),
        ("always run tsc with --noEmit", {"command": "tsc", "unless": "--noEmit"}),
        ("Do not edit dist/ by hand", {"paths": ["dist/"]}),
        ("Run `make lint` before committing", {"command": "git commit", "requires": "make lint"}),
        ("Never use `any`", None),
        ("Never run `git push --force` on main", None),
        ("Be kind", None),
    ],
)
def test_suggested_guards(text, guard):
    assert suggested_guard(text) == (guard and {"mode": "remind", **guard})


def test_what_was_just_learned_from_an_old_history_is_not_offered_for_retirement(user):
    user.repository()
    user.session("From now on, always sign tags", on=-200)
    assert user.learn()["learned"]
    assert "silent" not in user.run("drift", code=None).stdout
    user.on_day(100)
    assert "silent" in user.run("drift", code=None).stdout


def test_a_question_to_the_diary_gets_its_answer_first(user):
    user.repository()
    (unrelated,) = user.seed("Add tests with every change")
    user.seed("Run compinit once")
    user.session("add compinit to the zshrc, since completion is broken").hook("SessionEnd")
    shown = user.run("query", "--diary", "why did we add compinit").stdout
    assert shown.index("completion is broken") < shown.index("Run compinit once")
    assert "Add tests" not in shown
    assert "lastAccessed" not in user.stored()[unrelated]
