"""One rules.json, the user's or a repository's."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple, cast

from claude_memory.core import files, formats, limits, projects, records
from claude_memory.core.errors import Unusable
from claude_memory.core.models import Invalid, Pattern, Rule, RulesDocument, SyncSettings, validated
from claude_memory.core.places import RULES, Held, Source

DEFAULT_SETTINGS: SyncSettings = {
    "max_rules_in_claude_md": 20,
    "max_chars_in_claude_md": 6000,
    "min_confidence": 0.7,
    "min_occurrences": 3,
    "sort_by": "confidence",
    "prune_strategy": "lowest_confidence",
}


class Problem(NamedTuple):
    line: int
    message: str
    kind: str = "invalid"


class _Duplicate(Invalid):
    pass


class RulesFile:
    """Holds the valid rules, and a message for each part that is not valid."""

    def __init__(self, path: str, data: bytes | None, root: str | None = None) -> None:
        self.path, self.data = path, data
        self.root = root  # the repository, if the file is checked in
        self.problems: list[Problem] = []
        self.rules: dict[str, Rule] = {}
        self._as_written: dict[str, Any] = {}
        self._positions: dict[str, int] = {}
        self.document = files.parse_object(data, path)
        files.refuse_newer_format(self.document, path, formats.OF_FILES)
        self.settings = self._read_settings()
        self._read_rules()
        self.before = dict(self.rules)
        self.settings_before = self.document.get("sync_settings")

    @classmethod
    def load(cls, path: str, root: str | None = None) -> "RulesFile":
        return cls(path, files.read(projects.confine(path, root) if root else path, limits.RULES_BYTES), root)

    def _read_settings(self) -> SyncSettings:
        try:
            given = validated(RulesDocument, {"sync_settings": self.document.get("sync_settings")})
        except Invalid as error:
            self.problems.append(Problem(self.line_of(error.location), str(error)))
            given = {}
        return DEFAULT_SETTINGS | given.get("sync_settings", {})

    def _read_rules(self) -> None:
        written = self.document.get("rules", [])
        if not isinstance(written, list):
            self.problems.append(Problem(self.line_of(("rules",)), "rules: must be a list"))
            return
        for position, raw in enumerate(written):
            try:
                rule = validated(Rule, raw)
                identifier = records.rule_id(rule)
                if identifier in self.rules:
                    raise _Duplicate(("id" if "id" in rule else "rule",), "is a duplicate of an earlier rule")
            except Invalid as error:
                # Finding a line means a pass over the file.
                line = self.line_of(("rules", position, *error.location)) if len(self.problems) < 20 else 1
                kind = (
                    "guard"
                    if error.location[:1] == ("guard",)
                    else "duplicate"
                    if isinstance(error, _Duplicate)
                    else "invalid"
                )
                self.problems.append(Problem(line, f"rules[{position}]{'.' if error.location else ' '}{error}", kind))
            else:
                self.rules[identifier], self._as_written[identifier] = rule, raw
                self._positions[identifier] = position

    @property
    def source(self) -> Source:
        return Source(self.path if self.root else RULES, self.path, self.root)

    @property
    def held(self) -> Held:
        """For a reader in its own repository."""
        return Held.HERE if self.root else Held.BY_USER

    def as_patterns(self, ids: Iterable[str], as_before: bool = False) -> dict[str, Pattern]:
        """Those of these rules that it holds, or held when it was read, in a pattern's shape."""
        rules = self.before if as_before else self.rules
        return {key: records.as_pattern(key, rules[key]) for key in ids if key in rules}

    def require_valid(self) -> "RulesFile":
        if self.problems:
            line, message, _ = self.problems[0]
            raise Unusable(f"{self.path}:{line}: {message}. Mend that line; nothing was changed.")
        return self

    def line_of_rule(self, identifier: str) -> int:
        return self.line_of(("rules", self._positions[identifier], "rule"))

    def line_of(self, location: tuple[int | str, ...]) -> int:
        """The line of the value at `location`, or of the nearest value around it."""
        text = files.decode(self.data or b"", self.path)
        at = len(text) - len(text.lstrip())
        for step in location:
            child = next((start for name, start in _children(text, at) if name == step), None)
            if child is None:
                break
            at = child
        return text.count("\n", 0, at) + 1

    def set(self, name: str, value: object) -> None:
        self.document["sync_settings"] = {**(self.document.get("sync_settings") or {}), name: value}
        self.settings = DEFAULT_SETTINGS | validated(SyncSettings, self.document["sync_settings"])

    @property
    def changed(self) -> bool:
        return self.rules != self.before or self.document.get("sync_settings") != self.settings_before

    @property
    def changed_ids(self) -> list[str]:
        return sorted(
            key for key in self.before.keys() | self.rules.keys() if self.before.get(key) != self.rules.get(key)
        )

    def render(self) -> bytes:
        """The file's bytes, with rules sorted by id so that two branches' additions rarely touch the same lines."""
        rules = [
            {"id": identifier} | (self._as_written[identifier] if rule == self.before.get(identifier) else rule)
            for identifier, rule in sorted(self.rules.items())
        ]
        opening = {key: value for key, value in self.document.items() if key == "$schema"}
        document = {**opening, "format": 1, **self.document, "rules": rules}
        needed = formats.of_file(formats.needed(Rule, self.rules.values()))
        if needed > 1 or document["format"] == formats.LATEST:
            document["format"] = needed
        if not self.data:
            document["sync_settings"] = {**DEFAULT_SETTINGS, **cast(Any, document.pop("sync_settings", {}))}
        return files.json_file(document, like=self.data)


_GAP = re.compile(r"[\s,:]*")


def _children(text: str, at: int) -> Any:
    """The key or index, and the offset, of each member of the JSON value at `at`."""
    opener, decode, index = text[at : at + 1], json.JSONDecoder().raw_decode, 0

    def skip(position: int) -> int:
        return cast(re.Match[str], _GAP.match(text, position)).end()

    at = skip(at + 1)
    while opener in ("{", "[") and text[at] not in "}]":
        name: int | str = index
        if opener == "{":
            name, at = decode(text, at)
        yield name, skip(at)
        at, index = skip(decode(text, skip(at))[1]), index + 1
