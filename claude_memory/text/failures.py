"""Finds the cause in a failed command's output, and names it alike wherever it recurs."""

import re
from itertools import chain

from claude_memory.text import plain, redact

_CAUSE_CHARACTERS = 160
_LINT_CODES = (
    r"\b(TS\d{4,5})\b",
    r"\berror\[(E\d{4})\]",
    r"(?:^|:\d+:? )([A-Z]{1,4}\d{3,4})[ :/]",  # ruff, flake8, pylint, markdownlint
    r"\b(lint/\w+/\w+)",  # biome
    r"^\d+:\d+ error .* (@?[a-z][\w-]*[/-][\w/-]+|semi|quotes|indent|eqeqeq|curly)$",  # eslint
    r": error: .* \[([a-z-]+)\]$",  # mypy
)
_MAY_HOLD_A_CODE = r"[A-Z]\d\d\d|lint/|error|^\["
_NAMED_ERROR = r"(?i)\w(?:error|exception):|\b(?:error|fatal|panic):|not found|no such|denied|(?-i:\bE[A-Z]{4,}:)"
_ANY_ERROR = r"(?i)\berror\b|cannot|can't|could not|unable to|failed|unknown|missing|invalid|refused|timed out"
# What runners and summaries say of any failure, and the source lines that are shown around one.
_NO_CAUSE = (
    r"(?i)exit(?:ed)? (?:with )?(?:code|status)|ELIFECYCLE|ERR_PNPM_RECURSIVE|\b(?:task|command|script|run) failed"
    r"|failed to run task|running target|failed tasks|^make(?:\[\d+\])?: \*\*\* \[|^npm (?:ERR!|error) (?:code|path|"
    r"command|lifecycle|workspace|location|a complete)|^\S*\s?warn(?:ing)?\b"
    r"|(?<!\S)\d+ (?:failed|errors?|problems?)\b|errors were emitted|^[\d >]+[|│]"
    r"|^\d+:\d+ warning|^[✓✔>$]|script \S+ (?:failed|exited)|^\W*failed\W*$"
)
# A runner's own verdict outweighs the errors that passing tests log.
_COUNTS_FAILURES = (
    r"(?m)\b[1-9]\d* (?:failed|failing|failures?)\b|\b[1-9]\d* fail$|\bfail(?:ures:)? [1-9]"
    r"|^\W*FAIL(?:ED|URES?)?\b|\b(?:BUILD|result:) FAIL|\b[1-9]\d* errors? in "
)
_COUNTS_PASSES = r"(?m)\b[1-9]\d* (?:passed|passing|pass)\b|^\W*pass [1-9]|\b0 fail(?:ed|ures)?\b|^ok\s"
_PLAIN_FAILURE = (
    r"(?m)\berror TS\d+|\([1-9]\d* errors?,|^Found [1-9]\d* errors?\b(?!.* 0 remaining)|ELIFECYCLE|^make: \*\*\*"
    r"|^npm (?:ERR!|error)|ERR_PNPM|^error: script .* exited"
)
_LOGGED_ERROR = (
    r"(?m)^(?:error(?:\[\w+\])?|panic|fatal|\w*Error):|^Traceback |:\d+(?::\d+)?: error\b"
    r"|(?:exited with|exit) (?:code|status):? [1-9]|command not found|^ERROR\b|no tests ran|\bissues found"
    r"|^\S+:\d+:\d+: [A-Z]+\d+ "
)
_PARTICULARS = r"(?<!\w)'[^']*'|\"[^\"]*\"|`[^`]*`|‘[^’]*’|\S*[/\\@=\d_]\S*|\S+\.\w\S*|\S*…$"


def shows_failure(output: str) -> bool:
    """Whether the output plainly reports a failure. For a check whose exit code was hidden by a pipe."""
    text = plain.printable(output)
    if re.search(_COUNTS_FAILURES, text) or re.search(_PLAIN_FAILURE, text):
        return True
    return bool(re.search(_LOGGED_ERROR, text)) and not re.search(_COUNTS_PASSES, text)


def shows_passing_tests(output: str) -> bool:
    """Whether a test runner has summed up, with no failure."""
    text = plain.printable(output)
    return bool(re.search(_COUNTS_PASSES, text)) and not re.search(_COUNTS_FAILURES, text)


def cause(output: str) -> str:
    """The redacted line that says most about a failure, or else the last one."""
    return unredacted_cause(redact.text(output))


def unredacted_cause(output: str) -> str:
    """`cause` without redaction, which takes most of the time. Only for comparing."""
    lines = [plain.line(line, 400) for line in output.split("\n") if line.strip()]
    for line in lines:
        if (code := _lint_code(line)) and _is_telling(line):
            short = plain.line(line, _CAUSE_CHARACTERS)
            return short if _lint_code(short) else plain.line(f"[{code}] {line}", _CAUSE_CHARACTERS)
    # A traceback ends with its error; other programs begin with theirs.
    in_order = lines[::-1] if "Traceback (most" in output else lines
    named = (line for line in in_order if re.search(_NAMED_ERROR, line))
    vague = (line for line in lines if re.search(_ANY_ERROR, line))
    best = next(filter(_is_telling, chain(named, vague, reversed(lines))), lines[-1] if lines else "no output")
    return plain.line(best, _CAUSE_CHARACTERS)


def _is_telling(line: str) -> bool:
    return not re.search(_NO_CAUSE, line)


def signature(line: str) -> str:
    """A linter's code, or the error without its paths, numbers and quoted values. Nothing if it names no cause."""
    if code := _lint_code(line):
        return code
    if re.search(_NO_CAUSE, line) or not re.search(f"{_NAMED_ERROR}|{_ANY_ERROR.removeprefix('(?i)')}", line):
        return ""
    if missing := re.search(r"command not found: ([\w.+-]+)|([\w.+-]+): (?:command )?not found", line):
        return f"{missing[1] or missing[2]}: command not found"
    words = re.findall(r"[^\W\d_]+(?:'t)?", re.sub(_PARTICULARS, " ", line.removeprefix("E ")))
    return " ".join(words[:10]).lower() if len(words) > 1 else ""


def _lint_code(line: str) -> str:
    if not re.search(_MAY_HOLD_A_CODE, line):
        return ""
    # `cause` puts a code in front when cutting the line would lose it.
    for expression in (*_LINT_CODES, r"^\[(\S+)\] (?:\d+:\d+ error |\S+:\d+.*…$)"):
        if found := re.search(expression, line):
            return found[1]
    return ""
