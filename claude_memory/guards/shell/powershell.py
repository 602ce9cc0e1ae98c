"""Parses the PowerShell that an agent types: commands, chains, quotes and redirects. This is not a full grammar."""

import re

from claude_memory.guards.shell import wrappers
from claude_memory.guards.shell.line import CommandLine, Invocations
from claude_memory.guards.shell.spellings import ALIASES

_QUOTED = (
    r"""@'\r?\n.*?\n'@|@"\r?\n.*?\n"@"""  # a here-string
    r"|'(?:[^']|'')*+'"  # 'text', in which '' is a quote
    r'|"(?:[^"`]|`.|"")*+"'  # "text", in which "" is a quote and a backtick escapes
    r"|`[^\r\n]"  # one escaped character
)
# The tokens that are skipped are line continuations, comments, and merges of streams such as 2>&1.
_TOKEN = rf"""(?sx)
    (?P<skipped> `\r?\n | <\#.*?(?:\#>|\Z) | \#[^\n]* | [\d*]?>&\d )
  | (?P<redirect> [\d*]?>>? )
  | (?P<separator> && | \|\| | [$@]?\( | [;|\n){{}}] )
  | (?P<word> (?: \$\{{\w+\}} | {_QUOTED} | [^\s;|&(){{}}<>'"`,] )++ )
"""
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_UNIX_FLAG_BY_SWITCH = {"-recurse": "-r", "-force": "-f", "-whatif": "--dry-run"}
_IGNORED_PARAMETERS = ("-erroraction", "-ea", "-filter", "-include", "-exclude")  # Each takes a value.
_MAX_CHARACTERS = 200_000
_MAX_NESTED_SHELLS = 4


class _PowerShellStatement:
    """The tokens between two separators, such as `;`, `|` or `&&`."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.output_paths: list[str] = []  # the files to which its output is redirected
        self.string_literal = ""  # a string on its own, which is printed and not run
        self.separator = ""  # the one that ends the statement

    @property
    def is_empty(self) -> bool:
        return not (self.words or self.string_literal or self.output_paths)


def parse_powershell(text: str) -> CommandLine:
    """Parse a PowerShell command line into the programs that it would run and the files that it would redirect to."""
    line = CommandLine()
    add_script_to_line(text, line, decides_status=True)
    return line


def add_script_to_line(script: str, line: CommandLine, *, decides_status: bool, depth: int = 0) -> None:
    """Parse a PowerShell script, and record its commands in `line`.

    `decides_status` says whether the success of the whole line proves that this script succeeded.
    """
    if len(script) > _MAX_CHARACTERS or depth > _MAX_NESTED_SHELLS:
        line.is_fully_parsed = False
        return

    statements = _split_into_statements(script)
    final_chain_start = _start_of_final_and_chain(statements)
    after: Invocations = ()
    piped_text = ""
    follows_or = False  # A statement after || may not run at all.
    for index, statement in enumerate(statements):
        # The end of a { } block, such as an `if`, hides the status of the block's last statement.
        status_is_visible = index >= final_chain_start and statement.separator != "}" and not follows_or
        invocations = _record_statement(
            statement, line, piped_text, after, decides_status=decides_status and status_is_visible, depth=depth
        )

        piped_text = ""
        if statement.separator == "|":
            piped_text = statement.string_literal or line.latest_output()
            line.mark_next_command_as_piped()
        elif statement.separator != "&&":
            after = ()
        elif not follows_or:
            after += invocations
        follows_or = statement.separator == "||"


def _split_into_statements(script: str) -> list[_PowerShellStatement]:
    """Split a PowerShell script at its separators into statements, with the quotes removed from their words."""
    statements = [_PowerShellStatement()]
    follows_redirect = False
    previous_token_end = 0
    for token in re.finditer(_TOKEN, script):
        statement = statements[-1]
        if token.lastgroup == "separator":
            statement.separator = token[0]
            statements.append(_PowerShellStatement())
        elif token.lastgroup == "word":
            word = _remove_quotes(token[0])
            is_leading_string = not statement.words and token[0].startswith(("'", '"', "@"))
            has_call_operator = "&" in script[previous_token_end : token.start()]  # & 'git' runs the string.
            if follows_redirect:
                statement.output_paths.append(_with_forward_slashes(word))
            elif is_leading_string and not has_call_operator:
                statement.string_literal = word
            else:
                statement.words.append(word)

        follows_redirect = token.lastgroup == "redirect"
        previous_token_end = token.end()
    return [statement for statement in statements if not statement.is_empty or statement.separator == "}"]


def _start_of_final_and_chain(statements: list[_PowerShellStatement]) -> int:
    """Return the index of the first statement in the script's last `a && b` chain, which decides the exit status."""
    start = len(statements) - 1
    while start > 0 and statements[start - 1].separator == "&&":
        start -= 1
    return start


def _record_statement(
    statement: _PowerShellStatement,
    line: CommandLine,
    piped_text: str,
    after: Invocations,
    *,
    decides_status: bool,
    depth: int,
) -> Invocations:
    """Record one statement in `line`, with its input, its redirects and any script that it passes to another shell."""
    words = statement.words
    if words[1:2] == ["="]:  # $result = command
        words = words[2:]
    if words:
        words = _translate_to_unix_words(words)
    else:
        words = ["echo", statement.string_literal]

    invocations = line.add_command(words, [], after, decides_status=decides_status)
    line.add_input_to_latest(piped_text)
    for path in statement.output_paths:
        line.redirect_latest_to_file(path)

    inline_script = wrappers.find_inline_script(invocations[-1].words)
    if inline_script:
        add_script_to_line(inline_script, line, decides_status=decides_status, depth=depth + 1)
    return invocations


def _translate_to_unix_words(words: list[str]) -> list[str]:
    """Rewrite a PowerShell command with a lower-case name, forward slashes, and the flags of rm, cp and mv."""
    program = words[0].lower()
    if program == "rmdir":  # Only in PowerShell is this the same as rm, so ALIASES does not have it.
        program = "rm"

    arguments = [_with_forward_slashes(word) for word in words[1:]]
    unix_name = ALIASES.get(program, program)
    if unix_name in ("rm", "cp", "mv"):
        arguments = _translate_file_cmdlet_arguments(arguments)
    return [program, *arguments]


def _translate_file_cmdlet_arguments(arguments: list[str]) -> list[str]:
    """Rewrite the arguments of Remove-Item, Copy-Item or Move-Item as those of rm, cp or mv, with the destination last.

    PowerShell accepts any prefix of a parameter's name, and the parameters in any order.
    """
    unix_arguments: list[str] = []
    destination: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        name = argument.lower().partition(":")[0]
        is_parameter = len(name) >= 2 and name.startswith("-") and name not in ("-rf", "-fr")
        if not is_parameter:
            unix_arguments.append(argument)
        elif "-destination".startswith(name) or name == "-newname":
            destination = [next(remaining, "")]
        elif name in _IGNORED_PARAMETERS:
            next(remaining, "")
        else:
            unix_arguments += [flag for switch, flag in _UNIX_FLAG_BY_SWITCH.items() if switch.startswith(name)]
    return unix_arguments + destination


def _with_forward_slashes(word: str) -> str:
    """Replace backslashes with slashes if a word looks like a Windows path: it has a drive letter, or no spaces."""
    if "\\" not in word:
        return word
    if word[1:3] == ":\\" or not re.search(r"\s", word):
        return word.replace("\\", "/")
    return word


def _remove_quotes(word: str) -> str:
    """Replace each quoted or escaped part of a PowerShell word with the text that it stands for."""
    return re.sub(_QUOTED, lambda quoted: _value_of_quoted_text(quoted[0]), word, flags=re.DOTALL)


def _value_of_quoted_text(quoted: str) -> str:
    """Return the text that one PowerShell string, here-string or backtick escape stands for."""
    if quoted[0] == "`":
        return quoted[1]
    if quoted[0] == "@":
        return quoted[2:-2].strip("\r\n")
    if quoted[0] == "'":
        return quoted[1:-1].replace("''", "'")
    contents = quoted[1:-1].replace('""', '"')
    return re.sub(r"`(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), contents)
