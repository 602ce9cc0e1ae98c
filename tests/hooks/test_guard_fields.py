"""Each field of a guard, through the CLI and the hooks."""

import asyncio
import json
import shlex

import pytest
from support import PROGRAM

FIELDS = {"content", "lacks", "branch", "unless_asked", "tool", "new_files", "on"}
TESTS_FIRST = "--on finish --requires pytest --path **/*.py"


@pytest.fixture(autouse=True)
def shop(user):
    yield user.repository(opt_in=True)
    assert not user.faults()


def guarded(user, options, mode="deny", text="Mind the house rule"):
    identifier = user.rule(text, "--project")
    user.run("guard", identifier, "--mode", mode, *shlex.split(options))
    return identifier


def denied(answer):
    return answer.get("permissionDecision") == "deny"


def stopped(user, *commands, tool="Bash"):
    return [one for one in commands if denied(call(user, tool, command=one))]


def call(user, tool, event="PreToolUse", **given):
    return user.hook(event, tool_name=tool, tool_input=given)


def edit(user, path):
    call(user, "Edit", "PostToolUse", file_path=str(user.cwd / path), new_string="x")


def finish(user, reply="Done.", **fields):
    return user.context("Stop", last_assistant_message=reply, **fields)


def test_content_reads_the_commands_own_text(user):
    guarded(user, "--command 'git commit' --content Co-Authored-By")
    breaches = ["git commit -m a -m 'Co-Authored-By: b'", "git commit -m \"$(cat <<'E'\na\n\nCo-Authored-By: b\nE\n)\""]
    assert stopped(user, *breaches, "git commit -m a", "grep Co-Authored-By a && git commit -m a") == breaches


def test_lacks_says_what_is_wanted(user):
    guarded(user, "--command 'git commit' --lacks '^(feat|fix): '")
    assert "^(feat|fix): " in user.bash("git commit -m stuff")["permissionDecisionReason"]
    assert not stopped(user, "git commit -am 'fix: a'", "git commit -F - <<E\nfeat: a\nE")


def test_branch(user):
    guarded(user, "--command 'git commit' --command 'git push' --branch main --branch release/*")
    assert stopped(user, "git push", "git switch -c topic && git commit") == ["git push"]
    user.git("switch", "-qc", "topic")
    assert stopped(user, "git commit", "git switch main && git commit") == ["git switch main && git commit"]
    user.git("switch", "-qc", "release/1")
    assert stopped(user, "git commit")


def test_only_the_latest_prompt_asks(user):
    guarded(user, "--command 'git commit' --unless-asked commit --unless-asked ship")
    for prompt, asks in [("Commit this", True), ("Don't commit yet", False), ("ok, ship it", True), ("Go on", False)]:
        user.hook("UserPromptSubmit", prompt=prompt)
        assert denied(user.bash("git commit")) != asks, prompt


def test_an_mcp_tool(user):
    guarded(user, "--tool mcp__tracker__update_* --content Done|Closed")
    assert denied(call(user, "mcp__tracker__update_issue", fields={"states": ["Done"]}))
    assert call(user, "mcp__tracker__update_issue", state="Open") == call(user, "mcp__tracker__find", q="Done") == {}


def test_reading_a_file(user, shop):
    guarded(user, "--tool Read --path .env")
    assert denied(call(user, "Read", file_path=str(shop / ".env")))
    assert call(user, "Read", file_path=str(shop / ".env.example")) == user.write(".env") == {}


def test_new_files(user, shop):
    guarded(user, "--path **/*.md --new-files")
    (shop / "old.md").touch()
    assert denied(user.write("docs/new.md"))
    assert user.write("old.md") == user.write("new.py") == {}
    assert stopped(user, "echo a > new.md", "echo a >> old.md", "rm gone.md", "sed -i s/a/b/ *.md") == [
        "echo a > new.md"
    ]


def test_finishing_sends_claude_back_once(user):
    guarded(user, TESTS_FIRST, "pause")
    edit(user, "a.py")
    assert "pytest" in finish(user)
    edit(user, "a.py")
    assert not finish(user, stop_hook_active=True)
    assert not finish(user)


def test_finishing_needs_a_pass_after_an_edit_in_its_paths(user):
    guarded(user, TESTS_FIRST, "pause")
    edit(user, "a.md")
    assert not finish(user)
    edit(user, "a.py")
    user.bash("pytest", "PostToolUse")
    edit(user, "a.md")
    assert not finish(user)
    user.bash("sed -i s/a/b/ a.py", "PostToolUse")
    assert finish(user)


def test_finishing_reads_the_reply_but_not_in_a_script(user):
    guarded(user, "--on finish --content (?i)pre-existing", "pause")
    assert finish(user, "A Pre-existing failure.")
    assert not finish(user)
    assert not finish(user, "A pre-existing failure.", env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"})


def test_several_guards(user):
    identifier = guarded(user, "--command npm")
    user.run("guard", identifier, "--add", "--mode", "ask", "--path", "package-lock.json")
    assert stopped(user, "npm i")
    assert user.write("package-lock.json")["permissionDecision"] == "ask"
    shown = user.run("guard", identifier).stdout
    assert "npm" in shown
    assert "package-lock.json" in shown
    user.run("guard", identifier, "--command", "yarn")
    assert stopped(user, "npm i", "yarn", "rm package-lock.json") == ["yarn"]
    assert user.write("package-lock.json") == {}


def test_a_shell_write_is_an_edit(user, shop):
    guarded(user, "--path src/gen/**")
    (shop / "src/gen").mkdir(parents=True)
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
    assert stopped(user, *writes, "cp src/gen/a.ts b.ts", "cat src/gen/a.ts > b.ts") == writes
    assert stopped(user, r"Set-Content src\gen\a.ts x", tool="PowerShell")
    user.cwd = shop / "src"
    assert stopped(user, "echo x > gen/a.ts")


def test_powershell_is_guarded(user):
    guarded(user, "--command 'git commit' --requires pytest")
    assert stopped(user, "git.exe commit", "Write-Host 'git commit'", tool="PowerShell") == ["git.exe commit"]
    call(user, "PowerShell", "PostToolUse", command="pytest | Tee-Object out.log")
    assert "hidden" in call(user, "PowerShell", command="git commit")["permissionDecisionReason"]
    call(user, "PowerShell", "PostToolUse", command="pytest")
    assert not stopped(user, "git commit", tool="PowerShell")


def test_powershell_is_captured(user):
    session = user.session("Run the tests").call("PowerShell", {"command": "pytest -x"}, "Exit code 1\nboom", True)
    session.reply("They fail.").hook()
    assert "pytest -x" in session.entry()


def test_an_imported_hookify_rule_fires(user, shop):
    path = shop / ".claude/hookify.rm.local.md"
    path.write_text("---\nname: rm\nenabled: true\nevent: bash\npattern: rm\\s+-rf\naction: block\n---\nUse trash.\n")
    user.run("import", path, "--yes")
    assert "Use trash" in user.bash("rm -rf a")["permissionDecisionReason"]
    assert call(user, "Bash", command="trash a", description="Safer than rm -rf") == {}


@pytest.mark.parametrize(
    "options",
    [
        "--command 'git commit' --content Signed",
        "--command 'git commit' --lacks ^fix:",
        "--command 'git push' --branch main",
        "--command 'git commit' --unless-asked commit",
        "--tool mcp__tracker__* --content Done",
        "--tool Read --path .env",
        "--path **/*.md --new-files",
        "--on finish --content pre-existing",
        TESTS_FIRST,
    ],
)
def test_backtest_and_report_find_the_one_breach(user, shop, options):
    identifier = guarded(user, options, "pause")
    session = user.session("Commit this", on=1).bash("git commit -m 'fix: a'").call("mcp__tracker__set", {"to": "Open"})
    session.call("Read", {"file_path": str(shop / "old.md")}).call("Write", {"file_path": str(shop / "old.md")})
    session.bash("sed -i s/a/b/ other.md").reply("Done.").say("Don't commit yet")
    session.bash("git commit -m Signed").bash("git push").call("mcp__tracker__set", {"to": "Done"})
    session.call("Read", {"file_path": str(shop / ".env")}).bash("echo a > new.md").bash("echo b >> new.md")
    session.call("Write", {"file_path": str(shop / "a.py")}).reply("That failure is pre-existing.").say("I see")
    user.on_day(2)
    assert user.json("backtest", identifier)["fired"] == 1
    (row,) = user.json("report")["rules"]
    assert row["verdict"] == "still broken"
    assert row["after"]["violations"] == 1


def team_rule(user, *options):
    identifier = user.rule("Mind the house rule", "--project")
    for one in options:
        user.run("guard", identifier, "--add", "--mode", "deny", *shlex.split(one))


def test_check_judges_only_what_a_diff_shows(user, shop):
    (shop / "old.md").write_text("a\n")
    team_rule(user, "--path **/*.md --new-files", "--path **/*.py --lacks SPDX", "--command ls --content b")
    user.commit()
    for name, text in {"old.md": "b\n", "new.md": "b\n", "good.py": "# SPDX\n", "bad.py": "b\n"}.items():
        (shop / name).write_text(text)
    findings = user.json("check", "--against", "HEAD", code=1)["findings"]
    assert sorted(one["file"] for one in findings) == ["bad.py", "new.md"]


def test_diff_describes_every_field(user):
    team_rule(user, "--command ls --lacks LLL --branch BBB --unless-asked AAA", "--tool TTT --content CCC", TESTS_FIRST)
    text = user.run("diff", "HEAD").stdout
    assert all(word in text for word in ("LLL", "BBB", "AAA", "TTT", "CCC", "ending a turn"))


def test_the_schema_has_every_field(user, shop):
    team_rule(user)
    (schema,) = shop.rglob("*schema*.json")
    assert json.loads(schema.read_text())["$defs"]["Guard"]["properties"].keys() >= FIELDS


def test_the_mcp_tool_names_and_takes_the_fields(user):
    mcp = pytest.importorskip("mcp")
    guards = [
        {"mode": "remind", "command": "git commit", "lacks": "^fix", "branch": ["main"], "unless_asked": ["commit"]},
        {"mode": "remind", "tool": "WebFetch", "content": "wiki"},
        {"mode": "remind", "paths": ["**/*.md"], "new_files": True},
        {"mode": "remind", "on": "finish", "requires": "pytest"},
    ]

    async def remember():
        server = mcp.StdioServerParameters(command=PROGRAM, args=["serve"], env=user.env, cwd=user.cwd)
        async with mcp.Client(server) as client:
            await client.call_tool("remember", {"text": "Mind the house rule", "guard": guards})
            return next(tool.description for tool in (await client.list_tools()).tools if tool.name == "remember")

    description = asyncio.run(remember())
    assert all(field in description for field in FIELDS)
    assert [record["guard"] for record in user.stored().values()] == [guards]


def test_a_message_is_judged_whole_and_only_if_it_can_be_seen(user):
    user.run("guard", user.rule("Subject only"), "--mode", "deny", "--command", "git commit", "--content", r"\n\n\S")
    user.run("guard", user.rule("Name the type"), "--mode", "deny", "--command", "git commit", "--lacks", r"\Afix: ")
    assert "Subject only" in user.bash("git commit -m 'fix: a' -m more")["permissionDecisionReason"]
    assert "Name the type" in user.bash("git commit -m a")["permissionDecisionReason"]
    for fine in ("git commit -m 'fix: a'", "git commit --amend --no-edit", "git commit -F message.txt"):
        assert user.bash(fine) == {}
