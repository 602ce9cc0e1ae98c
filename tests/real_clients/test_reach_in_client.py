"""Folders, mutes, /rules and the repeated brief, under the real client."""

import shlex

from scripted_api import bash, reply

ALLOWED = ["--allowedTools", "Bash"]


def save(text, quote, banned, *more):
    words = [text, "--quote", quote, "--guard-mode", "pause", "--guard-command", banned, *more]
    return bash(f"claude-memory add-pattern {shlex.join(words)}")


def test_each_tool_is_paused_only_in_the_others_place(user, claude, attended):
    (user.cwd / "legacy").mkdir()
    for tool in ("npm", "pnpm"):
        (user.home / "bin" / tool).write_text(f'#!/bin/sh\necho "{tool} ${{PWD##*/}} $1" >> ~/ran\n')
        (user.home / "bin" / tool).chmod(0o755)
    claude("use pnpm", save("Use pnpm", "use pnpm", "npm"))
    exception = "--path", "legacy/", "--supersedes", "Use pnpm"
    claude("in legacy/ we use npm", save("Use npm in legacy/", "we use npm", "pnpm", *exception))
    assert claude.result["permission_denials"] == []
    assert len(user.texts()) == 2
    commands = ["npm a", "pnpm a", "cd legacy && pnpm b", "cd legacy && npm b", "pnpm c", "npm c", "cd .. && npm d"]
    claude("build both", *map(bash, commands), options=ALLOWED)
    assert (user.home / "ran").read_text().splitlines() == ["pnpm shop a", "npm legacy b", "npm legacy c"]


def test_rules_lists_and_changes_with_no_prompt_and_a_mute_reaches_the_next_session(user, claude):
    user.run("init", "--project")
    identifier = user.rule("Sign release tags")
    user.commit()
    first = claude("/rules not 1 for me", bash(f"claude-memory mute {identifier[:8]}"))[0]
    assert f"1. {identifier[:8]}  Sign release tags (shared with the team)" in first
    assert "not 1 for me" in first
    assert claude.result["permission_denials"] == []
    assert user.git("status", "--porcelain") == ""
    assert "- Sign release tags (muted here)" in claude("hello")[0]


def test_the_brief_comes_again_in_a_long_session(user, claude):
    user.add("Sign release tags")
    user.run("config", "brief_again_tokens", "5000")
    steps = bash("seq 1 6000"), bash("sleep 1"), bash("sleep 1"), bash("true"), reply("Done.")
    requests = claude("count", *steps, options=ALLOWED)
    assert [request.count("- Sign release tags") for request in (requests[0], requests[-1])] == [1, 2]
