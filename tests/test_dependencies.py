"""What we rely on in our dependencies. `.ci/run` runs these with the lowest versions too."""

import re
import sqlite3
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from snowballstemmer.english_stemmer import EnglishStemmer
from support import ROOT

from claude_memory.store import lock
from claude_memory.store.index import database
from claude_memory.text import terms

REQUIRED = [
    Requirement(line)
    for line in tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
]


@pytest.mark.parametrize("version", ["3.20.4", "3.25.0", "3.29.4"])
def test_a_filelock_that_deletes_its_file_is_excluded(version):
    (filelock,) = [one for one in REQUIRED if one.name == "filelock"]
    assert version not in filelock.specifier


@pytest.mark.skipif(sys.platform == "win32", reason="an open file can't be deleted there")
def test_the_lock_file_outlives_its_holder(user):
    path = user.home / "lock"
    lock.acquire(str(path), 1)()
    assert path.exists()


@pytest.mark.parametrize(("python", "stemmer"), [("3.11", "PyStemmer"), ("3.15", "snowballstemmer")])
def test_each_python_gets_one_stemmer(python, stemmer):
    wanted = [one.name for one in REQUIRED if one.marker and one.marker.evaluate({"python_version": python})]
    assert [name for name in wanted if "stemmer" in name.lower()] == [stemmer]


def test_both_stemmers_agree():
    words = sorted(set(re.findall(r"\w+", (ROOT / "docs/guards.md").read_text(encoding="utf-8").lower())))
    assert terms.stems(words) == EnglishStemmer().stemWords(words)


def test_terms_without_pystemmer():
    code = "import sys; sys.modules['Stemmer'] = None; from claude_memory.text import terms; print(terms.stem('runs'))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "run"


def test_the_index_is_copied_without_what_old_sqlite_lacks(user, monkeypatch):
    class Old(sqlite3.Connection):
        serialize = deserialize = None

    user.add("Sign release tags")
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *given, **named: connect(*given, **named, factory=Old))
    copy = database._copy_into_memory(str(user.store / "cache" / database.FILE_NAME))
    assert copy.execute("SELECT 1 FROM sources").fetchone()


def test_a_pattern_is_saved_found_and_published(user):
    user.run("init")
    user.rule("Sign release tags")
    assert user.found("signing") == ["Sign release tags"]
    assert "Sign release tags" in user.claude_md.read_text(encoding="utf-8")
