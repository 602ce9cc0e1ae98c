"""Says how two rules stand to each other: one replaces the other, is an exception to it, or holds alongside it."""

from collections.abc import Iterable
from typing import Any, cast

from claude_memory.core import clock, decay, known_projects, projects, stacks
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import LINK_FIELDS, as_users_own, excepted_by, is_users_own, links_of, listed
from claude_memory.core.models import Pattern
from claude_memory.rules import membership, promotion
from claude_memory.store.change import Change
from claude_memory.store.receipt import Move
from claude_memory.text import globs

# The doubt about a lesson whose quote is sound, and which waits only for one of these links.
MAY_CONTRADICT = "it may contradict another rule"


def give_way(change: Change, old_id: str, new_id: str) -> list[Move]:
    """Retires the old rule if the new one covers all of its projects, paths and days. Otherwise makes an exception."""
    if old_id == new_id:
        raise BadInput("A pattern can't supersede itself. To reword it, use `claude-memory edit`.")
    _close_question(change, new_id, about=old_id)
    _close_question(change, old_id, about=new_id)
    old, new = membership.local(change, old_id), membership.local(change, new_id)
    if not is_users_own(old) or not is_users_own(new) or covers(change, new, old):
        return replace(change, old, new)
    _make_exception(change, old, new)
    return []


def keep_both(change: Change, first_id: str, second_id: str) -> None:
    """Both hold, and their wording raises no more questions. It takes back a link between the two."""
    if first_id == second_id:
        raise BadInput("A rule can't hold alongside itself. Name the other one.")
    for own, other in ((first_id, second_id), (second_id, first_id)):
        _close_question(change, own, about=other)
        _unlink(change, own, other)
    first, second = change.catalog.resolve(first_id), change.catalog.resolve(second_id)
    if first.is_checked_in and not second.is_checked_in:
        first, second = second, first  # The team's file has no use for the id of a personal rule.
    record = membership.local(change, first.id)
    membership.save(change, with_names_added(record, "alongside", [second.id]))


def carry_out_waiting(change: Change, identifier: str) -> list[Move]:
    """A lesson that waited in doubt keeps what it was to supersede as `exception_to`, until it is confirmed."""
    names = listed(membership.local(change, identifier).get("exception_to"))
    waiting = [memory.id for memory in change.catalog.memories(names) if memory.is_active]
    return [move for name in waiting for move in give_way(change, name, identifier)]


def can_meet(change: Change, first: Pattern, second: Pattern) -> bool:
    """Whether there is a project in which both hold."""
    owners = {_project_of(change, first), _project_of(change, second)} - {None}
    return len(owners) < 2 or owners <= set(change.store.scopes)


def covers(change: Change, new: Pattern, old: Pattern) -> bool:
    if _project_of(change, new) not in (None, _project_of(change, old)):
        return False
    if "project" not in new and stacks.tags_of(new) and stacks.tags_of(new) != stacks.tags_of(old):
        return False
    if decay.fades(new) and not decay.fades(old):
        return False
    if "until" in new and ("until" not in old or clock.parse(new["until"]).date() < clock.parse(old["until"]).date()):
        return False
    return globs.include_all_of(new.get("paths", []), old.get("paths", []))


def _project_of(change: Change, record: Pattern) -> str | None:
    for file in membership.holders(change, record):
        if file.root:
            return projects.key_for(file.root)
    return known_projects.load().current(record["project"]) if "project" in record else None


def _close_question(change: Change, identifier: str, about: str) -> None:
    pattern = change.stored(identifier)
    if not pattern or about not in pattern.get("may_contradict", ()):
        return
    if pattern.get("doubt") == MAY_CONTRADICT:
        pattern = as_users_own(pattern) | {"in_force_since": clock.stamp()}
    change.put(_without_name(pattern, "may_contradict", about))


def _make_exception(change: Change, old: Pattern, new: Pattern) -> None:
    if not can_meet(change, old, new):
        raise BadInput(f"{old['id'][:8]} and {new['id'][:8]} hold in different projects, so neither can give way.")
    _unlink(change, old["id"], new["id"])
    if new["id"] in _wider_than(change, old["id"]):
        raise BadInput(
            f"{old['id'][:8]} is an exception to an exception to {new['id'][:8]}, so the three would give way in a "
            "circle. Nothing was saved. Forget one of them."
        )
    if not globs.may_overlap(old.get("paths", []), new.get("paths", [])):
        change.store.remarks.append(f"{old['id'][:8]} holds in other paths, so this turns it off nowhere.")
    # A link in a repository's rules file never reaches a personal rule, so the user's own record keeps that one.
    is_personal = change.catalog.resolve(new["id"]).is_checked_in and not change.catalog.resolve(old["id"]).is_the_teams
    exception = with_names_added(new, "own_exception_to" if is_personal else "exception_to", [old["id"]])
    exception = _without_name(exception, "alongside", old["id"])
    membership.save(change, _active(exception) | {"linked_at": clock.stamp()})


def _wider_than(change: Change, identifier: str) -> set[str]:
    found: set[str] = set()
    waiting = [identifier]
    while waiting:
        named = {name for memory in change.catalog.with_hidden(waiting) for name in excepted_by(memory.fields)}
        waiting = sorted(named - found)
        found |= named
    return found


def _unlink(change: Change, identifier: str, other: str) -> None:
    record = membership.local(change, identifier)
    if other in links_of(record):
        membership.save(change, _without_link(record, other))


def _without_link(record: Pattern, other: str) -> Pattern:
    for field in LINK_FIELDS:
        record = _without_name(record, field, other)
    return record


def with_names(record: Pattern, field: str, names: list[str]) -> Pattern:
    """The record with these ids in a field. One exception is a text, which earlier releases can read too."""
    fields: dict[str, Any] = dict(record)
    distinct = [name for name in dict.fromkeys(names) if name != record["id"]]
    if not distinct:
        fields.pop(field, None)
    elif field == "exception_to" and len(distinct) == 1:
        fields[field] = distinct[0]
    else:
        fields[field] = distinct
    return cast(Pattern, fields)


def with_names_added(record: Pattern, field: str, names: Iterable[str]) -> Pattern:
    return with_names(record, field, [*_names(record, field), *names])


def _without_name(record: Pattern, field: str, other: str) -> Pattern:
    return with_names(record, field, [name for name in _names(record, field) if name != other])


def _names(record: Pattern, field: str) -> list[str]:
    return listed(cast(dict[str, Any], record).get(field))


def _active(record: Pattern) -> Pattern:
    active = record | {"active": True}
    active.pop("superseded_by", None)
    return active


def replace(change: Change, old: Pattern, new: Pattern) -> list[Move]:
    """Retires the old one. If it was in a rules file, the new one takes its place there."""
    _refuse_replacing(change, old, new)
    holders = membership.holders(change, old)
    # The exceptions to the old one follow these names. So does a shared rule's copy, with its author or on a branch.
    names = [*new.get("supersedes", ()), *old.get("supersedes", ()), old["id"]]
    successor = with_names(_active(_without_link(new, old["id"])), "supersedes", names)
    rule = membership.retire(change, old, successor=new["id"])
    if rule and rule.get("pinned"):
        successor["pinned"] = True
    successor = membership.save(change, successor)
    if not rule:
        return []
    if successor.get("private"):
        raise BadInput(f"{new['id'][:8]} is private, so it can't take a rule's place.")
    file = promotion.make_rule(change, successor, into=holders[-1])
    if "left_out" not in rule:
        file.rules[new["id"]] = file.rules[new["id"]] | {"rank": max(rule.get("confidence", 1.0), rule.get("rank", 0))}
    why = f"takes the place of {old['id'][:8]}"
    if "guard" in rule and "guard" not in new:
        why += ", whose guard is now off; set a new one with `claude-memory guard`"
    return [Move("promoted", new["id"], new["pattern"], why)]


def _refuse_replacing(change: Change, old: Pattern, new: Pattern) -> None:
    if new.get("status") == "claim" and old.get("status") != "claim":
        raise BadInput(
            "An unverified claim can't replace what the user said. Nothing was saved; quote the user, "
            "or save the claim alone, ask them, and verify it with --yes."
        )
    if not change.store.actor.speaks_for_user and is_users_own(old) and not is_users_own(new):
        raise BadInput(
            "Only the user's word replaces the user's word. Ask them, and record it as user_confirmation with --yes."
        )
    heir = old.get("superseded_by", new["id"])
    if not old["active"] and heir != new["id"] and change.catalog.get(heir):
        raise BadInput(f"{old['id'][:8]} was already superseded by {heir[:8]}. Supersede that one.")
