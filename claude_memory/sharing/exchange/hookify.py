"""Rule files of the hookify plugin. Each is one pattern with a guard, or is skipped: a guess could block too much."""

import os
import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from claude_memory.core import limits
from claude_memory.sharing.exchange.found import Found, Row
from claude_memory.text import front_matter, markdown, plain, redact

FORMAT = "hookify"
FILES = "hookify.*.local.md"
_WRITTEN = ("new_text", "new_string", "content")
_FIELD_OF_EVENT = {"bash": "command", "file": "new_text", "all": "content"}
_AROUND_LITERAL = {
    "contains": "{}",
    "equals": r"\A{}\Z",
    "starts_with": r"\A{}",
    "ends_with": r"{}\Z",
    "not_contains": r"\A(?![\s\S]*{})",
}
_CHOICE = re.compile(r"(?<!\\)\((?:\?:)?([^()]*)\)(?![?*+{])")
_OPTIONAL_LETTER = re.compile(r"(?<!\\)(\w)\?")
_LITERAL_PATH = re.compile(r"(?:\.\*)?((?:[\w/-]|\\[./-])+)(\$?)")
_MAX_SPELLINGS = 50


class _Condition(NamedTuple):
    field: str
    operator: str
    pattern: str


class _Skip(Exception):
    """Why a rule is not imported."""


def is_rule_file(path: str) -> bool:
    return fnmatchcase(os.path.basename(path), FILES)


def read(path: str, text: str) -> Found:
    found = Found(FORMAT)
    try:
        header, message = _parts(text)
        found.add(_wording(message) or header.get("name"), guard=_guard(header))
    except _Skip as reason:
        found.skipped.append(f"{path}: {reason}")
    return found


def _parts(text: str) -> tuple[Row, str]:
    try:
        return front_matter.strict(text)
    except ValueError as error:
        # "\s" in double quotes is not YAML, but hookify's own parser takes it.
        header, message = front_matter.loose(text)
        if "conditions" in header:
            raise _Skip(error) from None
        return {name: value.strip("\"'") for name, value in header.items()}, message


def _wording(message: str) -> str:
    """The whole message, on one line."""
    lines = [re.sub(r"^\s*(?:#+|[-*]|```\w*)(?:\s+|$)", "", line).strip() for line in message.split("\n")]
    *earlier, last = [markdown.unemphasised(line) for line in lines if line] or [""]
    text = " ".join([*(line if line[-1] in ".!?:,;" else f"{line};" for line in earlier), last])
    return plain.line(redact.text(text.lstrip("⚠️🛑🚫❌ ")), limits.PATTERN_CHARACTERS)


def _guard(header: Row) -> Row:
    if str(header.get("enabled")).lower() in ("false", "no", "off"):
        raise _Skip("the rule is disabled")
    event = str(header.get("event", "all"))
    if event not in _FIELD_OF_EVENT:
        raise _Skip(f"no guard can check what hookify checks on `event: {event}`")
    conditions = _conditions(header, _FIELD_OF_EVENT[event])
    fields = {condition.field for condition in conditions}
    tools = set(str(header.get("tool_matcher", "*")).split("|"))
    mode = "deny" if header.get("action") == "block" else "remind"
    if fields == {"command"} and event != "file" and tools & {"*", "Bash"}:
        return {"mode": mode, "tool": "Bash", "content": _all_of(conditions)}
    if fields <= {"file_path", *_WRITTEN} and event != "bash" and ("*" in tools or tools >= {"Edit", "Write"}):
        return {"mode": mode, **_on_files(conditions)}
    raise _Skip(f"no guard can check {', '.join(sorted(fields))} for just the tools that this rule covers")


def _conditions(header: Row, usual_field: str) -> list[_Condition]:
    given = header.get("conditions") or [{"field": usual_field, "pattern": header.get("pattern")}]
    if not isinstance(given, list) or not all(isinstance(row, dict) and row.get("pattern") for row in given):
        raise _Skip("the rule has no pattern to match")
    return [
        _Condition(str(row.get("field")), str(row.get("operator", "regex_match")), str(row["pattern"])) for row in given
    ]


def _on_files(conditions: list[_Condition]) -> Row:
    on_path = [condition for condition in conditions if condition.field == "file_path"]
    on_text = [condition for condition in conditions if condition.field in _WRITTEN]
    if len(on_path) > 1:
        raise _Skip("globs can't express several conditions on one path")
    guard: Row = {"paths": _globs(on_path[0])} if on_path else {}
    if on_text:
        guard["content"] = _all_of(on_text)
    return guard


def _all_of(conditions: list[_Condition]) -> str:
    expressions = [_expression(condition) for condition in conditions]
    if len(expressions) == 1:
        return expressions[0]
    if any(re.search(r"\\[1-9]", expression) for expression in expressions):
        raise _Skip("conditions with back references can't be combined")
    return r"\A" + "".join(rf"(?=[\s\S]*?{expression})" for expression in expressions)


def _expression(condition: _Condition) -> str:
    if condition.operator in _AROUND_LITERAL:
        return _AROUND_LITERAL[condition.operator].format(re.escape(condition.pattern))
    if condition.operator != "regex_match":
        raise _Skip(f"hookify has no operator `{condition.operator}`")
    try:
        re.compile(condition.pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise _Skip(f"its pattern is not a regular expression ({error})") from None
    # hookify ignores case, and its ^ and $ mean the whole text where a guard's mean a line.
    flags = "i-m" if set("^$") & set(condition.pattern) else "i"
    return f"(?{flags}:{condition.pattern.removeprefix('(?i)')})"


def _globs(condition: _Condition) -> list[str]:
    expressions = {
        "regex_match": condition.pattern,
        "contains": re.escape(condition.pattern),
        "ends_with": f"{re.escape(condition.pattern)}$",
    }
    literals = [_LITERAL_PATH.fullmatch(spelling) for spelling in _spellings(expressions.get(condition.operator, ""))]
    if not all(literals):
        raise _Skip(f"no glob means `file_path {condition.operator} {condition.pattern}`")
    return [_glob(literal[1].replace("\\", ""), is_ending=bool(literal[2])) for literal in literals if literal]


def _spellings(expression: str) -> list[str]:
    """The expression with its choices multiplied out: `(j|t)sx?` is jsx, js, tsx and ts."""
    waiting = [_OPTIONAL_LETTER.sub(r"(\1|)", expression)]
    done: list[str] = []
    while waiting:
        if len(waiting) + len(done) > _MAX_SPELLINGS:
            raise _Skip("its path has too many alternatives")
        one = waiting.pop(0)
        if choice := _CHOICE.search(one):
            waiting += [one[: choice.start()] + option + one[choice.end() :] for option in choice[1].split("|")]
        else:
            done += one.split("|")
    return list(dict.fromkeys(done))


def _glob(literal: str, is_ending: bool) -> str:
    start = "**" if literal.startswith("/") else "**/*"
    return f"{start}{literal}{'' if is_ending else '*'}"
