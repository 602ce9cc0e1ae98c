import json
import shutil

import pytest
from support import block_of

SAVED_AS = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
    "no last newline": bytes.rstrip,
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_files_as_editors_save_them(user, way):
    first, _ = user.seed("Squash commits\u2028always", "Sign tags")
    user.run("promote", first)
    for path in (user.patterns_file, user.rules_file):
        path.write_bytes(SAVED_AS[way](path.read_bytes()))
    user.add("Pin versions")
    user.run("query", "squash")
    done = user.run("sync-rules")
    assert not done.stderr
    assert len(block_of(user.claude_md)) == 2
    shutil.rmtree(user.store / "cache")
    assert [one["accessCount"] for one in user.json("list-patterns")["patterns"] if "accessCount" in one] == [1, 0]


def test_utf16_is_named_and_left_alone(user):
    user.seed("Sign tags")
    user.patterns_file.write_bytes(data := user.patterns_file.read_text().encode("utf-16"))
    assert "UTF-16" in user.run("add-pattern", "Pin versions", code=3).stderr
    assert user.patterns_file.read_bytes() == data


def test_bad_lines_and_unknown_keys_survive(user):
    (identifier,) = user.seed({"pattern": "Sign tags", "mine": {"a": [1, None]}})
    bad = (
        b'{"pattern": "cut \xe4\n[1]\n{"pattern": "x", "confidence": 7}\n{"pattern": "y", "last_seen": '
        b'"03/04/2030"}\n{"unfinished'
    )
    user.patterns_file.write_bytes(user.patterns_file.read_bytes() + bad)
    warnings = user.run("edit", identifier, "--why", "trust").stderr
    assert all(f"patterns.jsonl:{line}:" in warnings for line in (2, 3, 4, 5, 6))
    assert "YYYY-MM-DD" in warnings
    user.add("Pin versions")
    assert bad + b"\n" in user.patterns_file.read_bytes()
    assert user.json("show", identifier)["pattern"]["mine"] == {"a": [1, None]}
    assert user.found("pin") == ["Pin versions"]


def test_a_line_typed_by_hand_needs_only_its_text(user):
    user.seed({"pattern": "Sign tags", "category": "Git", "last_seen": "Jan 5, 2030", "created_at": "2030/1/5"})
    with user.patterns_file.open("a") as file:
        file.write('{"pattern": "Pin versions"}\n')
    assert [one["tier"] for one in user.json("list-patterns", "--category", "git")["patterns"]] == ["cold"]
    assert user.json("add-pattern", "pin versions")["pattern"]["occurrences"] == 2


def test_the_last_line_with_an_id_counts(user):
    user.seed({"id": "a", "pattern": "Old words"}, {"id": "a", "pattern": "New words"})
    user.run("query", "words")
    assert user.found("words") == ["New words"]
    assert b"Old words" in user.patterns_file.read_bytes()


def test_a_change_keeps_other_lines_the_mode_and_a_link(user):
    first, _ = user.seed("Sign tags", "Pin versions")
    real = user.home / "dotfiles.jsonl"
    real.write_bytes(user.patterns_file.read_bytes().replace(b'"Pin versions"', b'  "Pin\\u0020versions"'))
    real.chmod(0o640)
    user.patterns_file.unlink()
    user.patterns_file.symlink_to(real)
    other = real.read_bytes().split(b"\n")[1]
    user.run("forget", first)
    assert user.patterns_file.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert real.read_bytes().split(b"\n")[1] == other
    assert user.texts() == ["Pin versions"]


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_jq_recipes(user):
    user.seed("Sign tags", "Pin versions")
    user.add("Write docs")
    user.run("sync-rules")
    assert user.shell("jq", "-s", "length", user.patterns_file).stdout == "3\n"
    assert json.loads((user.store / "patterns/index.json").read_text())["stats"]["total_patterns"] == 3
    user.rules_file.write_text(user.shell("jq", ".sync_settings.max_rules_in_claude_md = 1", user.rules_file).stdout)
    user.run("sync-rules")
    assert len(block_of(user.claude_md)) == 1
    user.patterns_file.write_text("")
    assert user.json("stats")["total_patterns"] == 0
