"""Guards stop what is wrong, and nothing else."""

import json
import subprocess

import pytest
from support import AGENT, edit_json


@pytest.fixture(autouse=True)
def shop(user):
    return user.repository()


def guard(user, *options, mode="pause", text="Take care"):
    spelled = [f"--guard-{one[2:]}" if one.startswith("--") else one for one in options]
    return user.add(text, "--project", "--guard-mode", mode, *spelled)


def is_stopped(answer):
    return answer.get("permissionDecision") == "deny"


def edit(user, path, old, new, event="PreToolUse"):
    given = {"file_path": str(user.cwd / path), "old_string": old, "new_string": new}
    return user.hook(event, tool_name="Edit", tool_input=given)


def write(user, path, text):
    """Both hooks, with the write between them."""
    given = {"file_path": str(user.cwd / path), "content": text}
    user.hook("PreToolUse", tool_name="Write", tool_input=given)
    (user.cwd / path).write_text(text)
    user.hook("PostToolUse", tool_name="Write", tool_input=given)


def ran(user, command, output="", **response):
    user.bash(command, "PostToolUse", tool_response={"stdout": output, **response})


def is_sent_back(user, **options):
    return bool(user.hook("Stop", **options).get("additionalContext"))


def stops(session, command):
    return is_stopped(session.hook("PreToolUse", tool_name="Bash", tool_input={"command": command}))


def prompt(session, text, **fields):
    session.say(text, **fields).hook("UserPromptSubmit", prompt=text)
    return session


@pytest.mark.parametrize("check", ["pytest", "make test"])
def test_any_of_several_checks_counts(user, check):
    guard(user, "--command", "git push", "--requires", "pytest", "--requires", "make test", mode="deny")
    assert "`pytest` or `make test`" in user.bash("git push")["permissionDecisionReason"]
    ran(user, check)
    assert not is_stopped(user.bash("git push"))


@pytest.mark.parametrize("paths", [["src/**", "!src/logger.ts"], ["!src/logger.ts"]])
def test_a_path_can_be_excluded(user, paths):
    guard(user, *(part for path in paths for part in ("--path", path)), "--content", r"console\.log", mode="deny")
    assert is_stopped(user.write("src/a.ts", "console.log(1)"))
    assert not is_stopped(user.write("src/logger.ts", "console.log(1)"))


@pytest.mark.parametrize(
    ("output", "counts"),
    [("ok  \tshop\t0.1s", True), ("3 passed, 0 failed", True), ("FAIL\tshop", False), ("1 failed", False), ("", False)],
)
def test_a_piped_check_counts_by_its_output(user, output, counts):
    guard(user, "--on", "finish", "--requires", "go test")
    guard(user, "--command", "git push", "--requires", "go test", mode="deny", text="Test first")
    write(user, "a.go", "x")
    ran(user, "go test ./... 2>&1 | tail", output)
    assert is_stopped(user.bash("git push"))
    assert is_sent_back(user) != counts


@pytest.mark.parametrize(
    ("line", "event", "output", "counts"),
    [
        ("pytest | tail", "PostToolUse", "Error: logged by a test\n9 passed", True),
        ("pytest | tail", "PostToolUse", "Error: no such module", False),
        ("pytest; echo $?", "PostToolUse", "9 passed\n0", True),
        ("pytest; echo $?", "PostToolUse", "1 failed, 8 passed\n1", False),
        ("pytest && ruff check", "PostToolUseFailure", "9 passed\nFound 2 errors", True),
        ("pytest", "PostToolUseFailure", "9 passed\nCoverage is too low", False),
    ],
)
def test_the_runners_own_summary_decides(user, line, event, output, counts):
    guard(user, "--on", "finish", "--requires", "pytest")
    write(user, "a.py", "x")
    user.bash(line, event, **({"tool_response": {"stdout": output}} if event == "PostToolUse" else {"error": output}))
    assert is_sent_back(user) != counts


def test_a_new_file_that_the_user_names_is_not_paused(user):
    guard(user, "--path", "*.md", "--new-files")
    session = prompt(user.session(), "write it up as docs/setup.md")
    for name, is_paused in (("docs/setup.md", False), ("SUMMARY.md", True)):
        given = {"file_path": str(user.cwd / name), "content": ""}
        assert is_stopped(session.hook("PreToolUse", tool_name="Write", tool_input=given)) == is_paused


def test_a_check_that_is_running_is_not_demanded_again(user):
    guard(user, "--on", "finish", "--requires", "pytest")
    write(user, "a.py", "x")
    ran(user, "pytest", backgroundTaskId="b1")
    assert not is_sent_back(user)
    write(user, "a.py", "y")
    assert is_sent_back(user)
    assert not is_sent_back(user)


def test_only_an_added_match_fires(user, shop):
    guard(user, "--path", "*.ts", "--content", r":\s*any\b", mode="deny")
    old = "function f(x: any) {\n  return 1\n}\nlet y: string\n"
    (shop / "a.ts").write_text(old)
    assert not is_stopped(edit(user, "a.ts", "f(x: any) {\n  return 1", "f(x: any) {\n  return 2"))
    assert not is_stopped(user.write("a.ts", old.replace("1", "2")))
    assert is_stopped(edit(user, "a.ts", "f(x: any)", "f(x: any, z: any)"))
    assert is_stopped(edit(user, "a.ts", "string", "any"))
    assert not is_stopped(user.bash(f"cat >a.ts <<E\n{old}E"))
    assert is_stopped(user.bash(f"cat >>a.ts <<E\n{old}E"))
    (shop / "a.ts").write_text("// Foo" + "\n" * 30 + "let y: Foo")
    given = {"file_path": str(shop / "a.ts"), "old_string": "Foo", "new_string": "any", "replace_all": True}
    assert is_stopped(user.hook("PreToolUse", tool_name="Edit", tool_input=given))


def test_lacks_reads_the_file_as_it_will_be(user, shop):
    guard(user, "--path", "*.py", "--lacks", "Copyright", mode="deny")
    (shop / "a.py").write_text("# Copyright\n" + "\n" * 50 + "x = 1\n")
    assert not is_stopped(edit(user, "a.py", "x = 1", "x = 2"))
    assert not is_stopped(user.bash("echo y >>a.py"))
    assert is_stopped(edit(user, "a.py", "# Copyright", ""))


def test_prose_voids_only_a_check_of_prose(user):
    guard(user, "--command", "git commit", "--requires", "pytest", mode="deny")
    guard(user, "--command", "git push", "--requires", "markdownlint", mode="deny", text="Lint the docs")
    ran(user, "pytest && markdownlint .")
    write(user, "README.md", "x")
    assert not is_stopped(user.bash("git commit"))
    assert is_stopped(user.bash("git push"))
    write(user, "requirements.txt", "x")
    assert is_stopped(user.bash("git commit"))


def test_a_check_may_be_needed_only_once(user):
    guard(user, "--command", "make", "--requires", "direnv allow", "--once", mode="deny")
    assert is_stopped(user.bash("make"))
    ran(user, "direnv allow")
    write(user, "a.py", "x")
    assert not is_stopped(user.bash("make"))


def test_a_check_is_owed_only_for_a_matching_edit(user):
    guard(user, "--on", "finish", "--requires", "pnpm install", "--path", "package.json", "--content", r'": "\^')
    write(user, "package.json", '{"zod": "^3"}')
    assert is_sent_back(user)
    ran(user, "pnpm install")
    assert not is_sent_back(user)
    user.hook("UserPromptSubmit", prompt="rename it", session="s1")
    write(user, "package.json", '{"name": "x", "zod": "^3"}')
    assert not is_sent_back(user)


def test_a_check_is_owed_only_for_a_new_file(user, shop):
    guard(user, "--on", "finish", "--requires", "make index", "--path", "*.py", "--new-files")
    (shop / "old.py").touch()
    write(user, "old.py", "x")
    assert not is_sent_back(user)
    write(user, "new.py", "x")
    assert is_sent_back(user)


def test_what_is_not_the_users_work_is_not_judged(user, shop, tmp_path):
    user.add("No new Markdown", "--global", "--guard-mode", "deny", "--guard-path", "*.md", "--guard-new-files")
    (shop / "a.md").touch()
    user.env["TMPDIR"] = str(tmp_path)
    for path in (user.config / "plans/plan.md", user.config / "projects/x/memory/note.md", tmp_path / "scratch.md"):
        assert not is_stopped(user.write(path)), path
    assert not is_stopped(user.bash("mv a.md b.md"))
    assert all(map(is_stopped, (user.write("b.md"), user.write(user.home / "b.md"), user.bash("mv a.txt b.md"))))
    assert is_stopped(user.bash("mv /tmp/a.md b.md"))


@pytest.mark.parametrize("enter", ['cd "$(mktemp -d)"', 'd=$(mktemp -d); cd "$d"', "cd /tmp/no-such-trial"])
def test_a_throwaway_repository_is_not_the_project(user, enter):
    guard(user, "--command", "git commit", mode="deny")
    assert not is_stopped(user.bash(f"{enter} && git init && git commit"))
    assert is_stopped(user.bash('log=$(mktemp); cd "$ROOT" && git commit >$log'))
    assert is_stopped(user.bash(f"{enter} && git commit '{user.cwd}/a'"))


@pytest.mark.parametrize("body", ["--body-file pr.md", "-F pr.md", '--body "$(cat pr.md)"'])
def test_a_message_that_is_not_in_the_line_lacks_nothing(user, body):
    guard(user, "--command", "gh pr create", "--lacks", "Fixes #", mode="deny")
    assert not is_stopped(user.bash(f"gh pr create {body}"))
    assert is_stopped(user.bash("gh pr create --body 'It works'"))


@pytest.mark.parametrize(
    ("line", "guarded"),
    [
        ("bun run tsc", "tsc"),
        ("yarn run tsc", "tsc"),
        ("bash scripts/deploy.sh", "deploy.sh"),
        ("cat <<E >f; git reset --hard\ntext\nE", "git reset --hard"),
        ("cat >f <<'E'; echo ';'; git reset --hard\ntext\nE", "git reset --hard"),
    ],
)
def test_these_do_not_slip_by(user, line, guarded):
    guard(user, "--command", guarded, mode="deny")
    assert is_stopped(user.bash(line))


def test_a_worktree_inside_the_project_has_its_own_files(user, shop):
    guard(user, "--path", ".claude/**", mode="deny")
    user.git("worktree", "add", "-q", ".claude/worktrees/w")
    user.cwd = shop / ".claude/worktrees/w"
    assert not is_stopped(user.write("a.py"))
    assert is_stopped(user.write(".claude/settings.json"))


def test_the_branch_of_a_reftable_repository_is_known(user):
    user.cwd = user.home / "tables"
    if subprocess.run(["git", "init", "-q", "--ref-format=reftable", user.cwd], capture_output=True).returncode:
        pytest.skip("needs git 2.45")
    guard(user, "--command", "git commit", "--branch", "main", mode="deny")
    assert is_stopped(user.bash("git commit"))


def test_a_scripted_run_is_not_sent_back(user):
    guard(user, "--on", "finish", "--requires", "pytest")
    write(user, "a.py", "x")
    assert not is_sent_back(user, env={"CLAUDE_CODE_ENTRYPOINT": "claude-code-github-action"})


@pytest.mark.parametrize(
    ("required", "typed"), [("Skill check", "/check"), ("Read docs/a.md", "see @docs/a.md, please")]
)
def test_the_user_may_meet_a_requirement(user, required, typed):
    guard(user, "--command", "deploy", "--requires", required, mode="deny")
    user.hook("UserPromptSubmit", prompt=typed)
    assert not is_stopped(user.bash("deploy"))
    assert is_stopped(user.bash("deploy", session="s2"))


@pytest.mark.parametrize(
    ("offer", "text", "asks"),
    [
        ("Done. Shall I commit?", "yes", True),
        ("Want me to commit this?", "OK, go ahead", True),
        ("Shall I commit?", "yes, but don't commit yet", False),
        ("Shall I commit?", "fix the typo first", False),
        ("I did not commit. Shall I add a test?", "yes", False),
        ("Let me know if you want me to commit.", "yes please", True),
        ("Shall I commit?", "Ok wait, not yet", False),
        ("Shall I commit?", "ok, first fix the failing test", False),
        ("Should I revert the last commit?", "yes", False),
        ("Shall I leave this without a commit?", "yes", False),
        ("", "Make the commit", True),
        ("", "split this into two commits", True),
        ("", "Fix the crash in auto-commit mode", False),
        ("", "look at the last commits", False),
    ],
)
@pytest.mark.parametrize("has_lagged", [False, True])
def test_what_asks_for_a_commit(user, offer, text, asks, has_lagged):
    guard(user, "--command", "git commit", "--unless-asked", "commit", mode="deny")
    session = user.session("Go").reply(offer or "Done.")
    (session if has_lagged else session.say(text)).hook("UserPromptSubmit", prompt=text)
    assert stops(session, "git commit") != asks


def test_a_plan_and_a_command_ask_for_one_turn_and_a_wakeup_never(user):
    guard(user, "--command", "git commit", "--unless-asked", "commit", mode="deny")
    session = prompt(user.session(), "plan it").call("ExitPlanMode", {"plan": "1. Fix it\n2. Commit"})
    assert not stops(session, "git commit")
    assert stops(prompt(session, "now the docs"), "git commit")
    session.say("<command-name>/ship</command-name>").say("Run the tests, then commit.", isMeta=True)
    session.hook("UserPromptSubmit", prompt="/ship")
    assert not stops(session, "git commit")
    assert stops(prompt(session, "check CI and commit", isMeta=True, promptSource="system"), "git commit")


@pytest.mark.parametrize(
    ("banned", "text", "line", "runs"),
    [
        ("git push", "Can you push the branch this once", "git push", True),
        ("git push", "don't push yet", "git push", False),
        ("git push --force", "force-push it", "git push -f", True),
        ("git push --force", "push it", "git push -f", False),
        ("git push --force", "push it without force", "git push -f", False),
        ("pip", "Run pip list for me", "pip list", True),
        ("npm", "use npm this once to add zod", "npm i zod", True),
        ("npm", "add zod with npm for now", "npm i zod", True),
        ("npm", "you used npm again!", "npm i", False),
        ("npm", "Add the zod npm package", "npm i zod", False),
        ("npm", "Migrate this from npm to pnpm", "npm i", False),
        ("git push", "Add push notifications", "git push", False),
        ("git push", "commit and push", "git push", True),
        ("npm install", "install zod", "npm install zod", False),
        ("npm", "use pnpm instead of npm", "npm i", False),
    ],
)
def test_a_pause_stands_aside_for_what_was_asked(user, banned, text, line, runs):
    guard(user, "--command", banned)
    assert stops(prompt(user.session(), text), line) != runs
    user.hook("UserPromptSubmit", prompt=text)
    assert is_stopped(user.bash(line)) != runs


@pytest.mark.parametrize("text", ["run npm audit", "npm is broken"])
def test_a_pause_stands_aside_only_for_that_use(user, text):
    guard(user, "--command", "npm")
    assert stops(prompt(user.session(), text), "npm install")


def test_a_deny_does_not_stand_aside(user):
    guard(user, "--command", "git push", mode="deny")
    assert stops(prompt(user.session(), "push it"), "git push")


def test_nor_does_a_pause_in_the_turn_that_banned_it(user):
    session = prompt(user.session(), "npm broke the lock file, use pnpm here")
    session.save("Use pnpm here", "use pnpm here", "--guard-mode", "pause", "--guard-command", "npm")
    assert stops(session, "npm i")


def test_a_batch_can_be_repeated(user):
    guard(user, "--path", "*.md")
    batch = [("a.md", "1"), ("b.md", "2"), ("a.md", "3")]
    assert all(is_stopped(user.write(*call)) for call in batch)
    user.bash("ls")
    assert not any(is_stopped(user.write(*call)) for call in batch)


def test_an_override_is_for_one_act_one_agent_and_one_turn(user):
    guard(user, "--command", "npm")
    assert "has not declined" in user.bash("npm view zod", agent_id="a")["permissionDecisionReason"]
    assert not is_stopped(user.bash("npm view zod", agent_id="a"))
    assert not is_stopped(user.bash("npm view zod | head", agent_id="a"))
    assert is_stopped(user.bash("npm install", agent_id="a"))
    assert is_stopped(user.bash("npm view zod"))
    user.hook("UserPromptSubmit", prompt="go on")
    assert is_stopped(user.bash("npm view zod", agent_id="a"))


def test_status_names_a_guard_that_is_mostly_overridden(user):
    identifier = guard(user, "--command", "npm")
    for name in "abc" * 2:
        user.bash(f"npm view {name}")
    assert "3 of 3 pauses" in user.run("status").stdout
    user.run("guard", identifier, "--mode", "remind")
    assert "overridden" not in user.run("status").stdout


def test_the_backtest_shows_what_a_guard_would_stop(user):
    user.session("tidy up").bash("git stash pop").bash("git stash list")
    options = ("--guard-mode", "pause", "--guard-command", "git stash")
    assert "git stash pop" in user.run("add-pattern", "Never stash", *options).stdout


def test_reflect_shows_each_guards_backtest(user):
    user.session("add zod").bash("npm install zod").say("please use pnpm, not npm").hook("SessionEnd")
    page = user.json("reflect", "--for-claude")
    leads = [lead["id"] for lead in page["leads"] if "pnpm" in lead["text"]]
    lessons = json.dumps([{"text": "Use pnpm, not npm", "leads": leads, "guard": {"mode": "pause", "command": "npm"}}])
    shown = user.run("reflect", "--apply", "-", "--page", page["page"], stdin=lessons, env=AGENT).stdout
    assert "fired 1 time in 1 past session" in shown
    assert "npm install zod" in shown


@pytest.mark.parametrize(
    ("options", "stopped", "allowed"),
    [
        (["--command", "git commit", "--content", "(?i)wip"], "git commit -m WIP", "git commit -m Fix"),
        (["--command", "git push", "--requires", "make", "--branch", "main"], "git push", "make && git push"),
        (["--path", "src/*.js", "--content", r"console\.log"], "console.log(1)", "log(1)"),
        (["--path", "gen/**"], "gen/a b.py", "src/gen.py"),
        (["--tool", "mcp__db__*"], "mcp__db__drop", "Read"),
        (["--on", "finish", "--lacks", "Tested"], "Done", "Tested"),
        (["--on", "finish", "--requires", "pytest", "--path", "*.py"], "a.py", "a.md"),
        (["--on", "finish", "--requires", "pytest"], "a.py", "README.md"),
    ],
)
def test_a_guard_must_pass_its_examples(user, options, stopped, allowed):
    identifier = user.add("Take care")
    refused = user.run("guard", identifier, *options, "--stops", allowed, "--allows", stopped, code=2).stderr
    assert f"must stop `{allowed}`" in refused
    assert f"must allow `{stopped}`" in refused
    assert "guard" not in user.stored()[identifier]
    user.run("guard", identifier, *options, "--stops", stopped, "--allows", allowed)
    assert f"Stops: {stopped}" in user.run("show", identifier).stdout


def test_a_refusal_says_what_was_compared(user):
    options = ("--guard-command", "git commit", "--guard-content", "-m WIP", "--guard-stops", "git commit -m WIP")
    assert "`-m`, `WIP` was compared with content `-m WIP`" in user.run("add-pattern", "No", *options, code=2).stderr


def test_an_agents_expression_only_reminds_until_it_has_examples(user):
    session, options = user.session("never use var"), ("--guard-mode", "pause", "--guard-content", r"\bvar ")
    saved = session.save("Never use var", "never use var", *options)
    assert saved["pattern"]["guard"]["mode"] == "remind"
    assert "--guard-stops" in saved["guard_warning"]
    user.run("guard", "use var", "--mode", "pause", env=AGENT, code=2)
    saved = session.save("Never use var", "never use var", *options, "--guard-stops", "var a", "--guard-allows", "vary")
    assert saved["pattern"]["guard"]["mode"] == "pause"
    assert is_stopped(user.write("a.js", "var a"))


def test_an_example_that_is_added_keeps_the_mode(user):
    guard(user, "--content", "TODO", mode="deny")
    user.run("guard", "Take care", "--stops", "# TODO", "--yes", env=AGENT)
    assert is_stopped(user.write("a.py", "# TODO"))


def test_a_messages_file_is_read(user, shop):
    guard(user, "--command", "gh pr create", "--lacks", "Fixes #", mode="deny")
    for text in ("It works", "Fixes #1"):
        (shop / "pr.md").write_text(text)
        assert is_stopped(user.bash("gh pr create --body-file pr.md")) == (text == "It works")


def test_cat_is_a_read_for_a_pause(user):
    guard(user, "--command", "deploy", "--requires", "Read docs/run.md")
    ran(user, "cat docs/run.md | wc -l")
    assert is_stopped(user.bash("deploy a"))
    ran(user, "cd docs && cat run.md")
    assert not is_stopped(user.bash("deploy b"))


def test_a_guard_that_becomes_a_reminder_keeps_its_past(user):
    guard(user, "--command", "npm")
    user.session("Go", on=1).bash("npm i")
    user.on_day(2)
    user.run("guard", "Take care", "--mode", "remind")
    user.session("Go", on=3).bash("npm i")
    (row,) = user.json("report")["rules"]
    assert row["verdict"] == "not checked"
    assert row["after"]["violations"] == 1


def test_check_runs_examples_and_diff_shows_them(user, shop):
    user.run("init", "--project")
    user.commit()
    user.run("promote", guard(user, "--content", "TODO", "--stops", "# TODO", "--allows", "todo"))
    assert "Allows: todo" in user.run("diff", "HEAD").stdout
    user.run("check")
    edit_json(shop / ".claude/memory/rules/rules.json", lambda file: file["rules"][0]["guard"].update(content="TOOD"))
    assert "must stop `# TODO`" in user.run("check", code=1).stdout


def test_reminders_and_what_was_asked_for_are_no_breach(user):
    guard(user, "--path", "src/**", mode="remind", text="Add tests")
    guard(user, "--command", "pip", mode="deny", text="Use uv")
    user.session("No emojis please").save("No emojis", "No emojis please")
    user.session("Run pip list for me", on=1).bash("pip list").call("Write", {"file_path": "src/a.py", "content": ""})
    user.on_day(2)
    verdicts = {row["rule"]: row["verdict"] for row in user.json("report")["rules"]}
    assert verdicts == {"Add tests": "not checked", "Use uv": "holding", "No emojis": "not checked"}
    assert "said again 0 times" in user.run("report").stdout


def test_a_models_guard_on_a_subject_must_not_trip_on_the_body(user):
    session, said = user.session("Keep commit subjects short"), "Keep commit subjects short"
    guard = ["--guard-mode=pause", "--guard-command=git commit", f"--guard-stops=git commit -m {'long' * 20}"]
    short = "--guard-allows=git commit -m short"
    for allowed in (short, f"{short} -m body"):
        assert r"\A" in session.save(said, said, *guard, allowed, "--guard-content=^.{50,}", code=2)["error"]
    assert not user.stored()
    session.save(said, said, *guard, short, r"--guard-content=\A.{50,}")
    assert not is_stopped(user.bash(f"git commit -m short -m {'long' * 20}"))
    in_body = f"--guard-stops=git commit -m short -m {'long' * 20}"
    session.save(said, said, *guard, short, in_body, "--guard-content=^.{50,}")
    session.save(said, said, *guard, short, "--guard-content=^long")
