import os
import sqlite3
from contextlib import closing

import pytest

pytest.importorskip("onnxruntime")


@pytest.fixture
def semantic(user, tmp_path_factory):
    passed = {
        name: value
        for name, value in os.environ.items()
        if name.upper().startswith(("HF_", "SSL_", "REQUESTS_CA", "HTTPS_PROXY"))
    }
    user.env |= {"HF_HOME": str(tmp_path_factory.getbasetemp() / "models"), **passed, "CLAUDE_MEMORY_SEMANTIC": "1"}
    user.seed(
        "Adopt stateless token authentication",
        "Format C++ with clang",
        "Format C# with dotnet",
        "Never pass --no-verify",
        "Verify every backup",
        "Keep responses short",
    )


def test_meaning_improves_search_and_keeps_exact_tokens(user, semantic):
    assert user.found("How do users prove their identity to the API?")[0] == "Adopt stateless token authentication"
    assert [user.found(token)[0] for token in ("C#", "C++", "--no-verify")] == [
        "Format C# with dotnet",
        "Format C++ with clang",
        "Never pass --no-verify",
    ]
    assert user.found("banana bread recipe") == []
    assert user.json("add-pattern", "Replies should be brief")["similar"][0]["pattern"] == "Keep responses short"
    assert user.json("preflight", "add JWT auth without server sessions")["matches"][0]["matched"] == "close in meaning"
    with closing(sqlite3.connect(next((user.store / "cache").glob("vectors*")))) as db:
        assert db.execute("SELECT count(*) FROM vectors").fetchone() == (7,)


def test_without_the_model_search_goes_by_words(user, semantic):
    done = user.run("query", "token", env={"CLAUDE_MEMORY_MODEL": str(user.home)})
    assert "stateless" in done.stdout
    assert "by words only" in done.stderr
