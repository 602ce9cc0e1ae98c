"""Reads a command's output: whether it failed, which line gives the cause, and a stable name for that cause."""

import re

from claude_memory.text import plain, redact

_MAX_CAUSE_CHARACTERS = 160
_MAX_LINE_CHARACTERS = 400
_MAX_SIGNATURE_WORDS = 10
# In each of these, the first group is the code.
_LINT_CODES = (
    r"\b(TS\d{4,5})\b",  # tsc
    r"\berror\[(E\d{4})\]",  # rustc
    r"(?:^|:\d+:? )([A-Z]{1,4}\d{3,4})[ :/]",  # ruff, flake8, pylint, markdownlint
    r"\b(lint/\w+/\w+)",  # biome
    r"^\d+:\d+ error .* (@?[a-z][\w-]*[/-][\w/-]+|semi|quotes|indent|eqeqeq|curly)$",  # eslint
    r": error: .* \[([a-z-]+)\]$",  # mypy
    r"^\[(\S+)\] (?:\d+:\d+ error |\S+:\d+.*…$)",  # a shortened line, to which this module prefixed its code
)
# A quick test that spares most lines the expressions above.
_MAY_HOLD_LINT_CODE = r"[A-Z]\d\d\d|lint/|error|^\["
# "TypeError:", "fatal:", "not found", "ENOENT:".
_NAMED_ERROR = r"(?i)\w(?:error|exception):|\b(?:error|fatal|panic):|not found|no such|denied|(?-i:\bE[A-Z]{4,}:)"
_ERROR_WORDS = r"\berror\b|cannot|can't|could not|unable to|failed|unknown|missing|invalid|refused|timed out"
_VAGUE_ERROR = f"(?i){_ERROR_WORDS}"
# Lines that runners print for any failure, whatever its cause.
_BOILERPLATE = (
    r"(?i)exit(?:ed)? (?:with )?(?:code|status)|ELIFECYCLE|ERR_PNPM_RECURSIVE"
    r"|\b(?:task|command|script|run) failed|failed to run task|running target|failed tasks"
    r"|^make(?:\[\d+\])?: \*\*\* \["  # make[1]: *** [test] Error 1
    r"|^npm (?:ERR!|error) (?:code|path|command|lifecycle|workspace|location|a complete)"
    r"|^\S*\s?warn(?:ing)?\b"  # npm warn deprecated
    r"|(?<!\S)\d+ (?:failed|errors?|problems?)\b|errors were emitted"  # 3 failed
    r"|^[\d >]+[|│]"  # 12 | a source line that is shown around an error
    r"|^\d+:\d+ warning"
    r"|^[✓✔>$]"  # a passed test, or an echoed command
    r"|script \S+ (?:failed|exited)|^\W*failed\W*$"
)
# A test runner's summary: "2 failed", "failures: 1", "FAIL src/a.test.ts", "BUILD FAILED", "1 error in 0.2s".
_FAILED_SUMMARY = (
    r"(?m)\b[1-9]\d* (?:failed|failing|failures?)\b|\b[1-9]\d* fail$|\bfail(?:ures:)? [1-9]"
    r"|^\W*FAIL(?:ED|URES?)?\b|\b(?:BUILD|result:) FAIL|\b[1-9]\d* errors? in "
)
# A test runner's summary: "12 passed", "# pass 3", "0 failures", Go's "ok  package".
_PASSED_SUMMARY = r"(?m)\b[1-9]\d* (?:passed|passing|pass)\b|^\W*pass [1-9]|\b0 fail(?:ed|ures)?\b|^ok\s"
# What a compiler, linter or script runner prints only on failure: "error TS2322", "Found 2 errors", "npm ERR!".
_TOOL_FAILURE = (
    r"(?m)\berror TS\d+|\([1-9]\d* errors?,|^Found [1-9]\d* errors?\b(?!.* 0 remaining)|ELIFECYCLE|^make: \*\*\*"
    r"|^npm (?:ERR!|error)|ERR_PNPM|^error: script .* exited"
)
# An error message that a passing test might also log: "error: ...", "Traceback", "a.c:1:2: error", "exit code 1".
_LOGGED_ERROR = (
    r"(?m)^(?:error(?:\[\w+\])?|panic|fatal|\w*Error):|^Traceback |:\d+(?::\d+)?: error\b"
    r"|(?:exited with|exit) (?:code|status):? [1-9]|command not found|^ERROR\b|no tests ran|\bissues found"
    r"|^\S+:\d+:\d+: [A-Z]+\d+ "
)
# The parts of an error that differ from one occurrence to the next.
_VARYING_DETAILS = (
    r"(?<!\w)'[^']*'|\"[^\"]*\"|`[^`]*`|‘[^’]*’"  # quoted values
    r"|\S*[/\\@=\d_]\S*"  # paths, addresses, numbers and identifiers
    r"|\S+\.\w\S*"  # file names
    r"|\S*…$"  # a word that was cut short
)
# zsh's "command not found: foo", or bash's "foo: command not found".
_COMMAND_NOT_FOUND = r"command not found: ([\w.+-]+)|([\w.+-]+): (?:command )?not found"


def shows_failure(output: str) -> bool:
    """True if a command's output plainly reports a failure. This is for when a pipe has hidden the exit code."""
    text = plain.strip_control_characters(output)
    if re.search(_FAILED_SUMMARY, text) or re.search(_TOOL_FAILURE, text):
        return True
    # A runner's summary outweighs the errors that passing tests log.
    return bool(re.search(_LOGGED_ERROR, text)) and not re.search(_PASSED_SUMMARY, text)


def shows_passing_tests(output: str) -> bool:
    """True if the output has a test runner's summary with passes and no failures."""
    text = plain.strip_control_characters(output)
    return bool(re.search(_PASSED_SUMMARY, text)) and not re.search(_FAILED_SUMMARY, text)


def find_cause(output: str) -> str:
    """Return the line of a failed command's output that best explains the failure, with secrets redacted."""
    return find_unredacted_cause(redact.redact_text(output))


def find_unredacted_cause(output: str) -> str:
    """Return the line of a failed command's output that best explains the failure, shortened but not redacted.

    Redaction takes most of the time, so this is quicker. Use the result only to compare, never to store or show.
    """
    lines = [plain.one_line(line, _MAX_LINE_CHARACTERS) for line in output.split("\n") if line.strip()]
    if not lines:
        return "no output"

    for line in lines:
        lint_code = _find_lint_code(line)
        if lint_code and not _is_boilerplate(line):
            return _shorten_keeping_lint_code(line, lint_code)

    error_line = _find_error_line(lines, is_traceback="Traceback (most" in output)
    return plain.one_line(error_line, _MAX_CAUSE_CHARACTERS)


def _shorten_keeping_lint_code(line: str, lint_code: str) -> str:
    """Shorten a linter's message. If that would cut off its code, put the code in front."""
    shortened = plain.one_line(line, _MAX_CAUSE_CHARACTERS)
    if _find_lint_code(shortened):
        return shortened
    return plain.one_line(f"[{lint_code}] {line}", _MAX_CAUSE_CHARACTERS)


def _find_error_line(lines: list[str], *, is_traceback: bool) -> str:
    """Return a line that names an error, or else a line that hints at one, or else the last informative line."""
    # A traceback ends with its error. Other programs begin with theirs.
    likeliest_first = lines
    if is_traceback:
        likeliest_first = lines[::-1]

    for line in likeliest_first:
        if re.search(_NAMED_ERROR, line) and not _is_boilerplate(line):
            return line
    for line in lines:
        if re.search(_VAGUE_ERROR, line) and not _is_boilerplate(line):
            return line
    for line in reversed(lines):
        if not _is_boilerplate(line):
            return line
    return lines[-1]


def _is_boilerplate(output_line: str) -> bool:
    """True for a line of output, such as "exit code 1", that does not say why a command failed."""
    return bool(re.search(_BOILERPLATE, output_line))


def error_signature(error_line: str) -> str:
    """Return a name for an error that is the same each time the error recurs, or "" if the line gives no cause.

    The name is a linter's code, or the message without its paths, numbers and quoted values.
    """
    lint_code = _find_lint_code(error_line)
    if lint_code:
        return lint_code
    if _is_boilerplate(error_line) or not re.search(f"{_NAMED_ERROR}|{_ERROR_WORDS}", error_line):
        return ""

    missing_command = re.search(_COMMAND_NOT_FOUND, error_line)
    if missing_command:
        return f"{missing_command[1] or missing_command[2]}: command not found"

    message = re.sub(_VARYING_DETAILS, " ", error_line.removeprefix("E "))  # pytest starts an error line with E.
    words = re.findall(r"[^\W\d_]+(?:'t)?", message)
    if len(words) < 2:
        return ""
    return " ".join(words[:_MAX_SIGNATURE_WORDS]).lower()


def _find_lint_code(line: str) -> str:
    """Return the linter's or compiler's error code in a line, such as TS2322 or E501, or "" if there is none."""
    if not re.search(_MAY_HOLD_LINT_CODE, line):
        return ""
    for expression in _LINT_CODES:
        match = re.search(expression, line)
        if match:
            return match[1]
    return ""
