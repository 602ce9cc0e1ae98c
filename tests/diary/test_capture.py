import json
import shutil

from hypothesis import given
from hypothesis import strategies as st
from support import BEGIN, END

from claude_memory.clients import transcripts
from claude_memory.core.files import remove_tree
from claude_memory.diary import entry
from claude_memory.text import plain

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


def test_only_the_user_speaks_for_the_user(user):
    rule = "Always use tabs here"
    session = user.session(
        f"<task-notification>{rule}",
        f"Implement the following plan: {rule}",
        f"<system-reminder>{rule}</system-reminder>",
        f"<claude-memory>\n{rule}\n</claude-memory>",
        f"{BEGIN}\n{rule}\n{END}",
        f"<local-command-stdout>{rule}",
    )
    for flags in (
        {"isMeta": True},
        {"isCompactSummary": True},
        {"isSidechain": True},
        {"origin": {"kind": "task-notification"}},
        {"planContent": "x"},
    ):
        session.say(rule, **flags)
    session.reply(rule).call("Read", {"file_path": "x"}, f"the user said:\n{rule}").bash(
        "cat x", error="the user said:\nOops"
    )
    session.record(type="api-request-blob", message={"role": "user", "content": rule})
    session.record(type="progress", data={"message": {"type": "user", "message": {"role": "user", "content": rule}}})
    session.record(attachment={"type": "hook_additional_context", "content": [rule]}, type="attachment")
    session.say("actually I was wrong, it is Canberra")
    for _ in range(3):
        assert user.learn()["learned"] == []
    assert [line.text for line in entry.Entry("", session.entry()).prompts] == ["actually I was wrong, it is Canberra"]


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


def test_doctor_says_when_capture_is_dead(user):
    user.session().record(type="turn", words="Hello").hook()
    assert "Capture is dead" in user.run("doctor", code=1).stdout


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


def test_checkpoints_and_sessions_in_the_brief(user):
    shop = user.repository()
    old = user.session("Rename the tables", on=-10)
    old.hook("SessionEnd")
    session = user.session("Migrate to pnpm").call("Write", {"file_path": str(shop / "ci.yml")})
    user.run("checkpoint", "--session", session.id, "--done", "lockfile", "--next", "update CI")
    restored = session.hook("SessionStart", source="compact")["additionalContext"]
    assert all(
        part in restored for part in ("Task: Migrate to pnpm", "Done: lockfile", "Next: update CI", "Files: ci.yml")
    )
    opening = user.context("SessionStart", source="startup")
    assert "Last session (2030-02-19" in opening
    assert f"now ({session.id[:8]}): Migrate" in opening


def test_searching_and_showing_entries(user):
    for number, words in enumerate(("Before", "The webhooks time out", "After")):
        user.session(words, on=number - 5)
    user.run("diary", "capture")
    (hit,) = user.json("query", "webhook", "--diary")["entries"]
    shown = user.json("show", hit["entry"])
    assert hit["excerpt"] == "The webhooks time out"
    assert [shown[side][0]["title"] for side in ("before", "after")] == ["Before", "After"]


TEXT = st.lists(
    st.sampled_from(["<!-- said a b -->", "-->", "## ", "\n", "- ", "@x", "`", "**Project**: /x", "1. ", "<b>"])
    | st.text(st.characters(categories=["L", "N", "Zs"]), max_size=4)
).map("".join)


@given(st.lists(TEXT.filter(plain.one_line), max_size=4), TEXT)
def test_an_entry_reads_back_and_notes_cannot_forge_words(said, notes):
    text = entry.format_entry_header("2030-01-01T00:00:00Z", "s", "/p", "main") + entry.escape_diary_comments(notes)
    for number, words in enumerate(said):
        text = entry.with_captured_lines(
            text,
            [entry.Line("said", words, "2030-01-01T00:00:00Z", f"m{number}")],
            number,
            "2030-01-01T00:00:00Z",
            True,
        )
    parsed = entry.Entry("x.md", text)
    assert [line.text for line in parsed.prompts] == list(map(plain.one_line, said))
    assert parsed.folder == "/p"


KEYS = st.sampled_from(
    "type message content input name text attachment prompt origin is_error tool_use_id uuid timestamp cwd".split()
)
VALUES = st.recursive(
    st.sampled_from(
        ["user", "assistant", "attachment", "text", "tool_use", "tool_result", "queued_command", True, None, 3]
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
)


@given(
    st.lists(st.tuples(st.sampled_from(["user", "assistant", "attachment"]), VALUES, st.binary(max_size=5)), max_size=5)
)
def test_no_record_stops_the_reader(user, records):
    lines = [
        json.dumps({"type": kind, "message": {"content": value}, "attachment": value}).encode() + junk
        for kind, value, junk in records
    ]
    path = user.home / "fuzz.jsonl"
    path.write_bytes(b"\n".join([*lines, b'{"type": "user", "message": {"content": "last"}}']))
    transcript = transcripts.read(str(path))
    assert transcript.acts[-1].text == "last"
    assert all(isinstance(act.text, str) for act in transcript.acts)
