import re

import pytest
from helpers.instruction_files import FORCE, LINT, listed_lines, write_file
from support import BEGIN, END


@pytest.mark.parametrize("name", [".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/rules/git.md"])
def test_each_instruction_file_is_listed(user, name):
    write_file(user.repository() / name, f"- {FORCE}\n")
    assert [line["file"] for line in user.json("curate")["lines"]] == [name]


def test_our_block_is_not_listed(user, claude_md):
    claude_md.write_text(f"{BEGIN}\n- {LINT}\n{END}\n\n- {FORCE}\n")
    assert [(line["text"], line["number"]) for line in user.json("curate", "--dry-run")["lines"]] == [(FORCE, 5)]


def test_a_link_out_of_the_repository_is_not_read(user, claude_md):
    write_file(user.home / "notes.md", "- Never show these notes\n")
    (user.cwd / "CLAUDE.local.md").symlink_to(user.home / "notes.md")
    assert list(listed_lines(user)) == [FORCE, LINT]


def test_an_id_survives_a_move(user, claude_md):
    before = listed_lines(user)
    claude_md.write_text(f"- {LINT}\n- {FORCE}\n")
    assert listed_lines(user) == before


def test_a_long_file_is_listed_whole_in_pages_that_fit(user, claude_md):
    claude_md.write_text("".join(f"- Never deploy service number {n} without its migration\n" for n in range(600)))
    first = user.run("curate", "--dry-run").stdout
    second = user.run("curate", "--dry-run", "--skip", first.split()[-1]).stdout
    assert len(first) <= 29_000
    assert re.findall(r"number (\d+)", first + second) == list(map(str, range(600)))
