"""What a session is given: one that starts now, and one in the past."""

import re
from typing import NamedTuple

from claude_memory.core import actor
from claude_memory.core.errors import Unusable
from claude_memory.recall import brief
from claude_memory.rules import block, render
from claude_memory.store.index import repair
from claude_memory.store.store import Store
from claude_memory.store.tombstones import Tombstones


class Loaded(NamedTuple):
    path: str
    text: str  # of its block


class AtStart(NamedTuple):
    blocks: list[Loaded]
    brief: str


def at_start(store: Store) -> AtStart:
    """Read from the files that the client reads, which may not say what the rules files do."""
    found = (Loaded(path, _block(path, text)) for path, text in store.client.instructions.at_start(store.root).items())
    return AtStart([one for one in found if one.text], _brief(store) if store.is_on("brief") else "")


def _brief(store: Store) -> str:
    """As the hook composes it, which sees nothing private."""
    return repair.run(store.as_actor(actor.HOOK), brief.compose).text


def _block(path: str, text: str) -> str:
    try:
        parts = block.split(text.encode(), path)
    except Unusable:
        return text  # The client loads a file with broken markers all the same.
    return parts.body.decode().strip() if parts else ""


def to_session(store: Store, session: str) -> list[Loaded]:
    """Our blocks and briefs, word for word, from the client's own transcript. A hook's text has no path."""
    path = store.client.transcripts.of_session(session) if session else None
    purged, found = Tombstones(store), []
    for file, text in store.client.transcripts.given(path) if path else ():
        ours = _rules_in(text) if file else text if text.startswith("<claude-memory>") else ""
        found += [Loaded(file, purged.scrub(ours, ""))] if ours else []
    return list(dict.fromkeys(found))


def _rules_in(loaded: str) -> str:
    """The client may have dropped the block's markers, as it does every comment."""
    heading = render.frame().partition("\n")[0]
    return "\n".join(re.findall(rf"(?m)^{re.escape(heading)}\s*(?:^- .*\n?)+", loaded)).strip()
