"""What a session is given: one that starts now, and one in the past."""

from typing import NamedTuple

from claude_memory.core import actor
from claude_memory.core.errors import Unusable
from claude_memory.core.memory import Memory
from claude_memory.recall import brief
from claude_memory.rules import block
from claude_memory.store.index import repair
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.session import Session
from claude_memory.store.store import Store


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


def to_session(store: Store, session: str) -> list[Memory]:
    """What hooks delivered or counted as loaded. Only the latest sessions are on record."""
    if not session:
        return []
    state = Session(store, session)
    ids = {value.rpartition(" ")[2] for value in (*state.values("used"), *state.values("told"))}
    return Catalog(store).memories(sorted(ids))
