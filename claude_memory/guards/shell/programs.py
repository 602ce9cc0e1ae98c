"""Reads a short program in Python, JavaScript, Ruby, Perl or PHP for the files that it may write."""

from __future__ import annotations

import re

from claude_memory.light_typing import NamedTuple

_STRING = (
    r"(?<!\\)(?:"
    r'""".*?"""|'
    r"'''.*?'''|"
    r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
    r")"
)
_SHORT_STRING = r"""['"`][^'"`\n]{1,200}['"`]"""
# `path = "a"` or `path = Path("a")`, as a whole statement.
_ASSIGNMENT = rf"(?P<name>\w+) ?= ?(?P<value>{_SHORT_STRING}|[\w.]*Path\({_SHORT_STRING}\))(?= *(?:;|\n|$))"

# The calls that change a file, and the modes in which one is opened for that.
_WRITING_MODE = r"""(?:mode=)?['"](?:[wax][bt+]*['"]|r[bt]?\+|>)"""
_WRITES_A_FILE = (
    r"(?i)(?<!stdout\.)(?<!stderr\.)write(?!head)|\bdump\(|\bsave|\.to_[a-z]+\(|appendfile|put_contents|inplace|extract"
    r"|\bcopy|\bcp(?:sync)?\b|\bmove\(|\bmv\b|\brename|os\.replace|\bremove\w*\(|\brm|unlink|truncate|\btouch"
    rf"|(?:, ?|open\(){_WRITING_MODE}"
)
# A call that starts another program, up to the end of its line.
_STARTS_A_PROGRAM = r"\b(?:subprocess\.\w+|system|popen|exec(?:File)?(?:Sync)?|spawn(?:Sync)?|runpy\.\w+)\(.*"
# As in open("a", "w"), writeFileSync("a", text) and Path("a").write_text(text).
_PATH_THAT_IS_WRITTEN = (
    rf"({_SHORT_STRING})(?:\)?, ?{_WRITING_MODE}|\)\.(?:write|unlink|open\({_WRITING_MODE}))"
    rf"|(?:write|append)File\w*\(({_SHORT_STRING})"
)
# As in open("a"), readFileSync("a") and Path("a").read_text().
_PATH_THAT_IS_READ = (
    rf"""\bopen\({_SHORT_STRING}(?:\)|, ?['"]r[bt]?['"]|, ?encoding)"""
    rf"|\b(?:read\w*|copy\w*|require|exists\w*|print)\({_SHORT_STRING}"
    rf"|{_SHORT_STRING}\)\.(?:read|exists)"
)


class ProgramFacts(NamedTuple):
    written: list[str]  # the paths that it plainly opens for writing
    mentioned: list[str]  # its other short strings, unless it only reads them. Any may be a path or a part of one
    may_write: bool
    starts_programs: bool


def read_program(source: str) -> ProgramFacts:
    whole_code = _with_paths_filled_in(source)
    # A string that only holds the text of such a call starts nothing.
    code = re.sub(rf"({_SHORT_STRING})|{_STARTS_A_PROGRAM}", lambda match: match[1] or "", whole_code)
    starts_programs = code != whole_code
    if not re.search(_WRITES_A_FILE, code):
        return ProgramFacts([], [], may_write=False, starts_programs=starts_programs)

    written = ["".join(groups)[1:-1] for groups in re.findall(_PATH_THAT_IS_WRITTEN, code)]
    strings = re.findall(f"(?s){_STRING}", re.sub(_PATH_THAT_IS_READ, "", code))
    mentioned = [string[1:-1].lstrip(">") for string in strings]
    return ProgramFacts(written, list(filter(None, mentioned)), may_write=True, starts_programs=starts_programs)


def _with_paths_filled_in(code: str) -> str:
    """Return the code with its value in place of each variable that holds a short string, and longer strings emptied.

    A path within the text that a program writes, as in an import, is thus not taken for a file that it writes.
    """
    value_by_name: dict[str, str] = {}

    def replace(match: re.Match[str]) -> str:
        if match["name"]:
            value_by_name[match["name"]] = match["value"]
            return ""
        if not match["string"]:
            return value_by_name.get(match[0], match[0])
        if re.fullmatch(_SHORT_STRING, match[0]):
            return _with_fields_filled_in(match[0], value_by_name)
        return "''"

    return re.sub(rf"(?s){_ASSIGNMENT}|(?P<string>{_STRING})|\w+", replace, code)


def _with_fields_filled_in(string: str, value_by_name: dict[str, str]) -> str:
    """Return a string such as "{folder}/a.py" with the values of the variables that are known."""

    def fill_in(field: re.Match[str]) -> str:
        value = re.search(_SHORT_STRING, value_by_name.get(field[1], ""))
        if not value:
            return field[0]
        return value[0][1:-1]

    return re.sub(r"\$?\{(\w+)\}", fill_in, string)
