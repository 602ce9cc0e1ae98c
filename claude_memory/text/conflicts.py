"""Finds texts that look opposed. That raises a question, and never decides which rule holds.

A clear clash fails `check`, so what could be read both ways counts as doubtful.

Two texts can clash only if each has at most one meaningful word that the other lacks, apart from the Y of
"X instead of Y". That keeps false alarms rare, and lets an index find every clash without comparing all texts.
"""

import enum
import zlib
from collections.abc import Iterator, Mapping

from claude_memory.text import stances, terms
from claude_memory.text.stances import Stance, stance, unpack

__all__ = ["Contradiction", "Index", "Stance", "clash", "neighbourhoods", "opposed", "pairs", "stance", "unpack"]

_INVOKING = frozenset(terms.of_query("run call invoke execute"))
NEGATIVE_VERBS = frozenset(
    terms.of_query("remove delete drop omit skip strip exclude replace ban forbid disallow eliminate forget ignore")
)
# Doing these to one thing, or at one time, does not stand in the way of doing them to another.
_REPEATABLE = frozenset(
    terms.of_query(
        "support test check validate verify document handle accept allow lint review log monitor ask warn alert "
        "notify expose escape trim sanitize translate provide cover back pull clean"
    )
)
# A crowd of texts that differ in one word is a list of cases, and would cost its square to compare.
CROWD = 12


class Contradiction(enum.Enum):
    CLEAR = "clear"
    DOUBTFUL = "doubtful"


def clash(one: Stance, other: Stance) -> Contradiction | None:
    """How surely the two cannot both be followed. Their order does not matter."""
    grades = {
        grade(mine, theirs)
        for first in _readings(one)
        for second in _readings(other)
        if _are_near(first, second)
        for mine, theirs in ((first, second), (second, first))
        for grade in (_swapped_roles, _swapped_order, _negation, _replacement, _same_alternative, _rival_values)
    }
    if Contradiction.CLEAR in grades:
        return Contradiction.CLEAR
    return Contradiction.DOUBTFUL if Contradiction.DOUBTFUL in grades else None


def opposed(one: Stance, other: Stance) -> bool:
    return clash(one, other) is Contradiction.CLEAR


def _readings(held: Stance) -> list[Stance]:
    """The stance, and for "use X instead of Y" also plain "use X"."""
    if stances.CONTRAST not in held.marks or not held.wanted:
        return [held]
    return [held, held._replace(rejected=frozenset(), marks=held.marks - {stances.CONTRAST})]


def _are_near(one: Stance, other: Stance) -> bool:
    mine, theirs = one.terms, other.terms
    return len(mine - theirs) <= 1 and len(theirs - mine) <= 1


def _swapped_roles(one: Stance, other: Stance) -> Contradiction | None:
    """The clash of "X, not Y" with "Y, not X"."""
    if one.terms == other.terms and _denied(one, other) and _denied(other, one):
        return Contradiction.CLEAR
    return None


def _swapped_order(one: Stance, other: Stance) -> Contradiction | None:
    """The clash of "X before Y" with "Y before X"."""
    if one.rejected or other.rejected or not _run_opposite_ways(one, other):
        return None
    if one.terms != other.terms:
        return Contradiction.DOUBTFUL
    in_time = stances.TEMPORAL in one.marks & other.marks
    if stances.BACKWARD not in one.marks ^ other.marks:
        return _clear_if(stances.TEMPORAL not in one.marks ^ other.marks and not one.verbs & _REPEATABLE)
    # Only the preposition changed, and one can test both before and after a merge.
    action = one.later if stances.BACKWARD in one.marks else one.earlier
    return _clear_if(in_time and not action & _REPEATABLE)


def _negation(ban: Stance, demand: Stance) -> Contradiction | None:
    """The clash of "never X" with "always X"."""
    if not _denied(ban, demand) or demand.rejected or _run_opposite_ways(ban, demand):
        return None
    if ban.marks & {stances.CONTRAST, stances.AMBIGUOUS} or stances.EXCEPTION in ban.marks - demand.marks:
        return None
    only_banned, only_demanded = ban.terms - demand.terms, demand.terms - ban.terms
    if (only_banned | only_demanded) & NEGATIVE_VERBS:
        return None  # "Never skip X" agrees with "always X".
    if _differ_only_in_run_and_use(ban, demand):
        return _clear_if(_is_outright(ban) and _share_an_occasion(ban, demand))
    if only_banned and only_demanded:
        return None
    # "Avoid flaky tests" only narrows "write tests", unless that says "always".
    narrows = only_banned & ban.rejected and stances.ALWAYS not in demand.marks
    return None if narrows else Contradiction.DOUBTFUL


def _replacement(new: Stance, old: Stance) -> Contradiction | None:
    """The clash of "X instead of Y" with "Y", or with "Y instead of Z"."""
    dropped = new.rejected - new.wanted
    if stances.CONTRAST not in new.marks or not dropped or _denied(new, old) != dropped:
        return None
    if not old.wanted <= new.terms or new.wanted <= old.wanted:
        return None
    # "X over Y" and "Y over Z" may be one ranking of three.
    ranks_three = stances.RANKING in new.marks & old.marks
    narrower = bool(new.scope - old.terms)
    return _clear_if(not ranks_three and not narrower)


def _same_alternative(one: Stance, other: Stance) -> Contradiction | None:
    """The clash of "X instead of Z" with "Y instead of Z". Clear only for rivals: `let` and `const` can coexist."""
    values = _differing_values(one, other)
    if not values or stances.CONTRAST not in one.marks & other.marks:
        return None
    return _clear_if(stances.are_rivals(*values) and values[0] in one.chosen and values[1] in other.chosen)


def _rival_values(one: Stance, other: Stance) -> Contradiction | None:
    """The clash of "indent with tabs" with "indent with spaces", or of "enable X" with "disable X"."""
    values = _differing_values(one, other)
    if not values:
        return None
    mine, theirs = values
    in_context = len(one.terms) > 1
    if stances.are_opposite_actions(mine, theirs):
        return _clear_if(mine in one.verbs and theirs in other.verbs)
    fill_a_slot = mine in one.chosen and theirs in other.chosen
    two_amounts = in_context and mine in one.amounts and theirs in other.amounts
    if two_amounts or stances.are_exclusive_values(mine, theirs):
        return None if one.verbs & _REPEATABLE else _clear_if(fill_a_slot)
    two_names = in_context and mine in one.names and theirs in other.names and mine[:5] != theirs[:5]
    return Contradiction.DOUBTFUL if fill_a_slot and (two_names or stances.are_rivals(mine, theirs)) else None


def _clear_if(certain: bool) -> Contradiction:
    return Contradiction.CLEAR if certain else Contradiction.DOUBTFUL


def _denied(one: Stance, other: Stance) -> frozenset[str]:
    """What the first rejects and the second wants."""
    return (one.rejected - one.wanted) & (other.wanted - other.rejected)


def _run_opposite_ways(one: Stance, other: Stance) -> bool:
    return bool(one.earlier & (other.later - one.later) and one.later & (other.earlier - one.earlier))


def _is_outright(ban: Stance) -> bool:
    """Whether a ban is total, unlike "not always", "test without X", or a text that also wants what it rejects."""
    could_do_both = ban.verbs <= ban.wanted and ban.wanted & _REPEATABLE
    return not (stances.HEDGED in ban.marks or ban.wanted & ban.rejected or could_do_both)


def _share_an_occasion(one: Stance, other: Stance) -> bool:
    """Whether their scopes are the same, or can't be compared because only one says "use".

    After "use", every preposition opens a scope.
    """
    return one.scope == other.scope or "use" in one.verbs ^ other.verbs


def _differ_only_in_run_and_use(one: Stance, other: Stance) -> bool:
    difference = one.terms ^ other.terms
    verbs = one.verbs | other.verbs
    return not difference or ("use" in verbs and difference <= verbs & _INVOKING)


def _differing_values(one: Stance, other: Stance) -> tuple[str, str] | None:
    """The word that each alone wants, if all else agrees and the two do not just name different occasions."""
    only_mine, only_theirs = one.wanted - other.terms, other.wanted - one.terms
    if not only_mine or not only_theirs or one.rejected != other.rejected:
        return None
    if only_mine & one.scope or only_theirs & other.scope:
        return None
    return min(only_mine), min(only_theirs)


def neighbourhoods(held: Stance) -> list[int]:
    """Numbers of which any two stances that clash share one. They are the same in every process."""
    found = []
    for reading in _readings(held):
        words = reading.terms
        checksums = [_checksum(word) for word in words]
        whole = sum(checksums)
        if len(words) > 1:
            found += [whole, *(whole - dropped for dropped in checksums)]
        elif words:
            # Dropping the only word would put all such rules together, and they can only clash with a rival.
            found += [whole, *map(_checksum, stances.rivals_of(min(words)))]
    return sorted(set(found))


def _checksum(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace"))


class Index:
    """Stances by key, for finding clear clashes. Two are compared only if they share a neighbourhood."""

    def __init__(self) -> None:
        self._buckets: dict[int, list[tuple[str, Stance]]] = {}

    def opposing(self, held: Stance) -> list[str]:
        return self._opposing(held, neighbourhoods(held))

    def _opposing(self, held: Stance, names: list[int]) -> list[str]:
        met = {key: other for name in names if name in self._buckets for key, other in self._buckets[name]}
        return [key for key, other in met.items() if other != held and opposed(other, held)]

    def add(self, key: str, held: Stance) -> list[str]:
        """Adds a stance, and returns the earlier keys that it opposes."""
        names = neighbourhoods(held)
        found = self._opposing(held, names)
        for name in names:
            bucket = self._buckets.setdefault(name, [])
            if len(bucket) < CROWD:
                bucket.append((key, held))
        return found


def pairs(packed: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Every opposed pair among packed stances. Most texts have no neighbour, and are never held in an index."""
    first: dict[int, str] = {}
    met: set[str] = set()
    for key, text in packed.items():
        for name in neighbourhoods(unpack(text)):
            if (other := first.setdefault(name, key)) is not key:
                met.update((key, other))
    first.clear()
    index = Index()
    for key in (key for key in packed if key in met):
        for earlier in index.add(key, unpack(packed[key])):
            yield earlier, key
