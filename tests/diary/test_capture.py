import shutil

from claude_memory.core.files import remove_tree
from claude_memory.diary import entry

REJECTED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def test_an_entry_holds_the_users_words_and_what_happened(user):
    shop = user.repository()
    session = user.session(
        "Fix the cart",
        'Look: <pasted_content id="a">PASTED</pasted_content id="a">',
        "x" * 3000 + "MIDDLE" + "y" * 3000,
    )
    session.record(
        attachment={"type": "queued_command", "prompt": "typed while busy", "origin": {"kind": "human"}},
        type="attachment",
    )
    session.call("Bash", {"command": "rm a"}, REJECTED + "keep that file", True)
    session.call("Edit", {"file_path": str(shop / "cart.py"), "new_string": "CODE"}).call(
        "Read", {"file_path": "x"}, "OUTPUT"
    )
    session.call("Edit", {"file_path": str(shop / "untouched.py")}, "<tool_use_error>no</tool_use_error>", True)
    session.bash("pytest tests", error="pytest: command not found").bash("pytest --version").bash(
        "uv run pytest tests"
    ).bash("git commit -m 'Fix cart'")
    session.reply("You're right, I edited the wrong file.").reply("CHATTER").reply("Done.")
    assert user.json("diary", "capture")["entries"] == ["2030-03-01-session-1.md"]
    text = session.entry()
    for wanted in (
        "Fix the cart",
        "typed while busy",
        "keep that file",
        "- cart.py",
        "- Fix cart",
        "then `uv run pytest tests` worked",
        "(unverified)\n\n- You're right",
    ):
        assert wanted in text
    assert not any(junk in text for junk in ("PASTED", "MIDDLE", "CODE", "OUTPUT", "CHATTER", "untouched"))
    assert user.json("diary", "capture")["entries"] == []


def test_hooks_and_diary_share_one_entry_and_one_occurrence(user):
    session = user.session("Always use uv.")
    assert session.hook("PreCompact") == session.hook("PreCompact") == {}
    session.save("Always use uv", "Always use uv.")
    assert "Learned" in session.hook()["systemMessage"]
    user.run(
        "diary",
        "add",
        "--claim",
        stdin='## Preferences\n- Use uv — said "always use uv"\n',
        env={"CLAUDE_CODE_SESSION_ID": session.id},
    )
    (path,) = (user.store / "diary").iterdir()
    path.write_bytes(b"\xef\xbb\xbf" + (path.read_text() + "\nMy own note\n").replace("\n", "\r\n").encode())
    user.run("reflect")
    session.say("Always use uv!").say("And more")
    assert (
        session.hook("Stop", stop_hook_active=True)
        == session.hook("SessionEnd", env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"})
        == {}
    )
    user.learn()
    assert "My own note" in session.entry()
    assert session.entry().count("And more") == 1
    assert [(one["occurrences"], one.get("status")) for one in user.stored().values()] == [(1, None)]


def test_only_new_bytes_are_read_and_half_a_line_waits(user):
    session = user.session("First words")
    session.hook()
    whole = session.say("Second words").path.read_bytes().replace(b"First", b"Fresh")
    session.path.write_bytes(whole[:-30])
    session.hook()
    session.path.write_bytes(whole)
    session.hook()
    assert [line.text for line in entry.Entry("", session.entry()).prompts] == ["First words", "Second words"]


def test_a_fork_counts_once(user):
    original, fork = user.session("Always use uv.").bash("git commit -m First"), user.session()
    original.hook()
    fork.path.write_text(original.path.read_text().replace(original.id, fork.id))
    fork.say("Only in the fork")
    shutil.rmtree(user.store / "cache")
    user.learn()
    assert "uv" not in fork.entry()
    assert "- First" not in fork.entry()
    assert [one["occurrences"] for one in user.stored().values()] == [1]


def test_unknown_records_and_a_vanished_project(user):
    shop = user.repository()
    session = user.session("Always use uv.").record(type="from-the-future")
    session.path.write_text(session.path.read_text() + '{"type":"user","mess\n')
    user.cwd = user.home
    remove_tree(shop)
    assert user.json("diary", "capture").items() >= {"unknown_records": 1, "invalid_lines": 1}.items()
    user.run("reflect", "--all-projects")
    assert [one["project"] for one in user.stored().values()] == [str(shop)]


def test_a_project_can_be_excluded(user):
    user.run("config", "exclude_projects", user.repository())
    session = user.session("Secret plans")
    session.hook()
    assert user.json("diary", "capture")["excluded"] == 1
    wanderer = user.session()
    wanderer.cwd = str(user.home)
    wanderer.say("Hello").cwd = session.cwd
    wanderer.say("Secret plans").hook(cwd=str(user.home))
    assert "Hello" in wanderer.entry()
    (user.store / "settings.json").write_text("{broken")
    shutil.rmtree(user.store / "cache")
    session.hook()
    assert not user.files_holding("Secret plans")
