"""The parts of a shared record, entry or log that stay on this machine: taken out to send, and put back to store."""

import json
from typing import Any

from claude_memory.diary import entry
from claude_memory.sharing.sync.snapshot import Record
from claude_memory.store.store import Store

# Where a pattern holds the user's prompts: a list, and the field of its items.
_QUOTING = (("sightings", "quote"), ("evidence", "link"))


def from_record(store: Store, record: Record, sent: Record, shares_diary: bool) -> Record:
    """Without the names of excluded projects, and without prompts if the diary stays here. What was sent stays sent."""
    kept = record
    if hidden := [name for name in record.get("muted", ()) if store.excludes(name)]:
        mutes = {name: one for name, one in record["muted"].items() if name not in hidden}
        mutes |= {name: one for name, one in sent.get("muted", {}).items() if name in hidden}
        kept = _with(kept, "muted", mutes)
    if "moved_from" in record and store.excludes(record["moved_from"]):
        kept = _with(kept, "moved_from", sent.get("moved_from"))
    if not shares_diary:
        for name, words in _QUOTING:
            if any(words in one for one in record.get(name, ())):
                kept = kept | {name: [one if one in sent.get(name, ()) else _less(one, words) for one in record[name]]}
        if "quotes" in record:
            kept = _with(kept, "quotes", sent.get("quotes"))
    return kept


def back_into(merged: Record, whole: Record, sent: Record) -> Record:
    """`sent` is what `from_record` made of `whole`."""
    if whole is sent:
        return merged
    for name, words in _QUOTING:
        if name in merged:
            full = {json.dumps(_less(one, words), sort_keys=True): one for one in whole.get(name, ())}
            merged = merged | {name: [full.get(json.dumps(one, sort_keys=True), one) for one in merged[name]]}
    hidden = {name: one for name, one in whole.get("muted", {}).items() if sent.get("muted", {}).get(name) != one}
    merged = _with(merged, "muted", merged.get("muted", {}) | hidden)
    for name in ("quotes", "moved_from"):
        if whole.get(name) != sent.get(name):
            merged = _with(merged, name, whole.get(name))
    return merged


def from_entry(store: Store, text: str) -> str:
    """Without what was said and done in excluded projects that the session visited."""
    if not store.excluded:
        return text
    whole = entry.Entry("", text)
    rest = entry.without_projects(whole, store.excludes)
    return text if rest is whole else rest.text


def is_hidden_in_log(store: Store, line: str) -> bool:
    try:
        return bool(store.excluded) and store.excludes(json.loads(line)["project"])
    except (ValueError, TypeError, KeyError):
        return False


def _less(item: Record, name: str) -> Record:
    return {key: value for key, value in item.items() if key != name}


def _with(record: Record, name: str, value: Any) -> Record:
    return record | {name: value} if value else _less(record, name)
