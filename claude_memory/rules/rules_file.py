"""Parses, validates and serialises one rules.json, the user's or a repository's."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

from claude_memory.core import files, formats, projects, records
from claude_memory.core.errors import Unusable
from claude_memory.core.json_data import JsonObject
from claude_memory.core.models import InvalidRecord, Pattern, Rule, RulesDocument, SyncSettings, validate_record
from claude_memory.core.places import RULES_SOURCE, RuleLocation, Source

DEFAULT_SETTINGS: SyncSettings = {
    "max_rules_in_claude_md": 20,
    "max_chars_in_claude_md": 6000,
    "min_confidence": 0.7,
    "min_occurrences": 3,
    "sort_by": "confidence",
    "prune_strategy": "lowest_confidence",
}
# Finding a problem's line takes a pass over the file, so later problems are reported at line 1.
_MAX_PROBLEMS_WITH_LINE = 20
_JSON_SEPARATORS = re.compile(r"[\s,:]*")


class RulesFileProblem(NamedTuple):
    line: int
    message: str
    kind: str = "invalid"  # or "guard", or "duplicate"


class _DuplicateRule(InvalidRecord):
    """A rule has the same id as an earlier rule in its file."""


class RulesFile:
    """A parsed rules.json: its valid rules, which callers edit in place, and a problem for each invalid part."""

    def __init__(self, path: str, data: bytes | None, root: str | None = None) -> None:
        """Parse the bytes of a rules file. `data` is None if the file does not exist yet."""
        self.path = path
        self.data = data
        self.root = root  # the repository's root if the file is checked in, or None for the user's own file
        self.problems: list[RulesFileProblem] = []
        self.rules: dict[str, Rule] = {}  # by id
        self._raw_rules: dict[str, JsonObject] = {}  # by id, as written in the file
        self._positions: dict[str, int] = {}  # by id, the rule's index in the file's list

        self.document = files.parse_json_object(data, path)
        files.refuse_newer_format(self.document, path, formats.FILE_FORMATS)
        self.settings = self._parse_settings()
        self._parse_rules()

        # The rules and settings as they were read, to tell later what was changed.
        self.original_rules = dict(self.rules)
        self.original_settings = self.document.get("sync_settings")

    @classmethod
    def load(cls, path: str, root: str | None = None) -> "RulesFile":
        """Read and parse a rules file. If it is checked in under `root`, it must not be a link that leads outside."""
        if root:
            projects.require_inside_repository(path, root)
        return cls(path, files.read(path, files.MAX_RULES_BYTES), root)

    def _parse_settings(self) -> SyncSettings:
        """Return the file's settings over the defaults. If they are invalid, record a problem and use the defaults."""
        try:
            document = validate_record(RulesDocument, {"sync_settings": self.document.get("sync_settings")})
        except InvalidRecord as error:
            self.problems.append(RulesFileProblem(self._line_number_of(error.location), str(error)))
            document = {}
        return DEFAULT_SETTINGS | document.get("sync_settings", {})

    def _parse_rules(self) -> None:
        """Fill `self.rules` with the file's valid rules, and record a problem for each invalid or duplicate one."""
        raw_rules = self.document.get("rules", [])
        if not isinstance(raw_rules, list):
            self.problems.append(RulesFileProblem(self._line_number_of(("rules",)), "rules: must be a list"))
            return

        for position, raw_rule in enumerate(raw_rules):
            try:
                rule = validate_record(Rule, raw_rule)
                rule_id = records.rule_id(rule)
                if rule_id in self.rules:
                    raise _duplicate_rule_error(rule)
            except InvalidRecord as error:
                self._record_invalid_rule(position, error)
                continue
            self.rules[rule_id] = rule
            self._raw_rules[rule_id] = raw_rule
            self._positions[rule_id] = position

    def _record_invalid_rule(self, position: int, error: InvalidRecord) -> None:
        """Add a problem, with its line number, for the invalid rule at this index of the file's list."""
        line = 1
        if len(self.problems) < _MAX_PROBLEMS_WITH_LINE:
            line = self._line_number_of(("rules", position, *error.location))

        if error.location:
            message = f"rules[{position}].{error}"
        else:
            message = f"rules[{position}] {error}"

        if error.location[:1] == ("guard",):
            kind = "guard"
        elif isinstance(error, _DuplicateRule):
            kind = "duplicate"
        else:
            kind = "invalid"
        self.problems.append(RulesFileProblem(line, message, kind))

    @property
    def source(self) -> Source:
        """Return this file as a Source, which is named by its path if it is checked in, or else "rules"."""
        if self.root:
            return Source(self.path, self.path, self.root)
        return Source(RULES_SOURCE, self.path, self.root)

    @property
    def rule_location(self) -> RuleLocation:
        """Return whose file this is, as seen from inside its own repository: that repository's, or the user's."""
        if self.root:
            return RuleLocation.THIS_REPOSITORY
        return RuleLocation.USER_FILE

    def as_patterns(self, ids: Iterable[str]) -> dict[str, Pattern]:
        """Return the file's rules that have these ids, converted to the shape of patterns, by id."""
        return {
            rule_id: records.rule_to_pattern(rule_id, self.rules[rule_id]) for rule_id in ids if rule_id in self.rules
        }

    def original_rules_as_patterns(self, ids: Iterable[str]) -> dict[str, Pattern]:
        """Return the rules with these ids as they were when the file was read, in the shape of patterns, by id."""
        return {
            rule_id: records.rule_to_pattern(rule_id, self.original_rules[rule_id])
            for rule_id in ids
            if rule_id in self.original_rules
        }

    def require_valid(self) -> "RulesFile":
        """Return this file, or raise Unusable with its first problem."""
        if self.problems:
            problem = self.problems[0]
            raise Unusable(f"{self.path}:{problem.line}: {problem.message}. Mend that line; nothing was changed.")
        return self

    def line_of_rule(self, rule_id: str) -> int:
        """Return the number of the line on which this rule's text stands in the file as it was read."""
        return self._line_number_of(("rules", self._positions[rule_id], "rule"))

    def _line_number_of(self, location: tuple[int | str, ...]) -> int:
        """Return the line of the JSON value that these keys and indexes lead to, or of its nearest existing parent."""
        text = files.decode(self.data or b"", self.path)
        offset = len(text) - len(text.lstrip())
        for key in location:
            child_offset = _find_json_member(text, offset, key)
            if child_offset is None:
                break
            offset = child_offset
        return text.count("\n", 0, offset) + 1

    def set_setting(self, name: str, value: object) -> None:
        """Change one of the file's `sync_settings`. Raise InvalidRecord if the settings are then invalid."""
        old_settings = self.document.get("sync_settings") or {}
        self.document["sync_settings"] = {**old_settings, name: value}
        self.settings = DEFAULT_SETTINGS | validate_record(SyncSettings, self.document["sync_settings"])

    @property
    def is_modified(self) -> bool:
        """True if the rules or the settings have been modified since the file was read."""
        return self.rules != self.original_rules or self.document.get("sync_settings") != self.original_settings

    @property
    def changed_ids(self) -> list[str]:
        """Return, sorted, the ids of the rules that were added, removed or modified since the file was read."""
        all_ids = self.original_rules.keys() | self.rules.keys()
        return sorted(rule_id for rule_id in all_ids if self.original_rules.get(rule_id) != self.rules.get(rule_id))

    def serialize(self) -> bytes:
        """Return the bytes to write to the file. A rule that was not modified keeps the form in which it was written.

        Rules are sorted by id, so that two branches' additions rarely touch the same lines.
        """
        rules: list[JsonObject] = []
        for rule_id, rule in sorted(self.rules.items()):
            if rule == self.original_rules.get(rule_id):
                rules.append({"id": rule_id, **self._raw_rules[rule_id]})
            else:
                rules.append({"id": rule_id, **rule})

        document: JsonObject = {}
        if "$schema" in self.document:
            document["$schema"] = self.document["$schema"]  # It stays the first key.
        document |= {"format": 1, **self.document, "rules": rules}

        needed_format = formats.file_format_for(formats.format_needed_by(Rule, self.rules.values()))
        if needed_format > 1 or document["format"] in formats.FILE_FORMATS:
            document["format"] = needed_format

        is_new_file = not self.data
        if is_new_file:
            document["sync_settings"] = {**DEFAULT_SETTINGS, **document.pop("sync_settings", {})}
        return files.encode_json_file(document, previous_data=self.data)


def _duplicate_rule_error(rule: Rule) -> _DuplicateRule:
    """Return the error for a repeated id. It points at the rule's `id`, or at its text if the id is derived."""
    field = "rule"
    if "id" in rule:
        field = "id"
    return _DuplicateRule((field,), "is a duplicate of an earlier rule")


def _find_json_member(text: str, offset: int, wanted_key: int | str) -> int | None:
    """Return where the value with this key or index starts, in the JSON object or array at `offset`. None if absent."""
    for key, value_offset in _iter_json_members(text, offset):
        if key == wanted_key:
            return value_offset
    return None


def _iter_json_members(text: str, offset: int) -> Iterator[tuple[int | str, int]]:
    """Yield the key or index of each member of the JSON object or array at `offset`, and where its value starts."""
    opening_bracket = text[offset : offset + 1]
    if opening_bracket not in ("{", "["):
        return

    decoder = json.JSONDecoder()
    position = _skip_json_separators(text, offset + 1)
    index = 0
    while text[position] not in "}]":
        key: int | str = index
        if opening_bracket == "{":
            key, key_end = decoder.raw_decode(text, position)
            position = _skip_json_separators(text, key_end)
        yield key, position

        _, value_end = decoder.raw_decode(text, position)
        position = _skip_json_separators(text, value_end)
        index += 1


def _skip_json_separators(text: str, position: int) -> int:
    """Return the first position, from `position` on, that holds no white space, comma or colon."""
    return cast(re.Match[str], _JSON_SEPARATORS.match(text, position)).end()
