import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_memory import clients
from claude_memory.core import actor
from claude_memory.recall import relevance, search
from claude_memory.store.index import database, derived
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import stances

PIECES = st.sampled_from(
    [
        '"',
        "*",
        "(",
        " NEAR ",
        " OR ",
        "-",
        "--",
        "_",
        "++",
        "#",
        ":",
        "^",
        ".",
        " ",
        "\0",
        "\ud800",
        "用",
        "٣ times",
        "to 5",
        "İ",
        "`",
        "not ",
        "\\",
    ]
)
TEXT = st.lists(PIECES | st.text(max_size=4), max_size=10).map("".join)


@pytest.fixture
def store(user):
    user.seed("Sign tags", "提交前必须验证用户身份", "Format C++ with --style")
    opened = Store(actor.current_person(), clients.current_client())
    yield opened
    database.close(opened)


@given(TEXT)
def test_any_text_can_be_searched_for_and_indexed(store, text):
    assert "Sign tags" in [memory.text for memory in search.search_patterns(store, f"{text} tags")]
    assert len(relevance.find_relevant_patterns(Catalog(store), text, 2)) <= 2
    assert derived.search_terms_and_stance({"pattern": text})[2].count("|") == len(stances.Stance._fields) - 1
