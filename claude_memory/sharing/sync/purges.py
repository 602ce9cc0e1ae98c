"""Applies one side's purges to the side that does not have them yet. What is said again after a purge is kept."""

import contextlib

from claude_memory.core import clock, files
from claude_memory.core.errors import NotFound
from claude_memory.core.json_data import Fields
from claude_memory.sharing.sync.local import parse_patterns_file
from claude_memory.sharing.sync.snapshot import Snapshot, SnapshotCodec
from claude_memory.store import tombstones
from claude_memory.store.store import Store
from claude_memory.upkeep.purge import purge


class _UnappliedPurges:
    """The purges that one side has made and the other side has not applied."""

    def __init__(self, made: tombstones.Purges, applied: tombstones.Purges) -> None:
        self.times_by_id = tombstones.items_with_later_time(made.get("ids", {}), applied.get("ids", {}))
        self.times_by_text_digest = tombstones.items_with_later_time(made.get("texts", {}), applied.get("texts", {}))

    def is_empty(self) -> bool:
        """True if there is no purge to apply."""
        return not self.times_by_id and not self.times_by_text_digest

    def purge_time(self, pattern: Fields) -> str | None:
        """Return when the pattern was purged, or None if it was not.

        A pattern with another id counts as purged if it has the purged words and was created before the purge.
        """
        purged_at = self.times_by_id.get(pattern["id"])
        if purged_at:
            return purged_at
        if not self.times_by_text_digest:
            return None

        text_purged_at = self.times_by_text_digest.get(tombstones.text_digest(pattern["pattern"]))
        if text_purged_at and clock.epoch_seconds(pattern.get("created_at")) <= clock.epoch_seconds(text_purged_at):
            return text_purged_at
        return None

    def erase_purged_passages(self, text: str) -> str:
        """Return the text with "[purged]" in place of each purged passage."""
        return "\n".join(tombstones.erase_purged_passages(line, self._is_purged_passage) for line in text.split("\n"))

    def _is_purged_passage(self, passage: str) -> bool:
        return tombstones.text_digest(passage) in self.times_by_text_digest


def apply_remote_purges_to_store(store: Store, theirs: Snapshot, codec: SnapshotCodec) -> int:
    """Purge from this machine's store the patterns that other machines have purged, and return how many there were.

    It runs the same purge as the user would, so that history and archives are cleaned too.
    """
    purges = _UnappliedPurges(made=theirs.purged, applied=tombstones.load(store))
    if purges.is_empty():
        return 0

    our_patterns, _ = parse_patterns_file(files.read(store.patterns_file), codec)
    purge_times = {}
    for pattern_id, pattern in our_patterns.items():
        if pattern_id in theirs.patterns:
            continue
        purged_at = purges.purge_time(pattern)
        if purged_at:
            purge_times[pattern_id] = purged_at
    purge_times |= purges.times_by_id

    purged_count = 0
    for pattern_id, purged_at in purge_times.items():
        with contextlib.suppress(NotFound):
            purge(store, pattern_id, purged_elsewhere_at=purged_at)
            purged_count += 1
    return purged_count


def apply_other_sides_purges(side: Snapshot, other_side: Snapshot, base: Snapshot, codec: SnapshotCodec) -> None:
    """Remove from the snapshot `side` the patterns, rules and passages that `other_side` has purged."""
    purges = _UnappliedPurges(made=other_side.purged, applied=side.purged)
    if purges.is_empty():
        return

    purged_ids = set()
    for pattern_id, pattern in side.patterns.items():
        if pattern_id not in other_side.patterns and purges.purge_time(pattern):
            purged_ids.add(pattern_id)
    side.patterns = {key: pattern for key, pattern in side.patterns.items() if key not in purged_ids}
    purged_rule_ids = purged_ids | purges.times_by_id.keys()
    side.rules = {key: rule for key, rule in side.rules.items() if key not in purged_rule_ids}

    # The purge itself has cleaned the documents that both sides had.
    documents = dict(side.documents)
    for path, blob_id in side.documents.items():
        if blob_id not in (base.documents.get(path), other_side.documents.get(path)):
            documents[path] = codec.add_text_blob(purges.erase_purged_passages(codec.blob_text(blob_id)))
    side.documents = documents


def remove_reappeared_purged_records(ours: Snapshot, base: Snapshot) -> None:
    """Remove from our snapshot the purged patterns and rules that have come back with an old copy of a file."""
    purge_times = ours.purged.get("ids", {})
    for records in (ours.patterns, ours.rules):
        for record_id in (purge_times.keys() & records.keys()) - base.patterns.keys():
            created_at = records[record_id].get("created_at") or records[record_id].get("promoted_at")
            if clock.epoch_seconds(created_at) <= clock.epoch_seconds(purge_times[record_id]):
                del records[record_id]
