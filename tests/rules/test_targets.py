import json
import sys

import pytest
from helpers.rules import RULES
from helpers.team import write_rules
from support import block_of, snapshot

from claude_memory.rules import target_headers


def test_a_repository_leads_no_write_outside_itself(user):
    shop = user.repository(opt_in=True)
    outside = user.home / ".profile"
    outside.write_text("mine")
    (shop / "CLAUDE.md").symlink_to(outside)
    assert "outside" in user.run("promote", user.add("Sign tags"), code=3).stderr
    assert outside.read_text() == "mine"


def test_agents_md_is_never_hidden(user):
    shop = user.repository()
    (shop / "AGENTS.md").write_text("Agents' text\n")
    user.run("init", "--project")
    assert not (shop / "CLAUDE.md").exists()
    user.rule("Sign tags")
    assert (shop / "CLAUDE.md").read_text().startswith("@AGENTS.md\n")
    user.run("check")


@pytest.mark.skipif(sys.platform == "win32", reason="makes a link")
def test_a_link_that_was_checked_out_as_a_file_is_followed(user):
    origin = user.repository("origin", opt_in=True)
    (origin / "AGENTS.md").write_text("# Shop\n")
    (origin / "CLAUDE.md").symlink_to("AGENTS.md")
    user.commit()
    user.git("clone", "-q", "-c", "core.symlinks=false", origin, user.home / "shop")
    user.cwd = user.home / "shop"
    user.rule("Sign tags")
    assert (user.cwd / "CLAUDE.md").read_text() == "AGENTS.md"
    assert block_of(user.cwd / "AGENTS.md") == ["Sign tags"]
    assert user.json("check")["findings"] == []
    assert "- Sign tags" in user.brief()


def test_other_agents_get_the_same_rules(user, team_shop):
    (team_shop / "AGENTS.md").write_bytes(b"Theirs\r\n")
    user.rule("Sign tags")
    scoped = user.rule("Validate input", "--path", "api/**")
    user.run(
        "config",
        "targets",
        "AGENTS.md",
        "GEMINI.md",
        ".github/copilot-instructions.md",
        ".cursor/rules/",
        ".claude/rules/",
        "--project",
    )
    assert (team_shop / "AGENTS.md").read_bytes().startswith(b"Theirs\r\n")
    assert len(block_of(team_shop / ".github/copilot-instructions.md")) == 2
    (path,) = (team_shop / ".claude/rules").iterdir()
    assert path.read_text().startswith('---\npaths: ["api/**"]\n---\n')
    assert not block_of(team_shop / "CLAUDE.md")
    assert len(list((team_shop / ".cursor/rules").glob("*.mdc"))) == 2
    user.run("check")
    (team_shop / "GEMINI.md").unlink()
    assert [one["file"] for one in user.json("check", code=1)["findings"]] == ["GEMINI.md"]
    user.run("demote", scoped)
    assert not path.exists()
    user.run("config", "targets", "notes.md", "--project")
    user.run("config", "targets", "[]", "--project")
    assert [name for name, data in snapshot(team_shop).items() if b"Sign tags" in data and name != RULES] == [
        "CLAUDE.md"
    ]


@pytest.mark.parametrize("target", ["../outside.md", "link/outside.md", ".git/info.md", "setup.py"])
def test_a_target_stays_a_markdown_file_inside(user, team_shop, target):
    (team_shop / "link").symlink_to(user.home)
    write_rules(team_shop, {"rule": "Sign tags"}, targets=[target])
    before = snapshot(user.home)
    for command, code in (("curate", 3), ("resolve", 3), ("check", 1)):
        user.run(command, code=code)
    assert snapshot(user.home) == before


def test_an_imported_target_alone_holds_the_block(user, team_shop):
    user.run("config", "targets", "AGENTS.md", "--project")
    user.rule("Sign tags")
    user.run("check")
    assert block_of(team_shop / "CLAUDE.md") == []
    assert block_of(team_shop / "AGENTS.md") == ["Sign tags"]


@pytest.mark.parametrize(
    "path, globs",
    [
        ("./src/api/**", ["src/api/**"]),
        ("src\\api\\**", ["src/api/**"]),
        ("src/api/", ["src/api/**"]),
        ("src/api", ["src/api", "src/api/**"]),
        ("*.ts", ["**/*.ts"]),
    ],
)
def test_globs_are_spelt_out(path, globs):
    assert f"paths: {json.dumps(globs)}\n" in target_headers.claude_header([path])


def test_cursor_gets_no_braces():
    assert "globs: **/*.ts,**/*.tsx\n" in target_headers.cursor_header(["*.{ts,tsx}"])
