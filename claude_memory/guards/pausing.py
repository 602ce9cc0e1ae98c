"""A pause stops a call once. The same call, made next, overrides it for the rest of the session."""

import json
import zlib
from typing import NamedTuple

from claude_memory.store.inbox import Session

_QUIET = "quiet "


class Outcome(NamedTuple):
    paused: list[str]
    overridden: list[str]


def decide(session: Session, agent: str, call: object, fired: list[str]) -> Outcome:
    """`fired` are the ids whose pause guards match `call`. Every call comes here, since any other one ends a pause."""
    pending = f"paused {agent} "
    ids = [identifier for identifier in fired if _QUIET + identifier not in session.marks]
    mark = f"{pending}{zlib.crc32(json.dumps(call, sort_keys=True).encode()):08x}" if ids else ""
    is_repeat = mark in session.marks
    session.clear(pending)
    if is_repeat:
        session.add([_QUIET + identifier for identifier in ids])
        return Outcome([], ids)
    session.add([mark] if ids else [])
    return Outcome(ids, [])
