"""Finds when this machine edited each field of its patterns and rules, so that the later of two edits can win."""

from claude_memory.core import clock
from claude_memory.core.json_data import Fields
from claude_memory.sharing.fields import BOOKKEEPING_FIELDS, UNION_FIELDS
from claude_memory.sharing.sync.snapshot import RECORD_PARTS, EditTimes, Snapshot, item_key
from claude_memory.store import history
from claude_memory.store.store import Store

# Two changes to one of these fields never compete, so their times are not needed.
_UNTIMED_FIELDS = {*BOOKKEEPING_FIELDS, *UNION_FIELDS, "id"}


def find_edit_times(store: Store, base: Snapshot, ours: Snapshot, theirs: Snapshot) -> EditTimes:
    """Return when each field that differs from the base was edited on this machine.

    An edit that is not in history was made by hand, and counts as made now. A record that is not in the base is
    compared with the remote's version, and a hand edit to it then gets no time and loses any conflict.
    """
    edit_times: EditTimes = {}
    edited_values: dict[str, Fields] = {}
    for part in RECORD_PARTS:
        base_records = base.records(part)
        their_records = theirs.records(part)
        for record_id, our_record in ours.records(part).items():
            earlier_record = base_records.get(record_id) or their_records.get(record_id)
            if not earlier_record or earlier_record is our_record:
                continue
            edited_fields = _find_edited_fields(earlier_record, our_record)
            if edited_fields:
                key = item_key(part, record_id)
                default_time = ""
                if record_id in base_records:
                    default_time = clock.iso_timestamp()
                edit_times[key] = dict.fromkeys(edited_fields, default_time)
                edited_values[key] = edited_fields

    if edited_values:
        _set_times_from_history(store, edited_values, edit_times)
    return edit_times


def _find_edited_fields(before: Fields, after: Fields) -> Fields:
    """Return the new value of each field that differs, other than bookkeeping and lists. A removed field's is None."""
    names = (before.keys() | after.keys()) - _UNTIMED_FIELDS
    return {name: after.get(name) for name in names if after.get(name) != before.get(name)}


def _set_times_from_history(store: Store, edited_values: dict[str, Fields], edit_times: EditTimes) -> None:
    """Set each field's time in `edit_times` to that of its latest change in history, if that wrote its present value.

    `edited_values` holds the present values by `item_key`. Each is removed when its field's latest change is found.
    """
    for change in history.read_newest_first(store):
        for part in RECORD_PARTS:
            for step in change[part]:
                key = item_key(part, step["id"])
                undated_values = edited_values.get(key)
                if not undated_values:
                    continue
                for name in history.changed_fields(step):
                    if name not in undated_values:
                        continue
                    present_value = undated_values.pop(name)
                    if present_value == (step["after"] or {}).get(name):
                        edit_times[key][name] = change["at"]
