"""Reads the PowerShell that an agent types: commands, chains, quotes and redirects. It is no full grammar."""

import re

from claude_memory.guards.shell import wrappers
from claude_memory.guards.shell.line import CommandLine, Succeeded
from claude_memory.guards.shell.spellings import ALIASES

_QUOTED = r"""@'\r?\n.*?\n'@|@"\r?\n.*?\n"@|'(?:[^']|'')*+'|"(?:[^"`]|`.|"")*+"|`[^\r\n]"""
_TOKEN = rf"""(?sx)
    (?P<skipped> `\r?\n | <\#.*?(?:\#>|\Z) | \#[^\n]* | [\d*]?>&\d )
  | (?P<redirect> [\d*]?>>? )
  | (?P<separator> && | \|\| | [$@]?\( | [;|\n){{}}] )
  | (?P<word> (?: \$\{{\w+\}} | {_QUOTED} | [^\s;|&(){{}}<>'"`,] )++ )
"""
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_SWITCHES = {"-recurse": "-r", "-force": "-f", "-whatif": "--dry-run"}
_MAX_LENGTH = 200_000
_MAX_DEPTH = 4


def read(text: str, line: CommandLine | None = None, decisive: bool = True, depth: int = 0) -> CommandLine:
    line = line or CommandLine()
    if len(text) > _MAX_LENGTH or depth > _MAX_DEPTH:
        line.is_complete = False
        return line
    statements = _statements(text)
    after: Succeeded = ()
    piped, may_be_skipped = "", False
    for statement, ends_well in zip(statements, _are_decisive(statements), strict=True):
        is_decisive = decisive and ends_well and not may_be_skipped
        ran = _run(statement, line, piped, after, is_decisive, depth)
        piped = (statement.literal or line.output()) if statement.end == "|" else ""
        if statement.end == "|":
            line.piped.add(line.position + 1)
        if statement.end == "&&":
            after += () if may_be_skipped else ran
        elif statement.end != "|":
            after = ()
        may_be_skipped = statement.end == "||"
    return line


class _Pipeline:
    def __init__(self) -> None:
        self.words: list[str] = []
        self.files: list[str] = []  # where its output is sent
        self.literal = ""  # a string on its own is printed, not run
        self.end = ""


def _statements(text: str) -> list[_Pipeline]:
    statements = [_Pipeline()]
    is_redirected, previous_end = False, 0
    for token in re.finditer(_TOKEN, text):
        current, source = statements[-1], token[0]
        is_called = "&" in text[previous_end : token.start()]
        previous_end = token.end()
        if token.lastgroup == "separator":
            current.end = source
            statements.append(_Pipeline())
        elif token.lastgroup == "word" and is_redirected:
            current.files.append(_path(_unquoted(source)))
        elif token.lastgroup == "word" and not current.words and source[0] in "'\"@" and not is_called:
            current.literal = _unquoted(source)
        elif token.lastgroup == "word":
            current.words.append(_unquoted(source))
        is_redirected = token.lastgroup == "redirect"
    return [each for each in statements if each.words or each.literal or each.files or each.end == "}"]


def _are_decisive(statements: list[_Pipeline]) -> list[bool]:
    """Only the last statement, and those chained to it by &&, decide how the line ends."""
    answers = [True] * len(statements)
    for at in range(len(statements) - 2, -1, -1):
        answers[at] = answers[at + 1] and statements[at].end == "&&"
    return [answer and each.end != "}" for answer, each in zip(answers, statements, strict=True)]


def _run(
    statement: _Pipeline, line: CommandLine, piped: str, after: Succeeded, decisive: bool, depth: int
) -> Succeeded:
    words = statement.words[2:] if statement.words[1:2] == ["="] else statement.words
    words = _as_in_bash(words) if words else ["echo", statement.literal]
    layers = tuple(line.run(words, [], after, decisive))
    line.feed(piped)
    for path in statement.files:
        line.redirect(path)
    if script := wrappers.script_of(layers[-1].words):
        read(script, line, decisive, depth + 1)
    return layers


def _as_in_bash(words: list[str]) -> list[str]:
    name = words[0].lower()
    arguments = [_path(word) for word in words[1:]]
    if name == "rmdir" or ALIASES.get(name, name) in ("rm", "cp", "mv"):
        return ["rm" if name == "rmdir" else name, *_file_arguments(arguments)]
    return [name, *arguments]


def _file_arguments(arguments: list[str]) -> list[str]:
    """Of Remove-Item and its kin. A parameter may be shortened, and the destination may come first."""
    words: list[str] = []
    destination: list[str] = []
    unread = iter(arguments)
    for word in unread:
        name = word.lower().partition(":")[0]
        if len(name) < 2 or not name.startswith("-") or name in ("-rf", "-fr"):
            words.append(word)
        elif "-destination".startswith(name) or name == "-newname":
            destination = [next(unread, "")]
        elif name in ("-erroraction", "-ea", "-filter", "-include", "-exclude"):
            next(unread, "")
        else:
            words += [switch for full, switch in _SWITCHES.items() if full.startswith(name)]
    return words + destination


def _path(word: str) -> str:
    is_path = "\\" in word and (word[1:3] == ":\\" or not re.search(r"\s", word))
    return word.replace("\\", "/") if is_path else word


def _unquoted(word: str) -> str:
    return re.sub(_QUOTED, lambda quoted: _contents(quoted[0]), word, flags=re.DOTALL)


def _contents(quoted: str) -> str:
    if quoted[0] == "`":
        return quoted[1]
    if quoted[0] == "@":
        return quoted[2:-2].strip("\r\n")
    if quoted[0] == "'":
        return quoted[1:-1].replace("''", "'")
    return re.sub(r"`(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), quoted[1:-1].replace('""', '"'))
