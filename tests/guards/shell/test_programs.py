import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_memory.guards.shell.programs import read_program

PIECES = [
    "p",
    " = ",
    "'a.py'",
    '"',
    "'",
    "`",
    "\\",
    "\n",
    "open(",
    ", 'w')",
    ".write(",
    "Path(",
    ")",
    "{p}",
    '"""',
    ";",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_is_read_and_only_a_writer_names_files(source):
    facts = read_program(source)
    assert facts.may_write or not (facts.written or facts.mentioned)


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ("p = 'a.py'\ns = open(p).read()\np = 'b.py'\nopen(p, 'w').write(s)", ["b.py"]),
        ("p = Path('a.py')\np.write_text(p.read_text() + Path('b.py').read_text())", ["a.py"]),
        ("const p = 'a.js'; fs.writeFileSync(p, fs.readFileSync('b.js'))", ["a.js"]),
        ("with open('a.py', mode='a') as file: file.write('''\nopen('b.py', 'w')\n''')", ["a.py"]),
    ],
)
def test_the_files_that_a_program_plainly_writes(source, written):
    assert read_program(source).written == written
