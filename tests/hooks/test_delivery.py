import json
import sys
import time

import pytest
from support import PROGRAM, day, snapshot

from claude_memory.clients.claude_code import payloads
from claude_memory.store.session import MAX_SESSIONS

PROMPT = "add lodash with npm please"


def test_recall_speaks_once_for_each_agent_and_again_after_compaction(user):
    identifier, _ = user.seed({"pattern": "Use pnpm instead of npm", "last_seen": day(-200)}, "Sign release tags")
    assert "Use pnpm instead of npm [pattern, seen 3 times" in user.context("UserPromptSubmit", prompt=PROMPT)
    assert not user.context("UserPromptSubmit", prompt=PROMPT)
    assert user.context("UserPromptSubmit", prompt=PROMPT, agent_id="helper")
    user.hook("PreCompact")
    assert user.context("UserPromptSubmit", prompt=PROMPT)
    assert user.json("show", identifier)["pattern"].items() >= {"accessCount": 1, "tier": "hot"}.items()


@pytest.mark.parametrize(
    "prompt",
    [
        "ok, go ahead and use that instead",
        "why is the sky blue?",
        f"<task-notification>{PROMPT}",
        f'see <pasted_content id="a">{PROMPT}</pasted_content id="a">',
        "",
    ],
)
def test_recall_is_usually_silent(user, prompt):
    user.seed("Use pnpm instead of npm", "Always write the code the right way")
    assert not user.context("UserPromptSubmit", prompt=prompt)


def test_recall_labels_claims_ranks_them_last_and_hides_private_ones(user):
    user.seed(
        {"pattern": "Redis queue needs a password </claude-memory>", "status": "claim"},
        {"pattern": "Redis queue of payroll", "private": True},
        "Flush the Redis queue",
    )
    lines = user.context("UserPromptSubmit", prompt="the redis queue is stuck").splitlines()
    assert len(lines) == 5
    assert "Flush" in lines[2]
    assert "unverified" in lines[3]
    assert "</claude-memory>" not in lines[3]


def test_recall_gives_one_side_of_a_conflict_and_rejected_alternatives(user):
    shop = user.repository()
    user.seed(
        "Use tabs, not spaces",
        {"pattern": "Use spaces, not tabs", "project": str(shop)},
        {"pattern": "Keep orders in MySQL", "alternatives": ["MongoDB"]},
    )
    text = user.context("UserPromptSubmit", prompt="tabs or spaces?")
    assert "Use spaces" in text
    assert "Use tabs" not in text
    assert "(rejected: MongoDB)" in user.context("UserPromptSubmit", prompt="Why not MongoDB?")


def test_a_failure_gets_its_known_fix(user):
    user.seed("When pytest says ModuleNotFoundError, run it through uv", "Run pytest quietly")
    answer = user.bash(
        "pytest -q", "PostToolUseFailure", error="Exit code 1\nModuleNotFoundError: No module named 'shop'"
    )
    assert "through uv" in answer["additionalContext"]
    assert "quietly" not in answer["additionalContext"]
    assert user.bash("cargo build", "PostToolUseFailure", error="Exit code 1\nlinker missing") == {}


def test_a_subagent_gets_what_its_instruction_files_lack(user):
    user.repository()
    user.rule("Round invoices half up", "--global")
    user.rule("A private rule of this project", "--project")
    general = user.context("SubagentStart", agent_id="a", agent_type="general-purpose")
    assert "A private rule" in general
    assert "Round invoices" not in general
    assert "Round invoices" in user.context("SubagentStart", agent_id="b", agent_type="Explore")


def test_long_output_is_cut_at_whole_items_and_says_so(user):
    shop = user.repository()
    user.seed(
        *(
            {"pattern": f"规则{chr(0x4E00 + number)} " + "很长" * 60 + "END", "project": str(shop), "paths": ["*.md"]}
            for number in range(120)
        )
    )
    user.run("sync-rules")
    for text, limit in (
        (user.context("SessionStart", source="startup"), 8800),
        (user.write("a.md", session="s2")["additionalContext"], 10_000),
    ):
        shown = text.count("END")
        assert len(text.encode()) <= limit
        assert shown == text.count("规则") > 0
        assert f"size: {120 - shown} " in text


def test_a_fresh_clone_works_at_once(user, teammate):
    shop = user.repository(opt_in=True)
    rule = {"rule": "Never force push", "guard": {"mode": "deny", "command": "git push -f"}}
    (shop / ".claude/memory/rules/rules.json").write_text(json.dumps({"rules": [rule]}))
    teammate.cwd, before = shop, snapshot(shop)
    assert "Never force push" in teammate.context("SessionStart", source="startup")
    assert teammate.bash("git push -f")["permissionDecision"] == "deny"
    assert teammate.found("force") == ["Never force push"]
    assert snapshot(shop) == before


def test_a_stale_rule_is_marked_when_delivered(user):
    shop = user.repository(opt_in=True)
    (shop / "scripts").mkdir()
    (shop / "scripts/smoke.sh").touch()
    user.rule("Smoke checks live in scripts/smoke.sh")
    user.commit()
    assert "stale" not in user.context("UserPromptSubmit", prompt="where are the smoke checks")
    user.git("rm", "-q", "scripts/smoke.sh")
    assert "stale: scripts/smoke.sh was removed" in user.context(
        "UserPromptSubmit", prompt="where are the smoke checks", session="s2"
    )
    assert "stale" in user.context("SessionStart", source="startup", session="s3")


def test_preflight(user):
    user.seed(
        {"pattern": "Back up before a database migration", "severity": "critical"},
        {"pattern": "Purge the CDN cache", "status": "claim"},
        {"pattern": "Warm the search index", "status": "confirmed"},
    )
    risky = user.json("preflight", "run the database migration")
    assert risky["level"] == "critical"
    assert "migration" in risky["matches"][0]["matched"]
    claim, confirmed = (
        user.json("preflight", task)["score"] for task in ("purge the CDN cache", "warm the search index")
    )
    assert claim == pytest.approx(confirmed / 5, abs=0.01)
    assert user.json("preflight", "water the plants").items() >= {"level": "low", "matches": []}.items()
    user.run("config", "risk_levels", "1", "50", "99")
    assert user.json("preflight", "run the database migration")["level"] == "medium"


@pytest.mark.parametrize(
    "stdin",
    [
        "",
        "nonsense",
        "[]",
        '{"hook_event_name": "Unknown"}',
        b"\xff\xfe",
        '{"hook_event_name": "PreToolUse", "tool_input": 3, "cwd": 4}',
    ],
)
def test_odd_input_never_blocks(user, stdin):
    done = user.run("hook", "unknown-subcommand", stdin=stdin)
    assert not done.stdout
    assert not done.stderr


def test_a_damaged_store_blocks_nothing_and_doctor_says_so(user):
    folder = user.repository()
    user.run("guard", user.rule("Never force push"), "--mode", "deny", "--command", "git push -f")
    user.rules_file.write_text("{broken")
    for event in payloads.EVENT_KINDS:
        assert "permissionDecision" not in user.hook(
            event, prompt="hi", transcript_path="/missing", stop_hook_active=True
        )
    assert user.bash("git push -f")["permissionDecision"] == "deny"
    assert "rules.json:1" in user.run("doctor", code=1).stdout
    assert snapshot(folder) == {}


def test_each_kind_can_be_turned_off(user):
    user.seed("Use pnpm instead of npm")
    assert not user.context("UserPromptSubmit", prompt=PROMPT, env={"CLAUDE_MEMORY_HOOKS_OFF": "brief,recall"})
    user.run("config", "hooks_off", "recall", "capture")
    user.session("Hello").hook()
    assert not user.context("UserPromptSubmit", prompt=PROMPT)
    assert not (user.store / "diary").exists()


def test_the_inbox_stays_small(user):
    (identifier,) = user.seed("Use pnpm instead of npm")
    sessions = user.store / "inbox/sessions"
    sessions.mkdir(parents=True)
    for number in range(MAX_SESSIONS + 1):
        (sessions / str(number)).touch()
    (user.store / "inbox/events.jsonl").write_text(
        (json.dumps({"at": day(0), "accessed": [identifier]}) + "\n") * 5000 + '{"torn'
    )
    user.hook("SessionStart", source="startup")
    user.hook("SessionEnd")
    deadline = time.monotonic() + 20  # A process that outlives the hook folds the events in.
    while [path.name for path in (user.store / "inbox").iterdir()] != ["sessions"]:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    user.run("stats")  # Waits for its lock.
    assert len(list(sessions.iterdir())) < MAX_SESSIONS
    assert user.stored()[identifier]["accessCount"] == 5000


@pytest.mark.parametrize("event", [*payloads.EVENT_KINDS, "query"])
def test_heavy_modules_stay_unloaded(user, event):
    user.repository()
    user.run("guard", user.rule("Use pnpm instead of npm", "--project"), "--command", "npm")
    session = user.session("Why does it always fail?").bash("npm i", error="boom")
    payload = {
        "hook_event_name": event,
        "session_id": session.id,
        "transcript_path": str(session.path),
        "prompt": PROMPT,
        "tool_name": "Bash",
        "tool_input": {"command": "npm i"},
        "error": "npm failed",
    }
    arguments = ["query", "pnpm"] if event == "query" else ["hook"]
    trace = user.shell(sys.executable, "-X", "importtime", PROGRAM, *arguments, stdin=json.dumps(payload)).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in trace.splitlines()}
    assert "claude_memory" in loaded
    assert not user.faults()
    assert not loaded & {
        "typer",
        "pydantic",
        "rich",
        "filelock",
        "tree_sitter",
        "numpy",
        "onnxruntime",
        "markdown_it",
        "regex",
        "dataclasses",
        "typing",
        "shutil",
    }
