import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_memory.text.source_code import differs_only_in_comments, mask_comments_and_strings

FILE_NAMES = st.sampled_from(["a.py", "a.ts", "a.rs", "a.sql", "a.html", "a.json", "a.md", "Makefile"])
SOURCE = st.lists(st.sampled_from([*"ab \n\"'`\\#/*{}$-", '"""', "//", "/*", "*/", "${", "<!--", "f'"])).map("".join)


@given(SOURCE, FILE_NAMES)
def test_masking_only_blanks_characters(text, name):
    masked = mask_comments_and_strings(text, name)
    assert len(masked) == len(text)
    assert all(new == old or (new == " " and old != "\n") for old, new in zip(text, masked, strict=True))


@pytest.mark.parametrize(
    ("name", "text", "is_code"),
    [
        ("a.py", 'def f():\n    """Uses\n    bad()."""', False),
        ("a.py", "x = 1  # bad()", False),
        ("a.py", "x = '#'; bad()", True),
        ("a.py", "x = 7 // bad()", True),
        ("a.ts", "/**\n * bad()\n */", False),
        ("a.ts", "get('http://a'); bad()", True),
        ("a.ts", "this.#count = bad()", True),
        ("a.tsx", "<p>Don't {bad()} won't</p>", True),
        ("a.rs", "fn f<'a>(x: &'a str) { bad() } // it's", True),
        ("a.js", "a = /[/*]/; bad() /* b */", True),
        ("a.js", "a.split(/`/); bad(); b = `c`", True),
        ("a.js", "a = b / 2; bad(); c = d / 2", True),
        ("Dockerfile", "COPY ./* /app/\nRUN bad()", True),
        ("a.py", 'f"a {bad()}"', True),
        ("a.py", 'f"bad() {a}"', False),
        ("a.go", "q := `\nbad()\n`", False),
        ("a.sql", "select 1 -- bad()", False),
        ("a.sh", "echo $# ${#x}; bad()", True),
        ("README.md", "bad()", False),
    ],
)
def test_what_is_code(name, text, is_code):
    assert ("bad()" in mask_comments_and_strings(text, name)) == is_code


@pytest.mark.parametrize(
    ("name", "before", "after", "expected"),
    [
        ("a.py", "x = 1\n", "# Why\nx = 1  # So\n", True),
        ("a.py", "x = '# a'\n", "x = '# b'\n", False),
        ("a.py", "if x:\n    y()\nz()\n", "if x:\n    y()\n    z()\n", False),
        ("a.py", 'x = """a\nb"""\n', 'x = """a\n\nb"""\n', False),
        ("a.sh", "#!/bin/sh\nls\n", "#!/bin/bash\nls\n", False),
        ("a.ts", "// @ts-expect-error\nf()\n", "f()\n", False),
        ("a.go", "//go:build linux\n", "//go:build windows\n", False),
        ("a.py", "import a  # noqa\n", "import a\n", False),
        ("a.py", "f()  # type: ignore\n", "f()\n", False),
        ("a.py", "f()  # TODO: teh\n", "f()  # TODO: the\n", True),
        ("a.py", "x = 1\n", "x = 1  \n\n", False),
        ("a.c", "#define A 1\n", "#define A 2\n", False),
        ("a.css", "a { color: #fff }", "a { color: #000 }", False),
        ("notes.unknown", "# a\n", "# b\n", False),
    ],
)
def test_what_changes_only_comments(name, before, after, expected):
    assert differs_only_in_comments(before, after, name) == expected
