"""A pause stops a call once. The same call, made next, overrides it for the rest of the session."""

import json
import zlib
from typing import NamedTuple

from claude_memory.store.session import Session

_QUIET = "quiet "


class Outcome(NamedTuple):
    paused: list[str]
    overridden: list[str]


def decide(session: Session, agent: str, call: object, fired: list[str]) -> Outcome:
    """`fired` are the ids whose pause guards match `call`."""
    ids = [identifier for identifier in fired if _QUIET + identifier not in session.flags]
    flag = f"{_pending(agent)}{zlib.crc32(json.dumps(call, sort_keys=True).encode()):08x}" if ids else ""
    is_repeat = flag in session.flags
    end(session, agent)
    if is_repeat:
        session.add([_QUIET + identifier for identifier in ids])
        return Outcome([], ids)
    session.add([flag] if ids else [])
    return Outcome(ids, [])


def end(session: Session, agent: str) -> None:
    """Any other call ends a pause, so that the paused one would be stopped again."""
    session.clear(_pending(agent))


def _pending(agent: str) -> str:
    return f"paused {agent} "
