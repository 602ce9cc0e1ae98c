"""The real Claude Code client against a scripted API. This shows what reaches the model, not what a model does."""

import itertools
import json
import re

import pytest
from scripted_api import ScriptedApi, bash, tool
from support import block_of


@pytest.fixture(autouse=True)
def opted_in(user, claude):
    user.run("init", "--project")
    user.commit()


def test_the_plugin_is_valid(user, claude):
    assert (
        "passed" in user.shell("claude", "plugin", "validate", "--strict", user.config / "skills/claude-memory").stdout
    )


def test_diary_reflect_and_curate_need_no_approval(user, claude, attended):
    claude("no, don't nest so deeply")
    notes = "## Summary\nFlattened a function.\n\n## Lessons\n- It's easier to read flat\n"
    assert (
        "what takes judgement"
        in claude("/diary", bash(f"claude-memory diary add --claim <<'ENTRY'\n{notes}ENTRY"), options=["-c"])[0]
    )
    assert claude.result["permission_denials"] == []
    lessons = "- {text: Nest less, leads: [1, 2], cues: [nesting]}"
    requests = claude("/reflect", bash(f"claude-memory reflect --apply - --page 1 <<'LESSONS'\n{lessons}\nLESSONS"))
    assert "nest so deeply" in requests[0]
    assert "easier to read flat" in requests[0]
    assert claude.result["permission_denials"] == []
    (pattern,) = user.stored().values()
    assert "status" not in pattern
    assert user.json("diary", "list", "--pending")["entries"] == []
    assert "up to date" in claude("/curate it's all fine", bash(f"claude-memory promote {pattern['id'][:8]}"))[0]
    assert claude.result["permission_denials"] == []
    assert "- Nest less" in claude("hello")[0]


def test_three_corrections_become_a_rule_with_no_slash_command(user, claude, attended):
    for _ in range(3):
        claude("No, always use pnpm instead of npm.")
    user.run("reflect")
    user.run("sync-rules")
    assert block_of(user.cwd / "CLAUDE.md") == ["Always use pnpm instead of npm"]
    assert claude("hello")[0].count("Always use pnpm instead of npm") == 1


def test_a_denied_command_does_not_run(user, claude):
    user.run("guard", user.rule("Leave marker files to the release job"), "--mode", "deny", "--command", "touch marker")
    requests = claude("go", bash("touch other"), bash("true && touch marker"), options=["--allowedTools", "Bash"])
    assert (user.cwd / "other").exists()
    assert not (user.cwd / "marker").exists()
    assert "Blocked by the user's rule: Leave marker files" in requests[-1]
    (row,) = user.json("report")["rules"]
    assert row["blocks"] == 1
    assert row["after"]["violations"] == 0
    assert row["verdict"] == "holding"


def test_what_the_brief_has_no_room_for_is_recalled_for_a_prompt_or_a_failure(user, claude):
    user.seed(*({"pattern": f"Filler {number} of many, too many to fit", "pinned": True} for number in range(400)))
    user.add("Stripe webhooks must be idempotent")
    user.add("If frobnicate is not found, run it through uvx")
    requests = claude("add a handler for stripe webhooks", bash("frobnicate"), options=["--allowedTools", "Bash"])
    assert "must be idempotent" in requests[0]
    assert "through uvx" not in requests[0]
    assert "through uvx" in requests[1]


def test_what_the_brief_holds_is_not_recalled_again(user, claude):
    user.add("Stripe webhooks must be idempotent")
    assert claude("add a handler for stripe webhooks")[0].count("must be idempotent") == 1


def test_a_subagent_gets_its_rule(user, claude):
    user.rule("Never read the vendor folder")
    requests = claude("go", tool("Agent", description="Look", prompt="SUBAGENT BRIEF", subagent_type="Explore"))
    own = [request for request in requests if "SUBAGENT BRIEF" in request and "tool_use" not in request]
    assert own
    assert "Never read the vendor folder" in own[0]


def test_the_checkpoint_survives_compaction(user, claude):
    claude("Migrate the billing tables")
    user.run("checkpoint", "--session", claude.result["session_id"], "--next", "backfill the totals")
    claude("/compact", options=["-c"])
    assert "Next: backfill the totals" in claude("go on", options=["-c"])[0]


def test_reflecting_through_the_real_client(user, claude):
    (user.config / "settings.json").write_text('{"verbose": true}')
    (user.cwd / "secret.txt").write_text("FILE CONTENT")
    user.session(f"no, don't nest so deeply @{user.cwd}/secret.txt").hook()
    claude.api.script[:] = [tool("StructuredOutput", lessons=[{"text": "Nest less", "leads": [1]}])]
    user.run("reflect", "--with-claude")
    assert user.texts() == ["Nest less"]
    assert "FILE CONTENT" not in claude.api.requests[0]


def test_mcp(user, claude, attended):
    pytest.importorskip("mcp")
    user.run("init", "--mcp", "code")
    call = tool("mcp__claude-memory__remember", text="Sign tags", quote="we sign our tags")
    requests = claude("note that we sign our tags", call, options=["--allowedTools", "mcp__claude-memory"])
    assert r"\"quote_found\":true" in requests[-1]
    assert user.texts() == ["Sign tags"]


def test_reflect_works_through_three_pages_with_no_prompt(user, claude):
    subjects = ("changelog", "linter", "screenshots")
    # Each prompt is different, and made of words: a line of hex is a paste, and so no lead.
    names = ("".join(letters) for letters in itertools.product("bdfgklmnprst", "aeiou", repeat=3))
    for size, subject in zip((8, 14, 20), subjects, strict=True):
        for _ in range(3):
            user.session(*(f"see to the {subject} " + " ".join([next(names)] * size) for _ in range(55)))
    user.run("diary", "capture")

    def answer(number, subject):
        def step(request):
            leads = re.findall(rf"\\n(\d+) s\d+ see to the {subject}", request.rpartition(f"Page {number}, of")[2])
            lesson = f"- text: 'See to the {subject} unasked'\n  leads: [{', '.join(leads)}]"
            return bash(f"claude-memory reflect --apply - --page {number} <<'LESSONS'\n{lesson}\nLESSONS")

        return step

    following = "claude-memory reflect --for-claude"
    first, second, third = (answer(number, subject) for number, subject in enumerate(subjects, 1))
    requests = claude("/reflect", first, bash(following), second, bash(following), third)
    assert claude.result["permission_denials"] == []
    assert "No leads are left" in requests[-1]
    assert "No leads are left" not in requests[-2]
    opening = claude("hello")[0]
    assert [subject for subject in subjects if f"See to the {subject} unasked" in opening] == list(subjects)


@pytest.mark.parametrize("elsewhere", [False, True])
def test_reflecting_goes_through_the_projects_gateway(user, claude, elsewhere):
    gateway = ScriptedApi()
    (user.cwd / ".claude").mkdir(exist_ok=True)
    (user.cwd / ".claude/settings.local.json").write_text(json.dumps({"env": {"ANTHROPIC_BASE_URL": gateway.url}}))
    user.session("the logger please, print is noisy").hook()
    (user.cwd / "src").mkdir()
    folder = user.home if elsewhere else user.cwd / "src"
    user.run("reflect", "--with-claude", "--all-projects", "--max-calls", "1", cwd=folder, code=None)
    gateway.shutdown()
    gateway.server_close()
    assert any("print is noisy" in request for request in gateway.requests)
    assert claude.api.requests == []
