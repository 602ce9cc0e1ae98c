"""Removes from a record, an entry or a log what must stay on this machine, and puts it back after the merge."""

import json
from typing import Any

from claude_memory.core.json_data import Fields
from claude_memory.diary import entry
from claude_memory.store.store import Store

# The lists in which a pattern quotes the user's prompts, each with the key of its items that holds the prompt.
_PROMPT_KEY_BY_FIELD = {"sightings": "quote", "evidence": "link"}


def strip_record(store: Store, record: Fields, last_sent: Fields, *, shares_diary: bool) -> Fields:
    """Return a pattern or rule as it may be sent: without names of excluded projects, nor prompts if the diary stays.

    What `last_sent` holds is in the remote already, and is kept. If nothing is removed, `record` itself is returned.
    """
    stripped = _strip_excluded_projects(store, record, last_sent)
    if shares_diary:
        return stripped
    return _strip_prompts(stripped, last_sent)


def _strip_excluded_projects(store: Store, record: Fields, last_sent: Fields) -> Fields:
    """Return the record with the fields that name an excluded project, `muted` and `moved_from`, as last sent."""
    excluded_projects = [project for project in record.get("muted", ()) if store.is_excluded(project)]
    if excluded_projects:
        mutes = {project: mute for project, mute in record["muted"].items() if project not in excluded_projects}
        mutes |= {project: mute for project, mute in last_sent.get("muted", {}).items() if project in excluded_projects}
        record = _with_field_or_without_if_empty(record, "muted", mutes)

    if "moved_from" in record and store.is_excluded(record["moved_from"]):
        record = _with_field_or_without_if_empty(record, "moved_from", last_sent.get("moved_from"))
    return record


def _strip_prompts(record: Fields, last_sent: Fields) -> Fields:
    """Return the record without its quotes of the user's prompts, except those that were sent before."""
    for field_name, prompt_key in _PROMPT_KEY_BY_FIELD.items():
        if not any(prompt_key in item for item in record.get(field_name, ())):
            continue
        stripped_items = []
        for item in record[field_name]:
            if item in last_sent.get(field_name, ()):
                stripped_items.append(item)
            else:
                stripped_items.append(_without_key(item, prompt_key))
        record = record | {field_name: stripped_items}

    if "quotes" in record:
        record = _with_field_or_without_if_empty(record, "quotes", last_sent.get("quotes"))
    return record


def restore_stripped_fields(merged: Fields, original: Fields, stripped: Fields) -> Fields:
    """Return the merged record, with what `strip_record` removed from `original` to make `stripped` put back."""
    if original is stripped:
        return merged

    for field_name, prompt_key in _PROMPT_KEY_BY_FIELD.items():
        if field_name in merged:
            items = _restore_prompts(merged[field_name], original.get(field_name, []), prompt_key)
            merged = merged | {field_name: items}

    sent_mutes = stripped.get("muted", {})
    withheld_mutes = {name: mutes for name, mutes in original.get("muted", {}).items() if sent_mutes.get(name) != mutes}
    merged = _with_field_or_without_if_empty(merged, "muted", merged.get("muted", {}) | withheld_mutes)

    for field_name in ("quotes", "moved_from"):
        if original.get(field_name) != stripped.get(field_name):
            merged = _with_field_or_without_if_empty(merged, field_name, original.get(field_name))
    return merged


def _restore_prompts(merged_items: list[Fields], original_items: list[Fields], prompt_key: str) -> list[Fields]:
    """Replace each merged sighting or piece of evidence that was sent without its prompt by the original item."""
    originals_by_stripped_json = {}
    for item in original_items:
        originals_by_stripped_json[json.dumps(_without_key(item, prompt_key), sort_keys=True)] = item
    return [originals_by_stripped_json.get(json.dumps(item, sort_keys=True), item) for item in merged_items]


def strip_entry(store: Store, text: str) -> str:
    """Return a diary entry's text without what was said and done in the excluded projects that its session visited."""
    if not store.excluded_folders:
        return text
    original = entry.Entry("", text)
    stripped = entry.without_projects(original, store.is_excluded)
    if stripped is original:
        return text  # Entry would have normalized its line endings.
    return stripped.text


def is_log_line_of_excluded_project(store: Store, line: str) -> bool:
    """True if a line of a reflection log is a JSON object whose `project` is excluded."""
    if not store.excluded_folders:
        return False
    try:
        return store.is_excluded(json.loads(line)["project"])
    except (ValueError, TypeError, KeyError):
        return False


def _without_key(record: Fields, unwanted_key: str) -> Fields:
    return {key: value for key, value in record.items() if key != unwanted_key}


def _with_field_or_without_if_empty(record: Fields, name: str, value: Any) -> Fields:
    """Return a copy of the record with the field set to `value`, or with the field removed if `value` is empty."""
    if value:
        return record | {name: value}
    return _without_key(record, name)
