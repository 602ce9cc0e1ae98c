"""Inputs of the kinds that benchmarks/fuzz.py found."""

import pytest

from claude_memory.core import remotes
from claude_memory.core.errors import BadInput
from claude_memory.core.known_projects import KnownProjects
from claude_memory.diary.entry import Entry
from claude_memory.learn import applying
from claude_memory.sharing.exchange import hookify
from claude_memory.sharing.sync.snapshot import MARKER_FILE, SnapshotCodec
from claude_memory.text import instruction_file


@pytest.mark.parametrize("password", ["p@ss?word", "p@ss/w?rd", "pa/ss?word"])
def test_a_password_with_a_question_mark_is_dropped(password):
    assert remotes.name_from_url(f"https://me:{password}@git.example/shop") == "git.example/shop"


@pytest.mark.parametrize("escape", [r"\U99999999", r"\U00110000"])
def test_a_yaml_escape_beyond_unicode(escape):
    with pytest.raises(BadInput):
        applying.parse_lesson_list(f'- text: "{escape}"')
    assert instruction_file.parse_instruction_file(f'---\nname: "{escape}"\n---\n- Never push to main\n').rules


def test_deeply_nested_yaml_is_refused_early():
    with pytest.raises(BadInput, match="nested too deeply"):
        applying.parse_lesson_list("- leads: " + "{" * 1500)


def test_a_null_in_an_entrys_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert Entry("a.md", f"**Project**: {tmp_path}\0\n").project


@pytest.mark.parametrize("pattern", [r"\U99999999", "a{99999999999}"])
def test_a_hookify_pattern_that_overflows_is_skipped(pattern):
    assert hookify.parse_rule_file("hookify.a.local.md", f"---\nevent: bash\npattern: {pattern}\n---\nStop\n").skipped


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("edits.json", b'{"patterns a": [1]}'),
        ("settings.json", b"[]"),
        ("purged.json", b'{"ids": 1}'),
        ("renamed.json", b'{"h.x/a": [1]}'),
        (MARKER_FILE, b'{"machines": {"a": null}}'),
    ],
)
def test_a_remote_file_of_the_wrong_shape_is_damage(path, data):
    with pytest.raises(ValueError, match="wrong shape"):
        SnapshotCodec().decode({path: data}, {})


def test_a_deeply_nested_projects_file_is_an_empty_one():
    assert not KnownProjects(b"[" * 100_000).checkouts
