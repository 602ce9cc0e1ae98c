"""Carries a purge to the side that has not heard of it. What is said again after that is new, and stays."""

import contextlib

from claude_memory.core import clock, files
from claude_memory.core.errors import NotFound
from claude_memory.sharing.sync.local import Local, patterns_in
from claude_memory.sharing.sync.snapshot import Codec, Record, Snapshot, as_bytes, as_text
from claude_memory.store import tombstones
from claude_memory.store.store import Store
from claude_memory.upkeep.purge import purge


class News:
    """The tombstones that one side lacks."""

    def __init__(self, purged: tombstones.Purges, to: tombstones.Purges) -> None:
        self.ids = tombstones.later(purged.get("ids", {}), to.get("ids", {}))
        self.texts = tombstones.later(purged.get("texts", {}), to.get("texts", {}))

    def __bool__(self) -> bool:
        return bool(self.ids or self.texts)

    def purged_at(self, pattern: Record) -> str | None:
        """When it was purged, if it was: by its id, or by its words if it was learned apart before the purge."""
        at: str | None = self.texts.get(tombstones.digest(pattern["pattern"])) if self.texts else None
        is_older = at and clock.seconds(pattern.get("created_at")) <= clock.seconds(at)
        return self.ids.get(pattern["id"]) or (at if is_older else None)

    def scrubbed(self, data: bytes) -> bytes:
        lines = as_text(data).split("\n")
        cleaned = (
            tombstones.without_passages(one, lambda said: tombstones.digest(said) in self.texts) for one in lines
        )
        return as_bytes("\n".join(cleaned))


def apply_here(store: Store, theirs: Snapshot, codec: Codec) -> int:
    """Purges as the user would have, so that history and archives are cleaned too. Returns how many."""
    news = News(theirs.purged, to=tombstones.load(store))
    if not news:
        return 0
    patterns, _ = patterns_in(files.read(store.patterns_file), codec)
    doomed = {key: at for key, one in patterns.items() if key not in theirs.patterns and (at := news.purged_at(one))}
    done = 0
    for key, at in (doomed | news.ids).items():
        with contextlib.suppress(NotFound):
            purge(store, key, at=at)
            done += 1
    return done


def drop_returned(ours: Snapshot, local: Local) -> None:
    """An old copy of a file may hold what was purged since."""
    purged = ours.purged.get("ids", {})
    for records in (ours.patterns, ours.rules):
        for key in (purged.keys() & records.keys()) - local.base.patterns.keys():
            if clock.seconds(records[key].get("created_at") or records[key].get("promoted_at")) <= clock.seconds(
                purged[key]
            ):
                del records[key]


def clean(side: Snapshot, other: Snapshot, news: News, local: Local) -> None:
    """Takes what `other` has purged out of `side`."""
    if not news:
        return
    gone = {key for key, one in side.patterns.items() if key not in other.patterns and news.purged_at(one)}
    side.patterns = {key: one for key, one in side.patterns.items() if key not in gone}
    side.rules = {key: one for key, one in side.rules.items() if key not in gone and key not in news.ids}
    # The purge itself has cleaned those that both sides knew.
    side.documents = {
        path: blob
        if blob in (local.base.documents.get(path), other.documents.get(path))
        else local.keep(news.scrubbed(local.codec.blobs[blob]))
        for path, blob in side.documents.items()
    }
