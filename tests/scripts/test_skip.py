"""The launcher starts no Python for a hook that has nothing to do, and never misses a guard for it."""

import json
import re
import sys

import pytest
from support import AGENT, ROOT, edit_json

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows starts the program every time")
HOOKS = json.loads((ROOT / "hooks/hooks.json").read_text())["hooks"]


class Client:
    """Runs hooks as hooks.json registers them, and notes whether Python started."""

    def __init__(self, user):
        user.repository()
        user.run("init")
        self.user, self.root, self.calls = user, user.config / "skills/claude-memory", 0

    def fire(self, event, tool, given, spaced=False, **fields):
        self.calls += event == "PreToolUse"
        payload = {"session_id": "s1", "cwd": str(self.user.cwd), "hook_event_name": event, "tool_name": tool}
        payload |= {"tool_input": given, "tool_use_id": f"toolu_{self.calls}", **fields}
        (hook,) = [group["hooks"][0] for group in HOOKS[event] if re.fullmatch(group["matcher"], tool)]
        done = self.user.shell(
            hook["command"].replace("${CLAUDE_PLUGIN_ROOT}", str(self.root)),
            *hook["args"],
            stdin=json.dumps(payload, separators=None if spaced else (",", ":")),
            env={"PYTHONPROFILEIMPORTTIME": "1"},
            cwd=self.user.home,
        )
        self.started_python = bool(done.stderr)
        assert not self.user.faults()
        output = json.loads(done.stdout or "{}")
        return output.pop("hookSpecificOutput", {}) | output

    def denies(self, tool, given=None, **options):
        return self.fire("PreToolUse", tool, given or {}, **options).get("permissionDecision") == "deny"

    def run(self, tool, given):
        self.fire("PreToolUse", tool, given)
        return self.fire("PostToolUse", tool, given, tool_response={"stdout": "x" * 100_000})


@pytest.fixture
def client(user):
    return Client(user)


def check_in(folder, guard):
    path = folder / ".claude/memory/rules/rules.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"rules": [{"rule": "Keep out", "guard": {"mode": "deny"} | guard}]}, indent=2))
    return path


@pytest.mark.parametrize("spaced", [False, True])
def test_a_read_starts_no_python_beside_other_guards(user, client, spaced):
    user.add("Read the docs first", "--guard-command", "git push", "--guard-requires", "pnpm test")
    user.add("No issues from Claude", "--guard-mode", "deny", "--guard-tool", "mcp__github__*")
    assert not client.denies("Read", {"file_path": str(user.cwd / "a.py")}, spaced=spaced)
    assert not client.started_python
    assert client.denies("mcp__github__create_issue", spaced=spaced)


def test_a_search_of_a_file_meets_a_guard_on_reading_it(user, client):
    user.add("Keep out of the secrets", "--guard-mode", "deny", "--guard-tool", "Read", "--guard-path", ".env")
    assert not client.denies("Grep", {"pattern": "TOKEN"})
    assert not client.started_python
    assert client.denies("Grep", {"pattern": "TOKEN", "path": ".env"})


def test_a_new_guard_and_a_hand_edit_count_at_once(user, client):
    user.rule("No web", "--guard-mode", "deny", "--guard-tool", "WebFetch")
    assert client.denies("WebFetch")
    assert not client.denies("Grep")
    assert not client.started_python
    edit_json(user.rules_file, lambda document: document["rules"][0]["guard"].update(tool="Grep"))
    assert client.denies("Grep")


@pytest.mark.parametrize("tool", ["Grep", "G*", "*ep", "?rep", "[FG]rep", ["WebFetch", "Grep"], ["x[a]", "Grep"]])
@pytest.mark.parametrize("is_checked_in", [True, False])
def test_every_spelling_of_a_tool_is_seen(user, client, tool, is_checked_in):
    assert not client.denies("Grep")
    if is_checked_in:
        check_in(user.cwd, {"tool": tool})
    else:
        user.seed({"pattern": "Keep out", "guard": {"mode": "deny", "tool": tool}})
    assert client.denies("Grep")


def test_rules_above_a_link_and_beside_the_file_are_seen(user, client):
    shop, other = user.cwd, user.repository('the "other" one')
    plain = user.repository("plain")
    for folder in (other, plain):
        check_in(folder, {"tool": "Read"})
        (folder / "src").mkdir()
    (shop / "link").symlink_to(plain / "src")
    user.cwd = shop
    for path in (other / "src/a", plain / "src/a", plain / "gone/a", "link/a", "../plain/a"):
        assert client.denies("Read", {"file_path": str(path)}), path
    assert not client.denies("Read", {"file_path": "a"})
    user.cwd = shop / "link"
    assert client.denies("Read")


def test_a_workspace_and_a_damaged_file_are_seen(user, client):
    shop, api = user.cwd, user.repository("api")
    user.cwd = shop
    path = check_in(shop, {"tool": "Glob"})
    assert client.denies("Glob")
    path.write_text("<<<<<<<")
    assert client.denies("Glob")
    (user.store / "settings.json").write_text(json.dumps({"workspaces": {"all": [str(shop), str(api)]}}))
    check_in(api, {"tool": "WebSearch"})
    assert client.denies("WebSearch")


def test_arguments_cannot_pass_for_the_payloads_fields(user, client):
    check_in(user.cwd, {"tool": "mcp__db__drop"})
    assert client.denies("mcp__db__drop", {"tool_name": "Read", "cwd": "/"})
    assert client.denies("mcp__db__drop", {"sql": '"tool_name":"Read" $(touch x) `touch x` *'})
    assert not (user.home / "x").exists()


def test_what_must_be_read_first_is_noted(user, client):
    check_in(user.cwd, {"command": "deploy", "requires": "Read RUNBOOK.md"})
    assert client.denies("Bash", {"command": "deploy"})
    client.fire("PreToolUse", "Read", {"file_path": str(user.cwd / "RUNBOOK.md")})
    assert not client.denies("Bash", {"command": "deploy"})


def test_the_end_of_a_call_starts_python_only_if_it_matters(user, client):
    check_in(user.cwd, {"command": "git push", "requires": "pnpm test"})
    edit = {"file_path": str(user.cwd / "a.py"), "content": "x"}
    for tool, given in (("Bash", {"command": "ls"}), ("Write", edit)):
        client.run(tool, given)
        assert not client.started_python
    client.run("Bash", {"command": "pnpm test"})
    assert not client.denies("Bash", {"command": "git push"})
    client.run("Write", edit)
    assert client.denies("Bash", {"command": "git push"})


def test_a_call_that_changes_its_folder_or_meets_a_new_guard_is_noted(user, client):
    shop, other = user.cwd, user.repository("other")
    check_in(other, {"command": "git push", "requires": "make lint"})
    user.cwd, lint = shop, {"command": 'cd "$OTHER" && make lint'}
    client.fire("PreToolUse", "Bash", lint)
    user.cwd = other
    client.fire("PostToolUse", "Bash", lint)
    assert not client.denies("Bash", {"command": "git push"})
    user.cwd, lint = shop, {"command": "git pull && make lint"}
    client.fire("PreToolUse", "Bash", lint, session_id="s2")
    check_in(shop, {"command": "git push", "requires": "make lint"})
    client.fire("PostToolUse", "Bash", lint, session_id="s2")
    assert not client.denies("Bash", {"command": "git push"}, session_id="s2")


def test_any_tool_meets_the_guards_of_the_file_that_it_names(user, client):
    shop, other = user.cwd, user.repository("other")
    check_in(other, {"tool": "mcp__fs__*"})
    user.cwd = shop
    assert client.denies("mcp__fs__upload", {"file_path": str(other / "a")})


def test_without_its_script_the_launcher_starts_the_program(user, client):
    (client.root / "hooks/skip.sh").unlink()
    assert not client.denies("Grep")
    assert client.started_python


def test_a_call_whose_start_was_not_seen_is_noted(user, client):
    check_in(user.cwd, {"command": "git push", "requires": "pnpm test"})
    client.fire("PreToolUse", "Bash", {"command": "ls"})
    client.fire("PostToolUse", "Bash", {"command": "pnpm test"}, tool_use_id="toolu_11")
    assert not client.denies("Bash", {"command": "git push"})


def test_a_save_within_a_call_is_announced_at_its_end(user, client):
    session = user.session("please sign every tag")
    call = {"command": "cd . && claude-memory add-pattern ..."}
    client.fire("PreToolUse", "Bash", call, session_id=session.id)
    env = AGENT | {"CLAUDE_CODE_SESSION_ID": session.id}
    user.run("add-pattern", "Sign every tag", "--quote", "please sign every tag", env=env)
    assert "Learned" in client.fire("PostToolUse", "Bash", call, session_id=session.id)["systemMessage"]
