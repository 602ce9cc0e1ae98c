from hypothesis import given
from hypothesis import strategies as st

from claude_memory.diary import entry
from claude_memory.text import plain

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
