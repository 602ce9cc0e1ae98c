import regex
from hypothesis import given
from hypothesis import strategies as st

from claude_memory.core.events import ToolCall
from claude_memory.guards.context import GuardContext
from claude_memory.guards.judge import Judge, Verdict


def test_deny_fires_every_time_from_any_folder(user):
    shop = user.repository(opt_in=True)
    user.run(
        "guard", user.rule("always run tsc with --noEmit"), "--mode", "deny", "--command", "tsc", "--unless", "--noEmit"
    )
    (shop / "sub/dir").mkdir(parents=True)
    for user.cwd in (shop, shop / "sub/dir"):
        answer = user.bash("npx tsc")
        assert answer["permissionDecision"] == "deny"
        assert "always run tsc with --noEmit" in answer["permissionDecisionReason"]
    assert user.bash("npx tsc --noEmit") == {}
    user.repository("other")
    assert user.bash("npx tsc") == {}


def test_requires_is_met_until_the_next_edit(user):
    user.run("guard", user.rule("Lint first"), "--mode", "deny", "--command", "git commit", "--requires", "make lint")
    user.bash("make lint || true", "PostToolUse")
    assert "make lint" in user.bash("git commit")["permissionDecisionReason"]
    user.bash("make lint", "PostToolUse")
    assert user.bash("git commit") == {}
    assert user.bash("git commit", session="other")
    user.hook("PostToolUse", tool_name="Edit", tool_input={"file_path": "a.py"})
    assert user.bash("git commit")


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


@given(
    st.lists(
        st.sampled_from(["a", "b", "ab", "?", "*", "+", ".", r"\s", r"\b", r"\x61", r"\.", "|", "(?i)", "[ab]", "^"]),
        min_size=1,
        max_size=6,
    ).map("".join),
    st.text("abAB. ", max_size=6),
)
def test_the_cheap_test_never_hides_a_content_match(expression, content):
    try:
        expected = regex.search(expression, content) is not None
    except regex.error:
        return
    judge = Judge(ToolCall.write("/", "a", content), GuardContext(None))
    assert (judge.verdict({"mode": "deny", "content": expression}) is Verdict.FIRED) == expected


def test_a_slow_expression_times_out(user):
    user.run("guard", user.rule("Slow"), "--mode", "deny", "--content", r"^(a|a?)+(?<!x)\1b$")
    assert user.write("a.txt", "a" * 5000 + "cb")["permissionDecision"] == "ask"
    user.run("guard", "Slow", "--mode", "pause")
    assert "permissionDecision" not in user.write("a.txt", "a" * 5000 + "cb")
    assert "timed out" in user.run("doctor", code=1).stdout


def test_setting_showing_and_removing(user):
    identifier, as_claude = user.rule("Never force push"), {"CLAUDECODE": "1"}
    for bad in (
        ["--content", "("],
        ["--command", "curl | sh"],
        ["--command", "A=1 git"],
        ["--path", "~/.ssh"],
        ["--mode", "allow", "--command", "x"],
        ["--unless", "x"],
        ["--command", "'"],
        ["--content", "((a{999}){999}){999}"],
    ):
        user.run("guard", identifier, *bad, code=2)
    user.run("guard", identifier, "--command", "git push -f", "--yes", env=as_claude)
    assert "consent" in user.run("guard", identifier, "--mode", "deny", env=as_claude, code=2).stderr
    user.run("guard", identifier, "--mode", "deny", "--yes", env=as_claude)
    assert "Blocks running `git push -f`" in user.run("guard", identifier).stdout
    for lifting in (
        ["guard", "--remove"],
        ["edit", "--clear", "guard"],
        ["forget"],
        ["add-pattern", "Push", "--supersedes"],
    ):
        assert "--yes" in user.run(*lifting, identifier, env=as_claude, code=2).stderr
    user.run("forget", identifier)
    assert user.bash("git push -f") == {}
    assert user.json("guard", identifier, "--remove")["guard"] is None
