import subprocess

import pytest
from helpers.guards import (
    add_guarded_rule,
    call_tool,
    is_stopped,
    objection,
    report_run,
    share_guarded_rule,
    stopped_commands,
)


def test_content_reads_the_commands_own_text(user, faultless_team_shop):
    share_guarded_rule(user, "--command 'git commit' --content Co-Authored-By")
    breaches = ["git commit -m a -m 'Co-Authored-By: b'", "git commit -m \"$(cat <<'E'\na\n\nCo-Authored-By: b\nE\n)\""]
    assert stopped_commands(user, *breaches, "git commit -m a", "grep Co-Authored-By a && git commit -m a") == breaches


def test_lacks_says_what_is_wanted(user, faultless_team_shop):
    share_guarded_rule(user, "--command 'git commit' --lacks '^(feat|fix): '")
    assert "^(feat|fix): " in user.bash("git commit -m stuff")["permissionDecisionReason"]
    assert not stopped_commands(user, "git commit -am 'fix: a'", "git commit -F - <<E\nfeat: a\nE")


def test_branch(user, faultless_team_shop):
    share_guarded_rule(user, "--command 'git commit' --command 'git push' --branch main --branch release/*")
    assert stopped_commands(user, "git push", "git switch -c topic && git commit") == ["git push"]
    user.git("switch", "-qc", "topic")
    assert stopped_commands(user, "git commit", "git switch main && git commit") == ["git switch main && git commit"]
    user.git("switch", "-qc", "release/1")
    assert stopped_commands(user, "git commit")


def test_an_mcp_tool(user, faultless_team_shop):
    share_guarded_rule(user, "--tool mcp__tracker__update_* --content Done|Closed")
    assert is_stopped(call_tool(user, "mcp__tracker__update_issue", fields={"states": ["Done"]}))
    assert (
        call_tool(user, "mcp__tracker__update_issue", state="Open")
        == call_tool(user, "mcp__tracker__find", q="Done")
        == {}
    )


def test_reading_a_file(user, faultless_team_shop):
    share_guarded_rule(user, "--tool Read --path .env")
    assert is_stopped(call_tool(user, "Read", file_path=str(faultless_team_shop / ".env")))
    assert call_tool(user, "Read", file_path=str(faultless_team_shop / ".env.example")) == user.write(".env") == {}


def test_new_files(user, faultless_team_shop):
    share_guarded_rule(user, "--path **/*.md --new-files")
    (faultless_team_shop / "old.md").touch()
    assert is_stopped(user.write("docs/new.md"))
    assert user.write("old.md") == user.write("new.py") == {}
    assert stopped_commands(user, "echo a > new.md", "echo a >> old.md", "rm gone.md", "sed -i s/a/b/ *.md") == [
        "echo a > new.md"
    ]


def test_a_shell_write_is_an_edit(user, faultless_team_shop):
    share_guarded_rule(user, "--path src/gen/**")
    (faultless_team_shop / "src/gen").mkdir(parents=True)
    writes = [
        "echo x > src/gen/a.ts",
        "ls | tee -a src/gen/a.ts",
        "sed -i s/a/b/ src/gen/a.ts",
        "cp a.ts src/gen",
        "mv src/gen/a.ts b.ts",
        "rm -r src/gen",
        "cd src && echo x >> gen/a.ts",
        "cd src/gen; touch a.ts",
    ]
    assert stopped_commands(user, *writes, "cp src/gen/a.ts b.ts", "cat src/gen/a.ts > b.ts") == writes
    assert stopped_commands(user, r"Set-Content src\gen\a.ts x", tool="PowerShell")
    user.cwd = faultless_team_shop / "src"
    assert stopped_commands(user, "echo x > gen/a.ts")


def test_powershell_is_guarded(user, faultless_team_shop):
    share_guarded_rule(user, "--command 'git commit' --requires pytest")
    assert stopped_commands(user, "git.exe commit", "Write-Host 'git commit'", tool="PowerShell") == ["git.exe commit"]
    call_tool(user, "PowerShell", "PostToolUse", command="pytest | Tee-Object out.log")
    assert "hidden" in call_tool(user, "PowerShell", command="git commit")["permissionDecisionReason"]
    call_tool(user, "PowerShell", "PostToolUse", command="pytest")
    assert not stopped_commands(user, "git commit", tool="PowerShell")


def test_a_message_is_judged_whole_and_only_if_it_can_be_seen(user, faultless_team_shop):
    user.run("guard", user.rule("Subject only"), "--mode", "deny", "--command", "git commit", "--content", r"\n\n\S")
    user.run("guard", user.rule("Name the type"), "--mode", "deny", "--command", "git commit", "--lacks", r"\Afix: ")
    assert "Subject only" in user.bash("git commit -m 'fix: a' -m more")["permissionDecisionReason"]
    assert "Name the type" in user.bash("git commit -m a")["permissionDecisionReason"]
    for fine in ("git commit -m 'fix: a'", "git commit --amend --no-edit", "git commit -F message.txt"):
        assert user.bash(fine) == {}


@pytest.mark.parametrize("link, target", [(".env", "../kept"), (".env", "local"), ("local", ".env")])
def test_a_linked_file_is_guarded_by_either_name(user, faultless_shop, link, target):
    user.run("guard", user.rule("Leave .env alone", "--project"), "--mode", "deny", "--path", ".env")
    (faultless_shop / target).touch()
    (faultless_shop / link).symlink_to(target)
    assert user.write(link)["permissionDecision"] == "deny"
    assert objection(user, f"echo a >> {link}")


def test_paths_and_content(user):
    user.repository()
    user.run("guard", user.rule("dist is generated"), "--mode", "ask", "--path", "dist/**")
    user.run("guard", user.rule("Avoid any"), "--path", "**/*.{ts,tsx}", "--content", r":\s*any\b")
    user.rule("Wrap prose at 100 columns", "--path", "**/*.md")
    assert user.write("src/../dist/.hidden/a.js")["permissionDecision"] == "ask"
    assert user.write("src/dist/a.js") == user.write("a.ts", "let a: string") == user.write("a.py", "a: any") == {}
    reminder = user.write("a.tsx", "let a: any")
    assert "Avoid any" in reminder["additionalContext"]
    assert "permissionDecision" not in reminder
    assert "Wrap prose" in user.write("docs/new/page.md")["additionalContext"]
    assert user.write("other.md") == {}
    assert not user.faults()


@pytest.mark.parametrize("paths", [["src/**", "!src/logger.ts"], ["!src/logger.ts"]])
def test_a_path_can_be_excluded(user, shop, paths):
    add_guarded_rule(
        user, *(part for path in paths for part in ("--path", path)), "--content", r"console\.log", mode="deny"
    )
    assert is_stopped(user.write("src/a.ts", "console.log(1)"))
    assert not is_stopped(user.write("src/logger.ts", "console.log(1)"))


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
def test_a_throwaway_repository_is_not_the_project(user, shop, enter):
    add_guarded_rule(user, "--command", "git commit", mode="deny")
    assert not is_stopped(user.bash(f"{enter} && git init && git commit"))
    assert is_stopped(user.bash('log=$(mktemp); cd "$ROOT" && git commit >$log'))
    assert is_stopped(user.bash(f"{enter} && git commit '{user.cwd}/a'"))


@pytest.mark.parametrize("body", ["--body-file pr.md", "-F pr.md", '--body "$(cat pr.md)"'])
def test_a_message_that_is_not_in_the_line_lacks_nothing(user, shop, body):
    add_guarded_rule(user, "--command", "gh pr create", "--lacks", "Fixes #", mode="deny")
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
def test_these_do_not_slip_by(user, shop, line, guarded):
    add_guarded_rule(user, "--command", guarded, mode="deny")
    assert is_stopped(user.bash(line))


def test_a_worktree_inside_the_project_has_its_own_files(user, shop):
    add_guarded_rule(user, "--path", ".claude/**", mode="deny")
    user.git("worktree", "add", "-q", ".claude/worktrees/w")
    user.cwd = shop / ".claude/worktrees/w"
    assert not is_stopped(user.write("a.py"))
    assert is_stopped(user.write(".claude/settings.json"))


def test_the_branch_of_a_reftable_repository_is_known(user, shop):
    user.cwd = user.home / "tables"
    if subprocess.run(["git", "init", "-q", "--ref-format=reftable", user.cwd], capture_output=True).returncode:
        pytest.skip("needs git 2.45")
    add_guarded_rule(user, "--command", "git commit", "--branch", "main", mode="deny")
    assert is_stopped(user.bash("git commit"))


def test_a_messages_file_is_read(user, shop):
    add_guarded_rule(user, "--command", "gh pr create", "--lacks", "Fixes #", mode="deny")
    for text in ("It works", "Fixes #1"):
        (shop / "pr.md").write_text(text)
        assert is_stopped(user.bash("gh pr create --body-file pr.md")) == (text == "It works")


def test_cat_is_a_read_for_a_pause(user, shop):
    add_guarded_rule(user, "--command", "deploy", "--requires", "Read docs/run.md")
    report_run(user, "cat docs/run.md | wc -l")
    assert is_stopped(user.bash("deploy a"))
    report_run(user, "cd docs && cat run.md")
    assert not is_stopped(user.bash("deploy b"))
