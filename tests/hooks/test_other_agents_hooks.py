"""Codex, Gemini and Copilot by their payloads and files, with no client at hand."""

import json
import os
import random
import sys
import threading

import pytest
from support import ROOT, day, edit_json, snapshot

from claude_memory import __version__
from claude_memory.clients import OTHER_CLIENT_NAMES, patches, transcripts

SESSION = "5f1c2a9e-0000-4000-8000-00000000abcd"
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="they are set up only where there is an sh")


class Played:
    """An attended session, with its transcript as that client writes it."""

    def __init__(self, user, client):
        self.user, self.client, self.count, cwd = user, client, 0, str(user.cwd)
        names = {
            "codex": f".codex/sessions/2030/03/01/rollout-2030-{SESSION}.jsonl",
            "gemini": f".gemini/tmp/shop/chats/session-2030-{SESSION[:8]}.jsonl",
            "copilot": f".copilot/session-state/{SESSION}/events.jsonl",
        }
        self.path = user.home / names[client]
        self.path.parent.mkdir(parents=True)
        self.typed = []
        if client == "gemini":
            (self.path.parent.parent / ".project_root").write_text(cwd)
        self.record(
            codex={"type": "session_meta", "payload": {"id": SESSION, "cwd": cwd, "originator": "codex-tui"}},
            gemini={"sessionId": SESSION, "projectHash": "0", "kind": "main"},
            copilot={"type": "session.start", "data": {"sessionId": SESSION, "context": {"cwd": cwd}}},
        )

    def record(self, **by_client):
        self.count += 1
        with self.path.open("a", encoding="utf-8") as file:
            if record := by_client.get(self.client):
                whole = record | {"id": str(self.count), "timestamp": day(0)}
                file.write(json.dumps(whole, separators=(",", ":")) + "\n")

    def say(self, text, is_typed=True):
        item = {"type": "UserMessage" if is_typed else "HookPrompt", "content": [{"text": text}], "id": str(self.count)}
        self.record(
            codex={"type": "event_msg", "payload": {"type": "item_completed", "thread_id": SESSION, "item": item}},
            gemini={"type": "user", "content": [{"text": text}]},
            copilot={"type": "user.message", "data": {"content": text}},
        )
        if is_typed and self.client == "gemini":
            self.typed.append({"sessionId": SESSION, "message": text})
            (self.path.parent.parent / "logs.json").write_text(json.dumps(self.typed))
        return self.hook("UserPromptSubmit", "BeforeAgent", prompt=text)

    def hook(self, codex, gemini, **fields):
        named = {"hook_event_name": codex if self.client == "codex" else gemini, "transcript_path": str(self.path)}
        payload = {"sessionId": SESSION} if self.client == "copilot" else named | {"session_id": SESSION}
        done = self.user.run(
            "hook", "--client", self.client, stdin=json.dumps(payload | fields | {"cwd": str(self.user.cwd)})
        )
        assert not self.user.faults()
        return done.stdout

    def call(self, command, is_over=False):
        tool = {"codex": "Bash", "gemini": "run_shell_command", "copilot": "bash"}[self.client]
        fields = {"tool_name": tool, "tool_input": {"command": command}, "tool_response": {"llmContent": ""}}
        if self.client == "copilot":
            result = {
                "toolResult": {"resultType": "success", "textResultForLlm": "<shellId: 0 completed with exit code 0>"}
            }
            fields = {"toolName": tool, "toolArgs": {"command": command}} | (result if is_over else {})
        return self.hook(*(("PostToolUse", "AfterTool") if is_over else ("PreToolUse", "BeforeTool")), **fields)

    def stop(self, **fields):
        return self.hook("Stop", "AfterAgent", stopReason="end_turn", **fields)


@pytest.fixture(params=OTHER_CLIENT_NAMES)
def played(request, user):
    user.repository()
    return Played(user, request.param)


def test_a_hook_learns_no_order_and_plain_reflect_does(user, played):
    played.say("From now on, use pnpm instead of npm.")
    assert "Learned" not in played.stop()
    assert user.texts() == []
    user.run("reflect")
    assert user.texts() == ["Use pnpm instead of npm"]
    assert '"deny"' in played.call("npm ci")


def test_our_own_stop_text_is_not_the_users_word(user, played):
    guard = ("--guard-mode=pause", "--guard-on=finish", "--guard-requires=make")
    user.add("From now on, always run make", *guard)
    played.say("Tidy the cart module")
    played.call("echo 1 > a.py", is_over=True)
    answer = json.loads(played.stop())
    assert answer["decision"] == "block"
    played.say(answer["reason"], is_typed=False)
    assert "block" not in played.stop(stop_hook_active=True)
    (entry,) = (user.store / "diary").iterdir()
    assert "Tidy the cart" in entry.read_text()
    assert "Before you finish" not in entry.read_text()


@pytest.mark.parametrize("ending", ["--global", '--why "$HOME" --yes', "--source other"])
def test_a_save_that_reaches_further_never_runs_unasked(played, ending):
    played.say("Sign the tags, please.")
    answer = played.call(f"claude-memory add-pattern 'Sign tags' --quote 'sign the tags' {ending}")
    expected = {"codex": '"deny"', "gemini": '"ask"'}.get(played.client)
    assert expected in answer if expected else '"allow"' not in answer


@pytest.mark.parametrize("client", ["gemini", "copilot"])
def test_the_brief_comes_again_after_a_compaction(user, client):
    user.add("Sign tags")
    played = Played(user, client)
    played.hook("", "SessionStart", source="startup")
    assert "Sign tags" not in played.say("hello")
    played.record(gemini={"$patch": {"removeIds": ["1"]}}, copilot={"type": "session.compaction_complete", "data": {}})
    assert ["Sign tags" in played.say("go on") for _ in range(2)] == [True, False]


def test_the_brief_leaves_out_only_what_that_client_loads(user, played):
    user.run("init", "--project")
    user.rule("Sign tags")
    user.rule("Squash merges", "--global")
    brief = played.hook("SessionStart", "SessionStart", source="startup")
    assert "Squash merges" in brief
    assert ("Sign tags" in brief) == (played.client != "copilot")


@pytest.mark.parametrize("client", OTHER_CLIENT_NAMES)
@pytest.mark.parametrize(
    "payload", ["", "[", "[]", '{"toolName": 3, "hook_event_name": "PreToolUse", "tool_input": 1}']
)
def test_any_payload_exits_0(user, client, payload):
    assert "deny" not in user.run("hook", "--client", client, stdin=payload).stdout


@pytest.mark.parametrize("seed", range(10))
def test_a_damaged_transcript_is_read_as_far_as_it_goes(played, seed):
    chance = random.Random(seed)
    for number in range(3):
        played.record(
            codex={
                "type": "event_msg",
                "payload": {"type": "item_completed", "thread_id": SESSION, "item": {"type": "FileChange"}},
            },
            gemini={"type": "gemini", "toolCalls": [{"result": [number]}]},
            copilot={"type": "tool.execution_start", "data": number},
        )
    first, *rest = played.path.read_bytes().splitlines(keepends=True)
    played.path.write_bytes(first + b"".join(line[: chance.randrange(len(line))] + b"\n" + line for line in rest))
    played.say("Tidy the cart")
    assert [act.text for act in transcripts.read(str(played.path), calls=True).acts] == ["Tidy the cart"]


@pytest.mark.parametrize("seed", range(20))
def test_a_patch_gives_each_file_and_what_it_adds(seed):
    chance, parts, expected = random.Random(seed), [], []
    for number in range(chance.randint(1, 4)):
        path, text = f"a dir/f{number}.py", chance.choice(["x = 1", "*** Add File: no", "@@ y", "+ z", ""])
        body, edit = chance.choice(
            [
                (f"*** Add File: {path}\n+{text}\n", (path, f"{text}\n", None)),
                (
                    f"*** Update File: {path}\n@@ def f\n keep\n-old\n+{text}\n",
                    (path, f"keep\n{text}\n", "keep\nold\n"),
                ),
                (f"*** Delete File: {path}\n", (path, "", "")),
            ]
        )
        parts.append(body)
        expected.append(edit)
    patch = f"*** Begin Patch\n{''.join(parts)}*** End Patch\n".replace("\n", chance.choice(["\n", "\r\n"]))
    assert [edit[:3] for edit in patches.parse_patch_edits(patch)] == expected


@on_posix
@pytest.mark.parametrize("client", OTHER_CLIENT_NAMES)
def test_uninstalling_leaves_the_agents_files_as_they_were(user, client):
    home = user.home / f".{client}"
    (home / "skills/rules").mkdir(parents=True)
    (home / "skills/rules/SKILL.md").write_text("The user's own\n")
    for name in ("hooks.json", "settings.json"):
        (home / name).write_bytes(b'\xef\xbb\xbf{"hooks":{"Stop":[{"hooks":[{"command":"say done"}]}]}}\r\n')
    before = snapshot(home)
    assert f"--client {client}" in user.run("init").stdout
    said = user.run("init", "--client", client)
    assert ("add-pattern" in said.stderr and "--yes" in said.stdout) == (client != "copilot")
    assert not list(home.glob("rules/*")) + list(home.glob("policies/*"))
    user.run("init", "--client", client, "--yes")
    assert user.json("init", "--client", client)["agents"][0]["files"] == []
    assert b"say done" in (home / "hooks.json").read_bytes()
    findings = user.json("doctor", code=None)["findings"]
    assert ["not trusted" in one["message"] for one in findings] == ([True] if client == "codex" else [])
    user.run("uninstall")
    assert snapshot(home) == before
    assert not os.path.exists(home / "extensions")


@pytest.mark.parametrize("folder", [".codex-plugin", ".github/plugin"])
def test_each_plugin_manifest_has_this_version_and_hooks_that_cannot_fail(folder):
    manifest = json.loads((ROOT / folder / "plugin.json").read_text())
    lines = [line for line in (ROOT / manifest["hooks"]).read_text().splitlines() if "other.sh" in line]
    assert manifest["version"] == __version__
    assert len(lines) == 7
    assert all("|| true" in line for line in lines)


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_only_a_plain_save_is_left_to_the_clients_own_permission(user, client):
    user.repository()
    user.run("config", "hooks_off", "approval")
    played, save = Played(user, client), "claude-memory add-pattern 'Sign tags' --quote 'sign the tags'"
    played.say("Sign the tags, please.")
    commands = (save, "grep 'claude-memory add-pattern' README.md", f'bash -c "{save} --yes"', f"true && {save}")
    assert ["ecision" in played.call(command) for command in commands] == [False, False, True, True]


def test_gemini_gets_a_reminder_after_a_call_that_fails(user):
    user.add("Mind the listing", "--guard-command", "ls")
    played = Played(user, "gemini")
    assert "Mind" not in played.call("ls gone")
    failed = {"tool_input": {"command": "ls gone"}, "tool_response": {"llmContent": "Output: no\nExit Code: 2"}}
    assert "Mind the listing" in played.hook("", "AfterTool", tool_name="run_shell_command", **failed)


def test_what_gemini_writes_again_is_not_said_again(user):
    played = Played(user, "gemini")
    played.say("Tidy the cart")
    played.record(gemini={"type": "user", "content": [{"text": "System: A loop."}], "displayContent": "Tidy the cart"})
    played.record(gemini={"$set": {"sessionId": SESSION}})
    played.record(gemini={"type": "user", "content": [{"text": "Tidy the cart"}]})
    played.record(gemini={"$patch": {"removeIds": ["2"]}})
    assert [act.text for act in transcripts.read(str(played.path)).acts] == ["Tidy the cart"]


def test_a_gemini_save_finds_its_session_after_another_has_saved(user):
    user.repository()
    played = Played(user, "gemini")
    played.say("Sign the tags, please.")
    played.call("claude-memory add-pattern 'Sign tags' --quote 'sign the tags'")
    other = {"tool_name": "run_shell_command", "tool_input": {"command": "claude-memory rules"}, "session_id": "other"}
    played.hook("", "BeforeTool", **other)
    assert user.json("add-pattern", "Sign tags", "--quote", "sign the tags", env={"GEMINI_CLI": "1"})["in_force"]


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_check_that_copilot_ran_in_the_background_counts_unless_a_file_was_edited_since(user, is_edited):
    user.add("Test first", "--guard-mode=deny", "--guard-command=publish", "--guard-requires=slow")
    played, started = Played(user, "copilot"), "<command started in background with shellId: s1>"
    call = {"toolCallId": "c", "toolName": "bash", "arguments": {"command": "slow"}}
    played.record(copilot={"type": "tool.execution_start", "data": call})
    played.record(
        copilot={"type": "tool.execution_complete", "data": {"toolCallId": "c", "result": {"content": started}}}
    )
    result = {"resultType": "success", "textResultForLlm": started}
    played.hook("", "", toolName="bash", toolArgs={"command": "slow"}, toolResult=result)
    assert "deny" in played.call("publish")
    if is_edited:
        played.call("echo 1 > a.py", is_over=True)
    result = {"resultType": "success", "textResultForLlm": "passed\n<shellId: s1 completed with exit code 0>"}
    played.hook("", "", toolName="read_bash", toolArgs={"shellId": "s1"}, toolResult=result)
    assert ("deny" in played.call("publish")) == is_edited


@pytest.mark.parametrize("is_typed", [True, False])
def test_a_prompt_may_open_as_geminis_own_messages_do(user, is_typed):
    played = Played(user, "gemini")
    played.say("hello")
    played.say("System: Debian 12. Never use snap packages here.", is_typed)
    played.stop()
    (entry,) = user.store.glob("diary/*.md")
    assert ("Debian 12" in entry.read_text()) == is_typed


@on_posix
def test_a_hook_that_the_user_put_beside_ours_stays(user):
    user.run("init", "--client", "codex")
    path = user.home / ".codex/hooks.json"
    assert (path.parent / "claude-memory.installed.json").stat().st_mode & 0o077 == 0  # It may quote that file.
    edit_json(path, lambda file: file["hooks"]["Stop"][0]["hooks"].append({"command": "say done"}))
    user.run("uninstall", "--client", "codex")
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": [{"command": "say done"}]}]}}


def test_the_end_of_a_session_waits_for_what_copilot_has_not_yet_written(user):
    played = Played(user, "copilot")
    played.say("Tidy the cart module")
    played.stop()

    def write_the_rest():
        played.record(copilot={"type": "user.message", "data": {"content": "What broke in the last build?"}})
        played.record(copilot={"type": "hook.start", "data": {"hookType": "sessionEnd"}})

    threading.Timer(0.5, write_the_rest).start()
    played.hook("", "", reason="complete")
    (entry,) = user.store.glob("diary/*.md")
    assert "What broke in the last build?" in entry.read_text()


def test_the_end_of_a_short_session_waits_for_copilot_to_create_its_transcript(user):
    played = Played(user, "copilot")
    played.record(copilot={"type": "user.message", "data": {"content": "What broke in the last build?"}})
    played.record(copilot={"type": "hook.start", "data": {"hookType": "sessionEnd"}})
    unwritten = played.path.rename(user.home / "unwritten")
    threading.Timer(0.5, unwritten.rename, [played.path]).start()
    played.hook("", "", reason="complete")
    (entry,) = user.store.glob("diary/*.md")
    assert "What broke in the last build?" in entry.read_text()
