import regex
from hypothesis import given
from hypothesis import strategies as st

from claude_memory.core.events import ToolCall
from claude_memory.guards.context import GuardContext
from claude_memory.guards.judge import Judge, Verdict


@given(
    st.lists(
        st.sampled_from(["a", "b", "ab", "?", "*", "+", ".", r"\s", r"\b", r"\x61", r"\.", "|", "(?i)", "[ab]", "^"]),
        min_size=1,
        max_size=6,
    ).map("".join),
    st.text("abAB. ", max_size=6),
)
def test_the_cheap_test_never_hides_a_content_match(expression, content):
    try:
        expected = regex.search(expression, content) is not None
    except regex.error:
        return
    judge = Judge(ToolCall.write("/", "a", content), GuardContext(None))
    assert (judge.verdict({"mode": "deny", "content": expression}) is Verdict.FIRED) == expected
