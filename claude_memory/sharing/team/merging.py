"""A three-way merge of rules files, by rule id and then by field."""

import difflib
import re
from typing import Any, NamedTuple

from claude_memory.core import files
from claude_memory.rules.rules_file import RulesFile
from claude_memory.sharing.fields import ABSENT, BOOKKEEPING, Disagreement, field

OUR_MARKER = b"<<<<<<< ours, merged by rule"


class Conflict(NamedTuple):
    """A rule or a setting that both sides changed. A side that deleted it is None."""

    id: str
    ours: Any
    theirs: Any


class Merged(NamedTuple):
    data: bytes
    conflicts: list[Conflict]


def _value(base: Any, ours: Any, theirs: Any, name: str = "") -> Any:
    """Merges one value. The sides go in a fixed order, so that a united list does not depend on which is ours."""
    merged = field(name, base, *sorted((ours, theirs), key=repr, reverse=True))
    return Disagreement(ours, theirs) if isinstance(merged, Disagreement) else merged


def _fields(base: Any, ours: dict[str, Any], theirs: dict[str, Any]) -> Any:
    """One merged object, or a Disagreement of the two objects that differ only where the sides disagree."""
    was = base if isinstance(base, dict) else {}
    # The order of keys must not depend on which side is ours.
    names = list(was) or min(list(ours), list(theirs))
    merged = {
        name: _value(was.get(name, ABSENT), ours.get(name, ABSENT), theirs.get(name, ABSENT), name)
        for name in (*names, *sorted({*ours, *theirs}))
    }
    mine, other = _taking("ours", merged), _taking("theirs", merged)
    return mine if mine == other else Disagreement(mine, other)


def _taking(side: str, merged: dict[str, Any]) -> dict[str, Any]:
    """The merged object, with each clash settled for that side."""
    settled = {
        name: getattr(value, side) if isinstance(value, Disagreement) else value for name, value in merged.items()
    }
    return {name: value for name, value in settled.items() if value is not ABSENT}


def _rule(base: Any, ours: Any, theirs: Any) -> Any:
    merged = _value(base, ours, theirs)
    if not isinstance(merged, Disagreement):
        return merged
    if ABSENT not in (ours, theirs):
        return _fields(base, ours, theirs)
    kept = theirs if ours is ABSENT else ours
    edited = any(kept.get(name) != base.get(name) for name in {*kept, *base} - set(BOOKKEEPING))
    return merged if edited else ABSENT


def merge(
    base: RulesFile, ours: RulesFile, theirs: RulesFile, prefer: str | None = None, like: bytes | None = None
) -> Merged:
    """Merges the rules files. With no side preferred, a true conflict is left between git's markers."""
    sides = [file.require_valid() for file in (base, ours, theirs)]
    rules = {
        key: _rule(*(file.rules.get(key, ABSENT) for file in sides)) for key in sorted({*ours.rules, *theirs.rules})
    }
    document = {}
    for name in dict.fromkeys(
        ("$schema", "format", "rules", *base.document, *sorted({*ours.document, *theirs.document}))
    ):
        values = [file.document.get(name, ABSENT) for file in sides]
        document[name] = None if name == "rules" else _value(*values)
        if isinstance(document[name], Disagreement) and all(isinstance(value, dict) for value in values[1:]):
            document[name] = _fields(*values)
    conflicts = [
        Conflict(key, *(None if value is ABSENT else value for value in clash))
        for key, clash in (*rules.items(), *document.items())
        if isinstance(clash, Disagreement)
    ]

    def version(side: str) -> bytes:
        whole = _taking(side, document) | {"rules": list(_taking(side, rules).values())}
        return files.json_file(whole, like=like or ours.data)

    if prefer or not conflicts:
        return Merged(version(prefer or "ours"), [])
    return Merged(_marked(version("ours"), version("theirs")), conflicts)


def _marked(ours: bytes, theirs: bytes) -> bytes:
    """Both versions in one, with git's markers. Taking either side of every conflict gives that side's version."""
    mine, other = ours.splitlines(keepends=True), theirs.splitlines(keepends=True)
    pieces: list[bytes] = []
    for kind, start, end, other_start, other_end in difflib.SequenceMatcher(None, mine, other).get_opcodes():
        if kind == "equal":
            pieces += mine[start:end]
        else:
            pieces += [
                OUR_MARKER + b"\n",
                *mine[start:end],
                b"=======\n",
                *other[other_start:other_end],
                b">>>>>>> theirs\n",
            ]
    return b"".join(pieces)


def sides_of(marked: bytes) -> tuple[bytes, bytes]:
    conflict = re.compile(rb"(?ms)^<{7} [^\n]*\n(.*?)^={7}\r?\n(.*?)^>{7} [^\n]*\n")
    return conflict.sub(rb"\1", marked), conflict.sub(rb"\2", marked)
