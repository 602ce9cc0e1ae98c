"""Parses the rule files of the hookify plugin.

Each file becomes one pattern with a guard. A rule that no guard expresses exactly is skipped, since a guess could block
too much.
"""

import os
import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from claude_memory.core import files
from claude_memory.core.json_data import Fields, JsonObject
from claude_memory.sharing.exchange.parsed_source import ParsedSource
from claude_memory.text import front_matter, markdown, plain, redact

FORMAT_NAME = "hookify"
FILE_GLOB = "hookify.*.local.md"
# hookify's names for the text that a tool call writes.
_WRITTEN_TEXT_FIELDS = ("new_text", "new_string", "content")
_DEFAULT_FIELD_BY_EVENT = {"bash": "command", "file": "new_text", "all": "content"}
# For each operator that compares with literal text, the equivalent regular expression. {} is the escaped text.
_REGEX_BY_LITERAL_OPERATOR = {
    "contains": "{}",
    "equals": r"\A{}\Z",
    "starts_with": r"\A{}",
    "ends_with": r"{}\Z",
    "not_contains": r"\A(?![\s\S]*{})",
}
# A heading's marks, a bullet or a code fence, at the start of a line.
_LINE_MARKUP = r"^\s*(?:#+|[-*]|```\w*)(?:\s+|$)"
# In a regular expression, an innermost group such as (a|b) with no quantifier after it. Group 1 is "a|b".
_ALTERNATION_GROUP = re.compile(r"(?<!\\)\((?:\?:)?([^()]*)\)(?![?*+{])")
# In a regular expression, a letter and a question mark, as in "x?".
_OPTIONAL_LETTER = re.compile(r"(?<!\\)(\w)\?")
# A regular expression that matches a fixed part of a path: perhaps ".*", then the text, then perhaps "$".
_LITERAL_PATH = re.compile(r"(?:\.\*)?(?P<text>(?:[\w/-]|\\[./-])+)(?P<end_anchor>\$?)")
_MAX_ALTERNATIVES = 50


class _HookifyCondition(NamedTuple):
    field: str
    operator: str
    pattern: str


class _UnimportableRule(Exception):
    """A hookify rule can't be imported. The message says why."""


def is_rule_file(path: str) -> bool:
    """True if the file is named like a hookify rule."""
    return fnmatchcase(os.path.basename(path), FILE_GLOB)


def parse_rule_file(path: str, text: str) -> ParsedSource:
    """Parse a hookify rule file into one pattern with a guard, or into the reason why it is skipped."""
    source = ParsedSource(FORMAT_NAME)
    try:
        header, message = _split_front_matter(text)
        source.add_pattern(_message_as_one_line(message) or header.get("name"), guard=_convert_to_guard(header))
    except _UnimportableRule as reason:
        source.skipped.append(f"{path}: {reason}")
    return source


def _split_front_matter(text: str) -> tuple[JsonObject, str]:
    """Return a hookify file's front matter, and the message below it. Simple front matter need not be valid YAML."""
    try:
        return front_matter.parse_strictly(text)
    except ValueError as error:
        # "\s" in double quotes is not YAML, but hookify's own parser accepts it.
        header, message = front_matter.parse_leniently(text)
        if "conditions" in header:
            raise _UnimportableRule(error) from None
        return {name: value.strip("\"'") for name, value in header.items()}, message


def _message_as_one_line(message: str) -> str:
    """Return a rule's Markdown message as one line of plain text, without secrets or a leading warning sign."""
    stripped_lines = [re.sub(_LINE_MARKUP, "", line).strip() for line in message.split("\n")]
    lines = [markdown.strip_bold(line) for line in stripped_lines if line]
    for index, line in enumerate(lines[:-1]):
        if line[-1] not in ".!?:,;":
            lines[index] = f"{line};"

    text = " ".join(lines).lstrip("⚠️🛑🚫❌ ")
    return plain.one_line(redact.redact_text(text), files.MAX_PATTERN_CHARACTERS)


def _convert_to_guard(header: JsonObject) -> Fields:
    """Return the guard that checks what a hookify rule's front matter checks. Raise _UnimportableRule if none does."""
    if str(header.get("enabled")).lower() in ("false", "no", "off"):
        raise _UnimportableRule("the rule is disabled")
    event = str(header.get("event", "all"))
    if event not in _DEFAULT_FIELD_BY_EVENT:
        raise _UnimportableRule(f"no guard can check what hookify checks on `event: {event}`")

    conditions = _parse_conditions(header, _DEFAULT_FIELD_BY_EVENT[event])
    checked_fields = {condition.field for condition in conditions}
    tools = set(str(header.get("tool_matcher", "*")).split("|"))
    mode = "deny" if header.get("action") == "block" else "remind"

    covers_commands = event != "file" and bool(tools & {"*", "Bash"})
    if covers_commands and checked_fields == {"command"}:
        return {"mode": mode, "tool": "Bash", "content": _regex_for_all_conditions(conditions)}

    has_writing_tools = "*" in tools or tools >= {"Edit", "Write"}
    covers_writes = event != "bash" and has_writing_tools
    if covers_writes and checked_fields <= {"file_path", *_WRITTEN_TEXT_FIELDS}:
        return {"mode": mode, **_guard_fields_for_file_conditions(conditions)}

    field_names = ", ".join(sorted(checked_fields))
    raise _UnimportableRule(f"no guard can check {field_names} for just the tools that this rule covers")


def _parse_conditions(header: JsonObject, default_field: str) -> list[_HookifyCondition]:
    """Return a hookify rule's `conditions`, or else its `pattern` as one condition on `default_field`."""
    raw_conditions = header.get("conditions") or [{"field": default_field, "pattern": header.get("pattern")}]
    if not isinstance(raw_conditions, list):
        raise _UnimportableRule("the rule has no pattern to match")

    conditions = []
    for raw in raw_conditions:
        if not isinstance(raw, dict) or not raw.get("pattern"):
            raise _UnimportableRule("the rule has no pattern to match")
        operator = raw.get("operator", "regex_match")
        conditions.append(_HookifyCondition(str(raw.get("field")), str(operator), str(raw["pattern"])))
    return conditions


def _guard_fields_for_file_conditions(conditions: list[_HookifyCondition]) -> Fields:
    """Convert hookify's conditions on a file's path and on the written text to a guard's `paths` and `content`."""
    path_conditions = [condition for condition in conditions if condition.field == "file_path"]
    text_conditions = [condition for condition in conditions if condition.field in _WRITTEN_TEXT_FIELDS]
    if len(path_conditions) > 1:
        raise _UnimportableRule("globs can't express several conditions on one path")

    guard: Fields = {}
    if path_conditions:
        guard["paths"] = _globs_for_path_condition(path_conditions[0])
    if text_conditions:
        guard["content"] = _regex_for_all_conditions(text_conditions)
    return guard


def _regex_for_all_conditions(conditions: list[_HookifyCondition]) -> str:
    """Return one regular expression that matches a text only if the text meets every condition."""
    regexes = [_regex_for_condition(condition) for condition in conditions]
    if len(regexes) == 1:
        return regexes[0]
    if any(re.search(r"\\[1-9]", regex) for regex in regexes):
        raise _UnimportableRule("conditions with back references can't be combined")
    lookaheads = [rf"(?=[\s\S]*?{regex})" for regex in regexes]
    return r"\A" + "".join(lookaheads)


def _regex_for_condition(condition: _HookifyCondition) -> str:
    """Return a regular expression for a guard's `content` that means the same as one hookify condition."""
    if condition.operator in _REGEX_BY_LITERAL_OPERATOR:
        return _REGEX_BY_LITERAL_OPERATOR[condition.operator].format(re.escape(condition.pattern))
    if condition.operator != "regex_match":
        raise _UnimportableRule(f"hookify has no operator `{condition.operator}`")

    try:
        re.compile(condition.pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise _UnimportableRule(f"its pattern is not a regular expression ({error})") from None

    # hookify ignores case. Its ^ and $ mean the whole text, where a guard's mean a line.
    flags = "i"
    if "^" in condition.pattern or "$" in condition.pattern:
        flags = "i-m"
    return f"(?{flags}:{condition.pattern.removeprefix('(?i)')})"


def _globs_for_path_condition(condition: _HookifyCondition) -> list[str]:
    """Return globs that match the same paths as a hookify condition. Raise _UnimportableRule if there are none."""
    regex_by_operator = {
        "regex_match": condition.pattern,
        "contains": re.escape(condition.pattern),
        "ends_with": f"{re.escape(condition.pattern)}$",
    }
    regex = regex_by_operator.get(condition.operator, "")

    globs = []
    for alternative in _expand_alternatives(regex):
        literal = _LITERAL_PATH.fullmatch(alternative)
        if not literal:
            raise _UnimportableRule(f"no glob means `file_path {condition.operator} {condition.pattern}`")
        path_part = literal["text"].replace("\\", "")
        globs.append(_glob_for_paths_containing(path_part, must_be_at_end=bool(literal["end_anchor"])))
    return globs


def _expand_alternatives(regex: str) -> list[str]:
    """Return every alternative that a regular expression allows: `(j|t)sx?` gives jsx, js, tsx and ts."""
    pending = [_OPTIONAL_LETTER.sub(r"(\1|)", regex)]
    expanded: list[str] = []
    while pending:
        if len(pending) + len(expanded) > _MAX_ALTERNATIVES:
            raise _UnimportableRule("its path has too many alternatives")
        current = pending.pop(0)
        group = _ALTERNATION_GROUP.search(current)
        if group:
            pending += [current[: group.start()] + option + current[group.end() :] for option in group[1].split("|")]
        else:
            expanded += current.split("|")
    return list(dict.fromkeys(expanded))


def _glob_for_paths_containing(text: str, *, must_be_at_end: bool) -> str:
    """Return a glob that matches the paths that contain the text, in a folder at any depth."""
    if text.startswith("/"):
        glob = f"**{text}"
    else:
        glob = f"**/*{text}"

    if must_be_at_end:
        return glob
    return f"{glob}*"
