"""Finds rules whose texts seem to contradict each other. The result is a question to the user, never a decision.

A clear contradiction fails the `check` command, so wording that could be read both ways is only graded as doubtful.

Two texts can contradict each other only if each has at most one meaningful word that the other lacks, apart from the Y
of "X instead of Y". That keeps false alarms rare, and lets an index find every contradiction without comparing all
pairs of texts.
"""

import enum
import zlib
from collections.abc import Iterator, Mapping

from claude_memory.text import stances, terms
from claude_memory.text.stances import Stance, unpack_stance

_RUN_VERBS = frozenset(terms.meaningful_terms("run call invoke execute"))
NEGATIVE_VERBS = frozenset(
    terms.meaningful_terms(
        "remove delete drop omit skip strip exclude replace ban forbid disallow eliminate forget ignore"
    )
)
# Doing these to one thing, or at one time, does not prevent doing them to another thing, or at another time.
_REPEATABLE_VERBS = frozenset(
    terms.meaningful_terms(
        "support test check validate verify document handle accept allow lint review log monitor ask warn alert "
        "notify expose escape trim sanitize translate provide cover back pull clean"
    )
)
# The most stances that are compared within one bucket. Many texts that differ in one word are a list of cases, and
# comparing them all would take quadratic time.
MAX_BUCKET_SIZE = 12


class Contradiction(enum.Enum):
    CLEAR = "clear"
    DOUBTFUL = "doubtful"


def grade_contradiction(first: Stance, second: Stance) -> Contradiction | None:
    """Return how surely two rules contradict each other, or None if they do not. Their order does not matter."""
    grades: set[Contradiction | None] = set()
    for first_reading in _possible_readings(first):
        for second_reading in _possible_readings(second):
            if _differ_by_at_most_one_term_each(first_reading, second_reading):
                grades |= _run_contradiction_checks(first_reading, second_reading)
                grades |= _run_contradiction_checks(second_reading, first_reading)

    if Contradiction.CLEAR in grades:
        return Contradiction.CLEAR
    if Contradiction.DOUBTFUL in grades:
        return Contradiction.DOUBTFUL
    return None


def are_clearly_opposed(first: Stance, second: Stance) -> bool:
    """True if two rules clearly contradict each other. A doubtful contradiction does not count."""
    return grade_contradiction(first, second) is Contradiction.CLEAR


def _possible_readings(rule: Stance) -> list[Stance]:
    """Return the stance itself and, if it says "use X instead of Y", also the stance of plain "use X"."""
    if stances.CONTRAST not in rule.flags or not rule.wanted:
        return [rule]
    without_alternative = rule._replace(rejected=frozenset(), flags=rule.flags - {stances.CONTRAST})
    return [rule, without_alternative]


def _differ_by_at_most_one_term_each(first: Stance, second: Stance) -> bool:
    first_terms = first.terms
    second_terms = second.terms
    return len(first_terms - second_terms) <= 1 and len(second_terms - first_terms) <= 1


def _run_contradiction_checks(first: Stance, second: Stance) -> set[Contradiction | None]:
    """Return the grade from each check for a kind of contradiction. Some checks depend on the arguments' order."""
    return {
        _grade_swapped_roles(first, second),
        _grade_swapped_order(first, second),
        _grade_ban_against_demand(first, second),
        _grade_replacement(first, second),
        _grade_two_replacements(first, second),
        _grade_competing_values(first, second),
    }


def _grade_swapped_roles(first: Stance, second: Stance) -> Contradiction | None:
    """Return CLEAR if one rule says "X, not Y" and the other says "Y, not X", and None otherwise."""
    if first.terms == second.terms and _disputed_terms(first, second) and _disputed_terms(second, first):
        return Contradiction.CLEAR
    return None


def _grade_swapped_order(first: Stance, second: Stance) -> Contradiction | None:
    """Grade the contradiction between "X before Y" and "Y before X". Return None for rules of another form."""
    if first.rejected or second.rejected or not _state_opposite_orders(first, second):
        return None
    if first.terms != second.terms:
        return Contradiction.DOUBTFUL

    unshared_flags = first.flags ^ second.flags
    if stances.BACKWARD not in unshared_flags:
        return _clear_or_doubtful(stances.TEMPORAL not in unshared_flags and not first.verbs & _REPEATABLE_VERBS)

    # Only the preposition changed. Some actions can be done twice: one can test both before and after a merge.
    if stances.BACKWARD in first.flags:
        action = first.later
    else:
        action = first.earlier
    both_are_temporal = stances.TEMPORAL in first.flags & second.flags
    return _clear_or_doubtful(both_are_temporal and not action & _REPEATABLE_VERBS)


def _grade_ban_against_demand(ban: Stance, demand: Stance) -> Contradiction | None:
    """Grade the contradiction between "never X" and "always X". Return None for rules of another form."""
    if not _disputed_terms(ban, demand) or demand.rejected or _state_opposite_orders(ban, demand):
        return None
    if ban.flags & {stances.CONTRAST, stances.AMBIGUOUS} or stances.EXCEPTION in ban.flags - demand.flags:
        return None

    only_in_ban = ban.terms - demand.terms
    only_in_demand = demand.terms - ban.terms
    if (only_in_ban | only_in_demand) & NEGATIVE_VERBS:
        return None  # "Never skip X" agrees with "always X".
    if _differ_at_most_in_run_versus_use(ban, demand):
        return _clear_or_doubtful(_is_total_ban(ban) and _may_have_same_scope(ban, demand))
    if only_in_ban and only_in_demand:
        return None
    if only_in_ban & ban.rejected and stances.ALWAYS not in demand.flags:
        return None  # "Avoid flaky tests" only narrows "write tests", unless that says "always".
    return Contradiction.DOUBTFUL


def _grade_replacement(new: Stance, old: Stance) -> Contradiction | None:
    """Grade the contradiction between "X instead of Y" and "Y" or "Y instead of Z". Return None for other forms."""
    replaced_terms = new.rejected - new.wanted
    if stances.CONTRAST not in new.flags or not replaced_terms or _disputed_terms(new, old) != replaced_terms:
        return None
    if not old.wanted <= new.terms or new.wanted <= old.wanted:
        return None

    # "X over Y" and "Y over Z" may be one ranking of three.
    both_are_rankings = stances.RANKING in new.flags & old.flags
    new_is_narrower = bool(new.scope - old.terms)
    return _clear_or_doubtful(not both_are_rankings and not new_is_narrower)


def _grade_two_replacements(first: Stance, second: Stance) -> Contradiction | None:
    """Grade the contradiction between "X instead of Z" and "Y instead of Z". Return None for rules of another form.

    The grade is clear only if X and Y are known alternatives: `let` and `const` can both replace `var`.
    """
    values = _find_differing_values(first, second)
    if not values or stances.CONTRAST not in first.flags & second.flags:
        return None

    first_value, second_value = values
    both_are_chosen = first_value in first.chosen and second_value in second.chosen
    return _clear_or_doubtful(stances.are_alternatives(first_value, second_value) and both_are_chosen)


def _grade_competing_values(first: Stance, second: Stance) -> Contradiction | None:
    """Grade the contradiction between two rules that differ in one value. Return None if the values can coexist.

    Examples are "indent with tabs" against "indent with spaces", and "enable X" against "disable X".
    """
    values = _find_differing_values(first, second)
    if not values:
        return None

    first_value, second_value = values
    if stances.are_opposite_actions(first_value, second_value):
        return _clear_or_doubtful(first_value in first.verbs and second_value in second.verbs)

    has_other_terms = len(first.terms) > 1
    both_are_chosen = first_value in first.chosen and second_value in second.chosen
    both_are_amounts = has_other_terms and first_value in first.amounts and second_value in second.amounts
    if both_are_amounts or stances.are_exclusive_values(first_value, second_value):
        if first.verbs & _REPEATABLE_VERBS:
            return None
        return _clear_or_doubtful(both_are_chosen)

    if not both_are_chosen:
        return None
    both_are_names = has_other_terms and first_value in first.names and second_value in second.names
    names_start_alike = first_value[:5] == second_value[:5]  # Such names are probably one product.
    if both_are_names and not names_start_alike:
        return Contradiction.DOUBTFUL
    if stances.are_alternatives(first_value, second_value):
        return Contradiction.DOUBTFUL
    return None


def _clear_or_doubtful(is_certain: bool) -> Contradiction:
    if is_certain:
        return Contradiction.CLEAR
    return Contradiction.DOUBTFUL


def _disputed_terms(rejecting: Stance, wanting: Stance) -> frozenset[str]:
    """Return the terms that the first stance only rejects and the second only wants."""
    return (rejecting.rejected - rejecting.wanted) & (wanting.wanted - wanting.rejected)


def _state_opposite_orders(first: Stance, second: Stance) -> bool:
    """True if one rule puts X before Y, and the other puts Y before X."""
    moved_later = first.earlier & (second.later - first.later)
    moved_earlier = first.later & (second.earlier - first.earlier)
    return bool(moved_later and moved_earlier)


def _is_total_ban(ban: Stance) -> bool:
    """True if a ban is total, unlike "not always", "test without X", or a text that also wants what it rejects."""
    if stances.HEDGED in ban.flags or ban.wanted & ban.rejected:
        return False
    can_be_done_both_ways = ban.verbs <= ban.wanted and ban.wanted & _REPEATABLE_VERBS
    return not can_be_done_both_ways


def _may_have_same_scope(first: Stance, second: Stance) -> bool:
    """True if two rules have the same scope, or if their scopes can't be compared because only one says "use".

    After "use", every preposition opens a scope.
    """
    return first.scope == second.scope or "use" in first.verbs ^ second.verbs


def _differ_at_most_in_run_versus_use(first: Stance, second: Stance) -> bool:
    """True if two rules have the same terms, except that one may say "run" or "call" where the other says "use"."""
    differing_terms = first.terms ^ second.terms
    if not differing_terms:
        return True
    verbs = first.verbs | second.verbs
    return "use" in verbs and differing_terms <= verbs & _RUN_VERBS


def _find_differing_values(first: Stance, second: Stance) -> tuple[str, str] | None:
    """Return the term that only the first rule wants, and the term that only the second wants.

    Return None if there is no such pair, if the rules reject different things, or if the terms only name two scopes.
    """
    only_first = first.wanted - second.terms
    only_second = second.wanted - first.terms
    if not only_first or not only_second or first.rejected != second.rejected:
        return None
    if only_first & first.scope or only_second & second.scope:
        return None
    return min(only_first), min(only_second)


def bucket_keys(rule: Stance) -> list[int]:
    """Return the hash keys under which to index a stance. Any two stances that contradict each other share a key.

    There is a key for all of the terms, and a key for each way to drop one term. Keys are the same in every process.
    """
    keys = set()
    for reading in _possible_readings(rule):
        reading_terms = reading.terms
        checksums = [_checksum(term) for term in reading_terms]
        total = sum(checksums)
        if len(reading_terms) > 1:
            keys.add(total)
            keys.update([total - dropped for dropped in checksums])
        elif reading_terms:
            # Dropping the only term would put all such rules together. They can only contradict a known alternative.
            keys.add(total)
            keys.update(map(_checksum, stances.alternatives_to(min(reading_terms))))
    return sorted(keys)


def _checksum(term: str) -> int:
    return zlib.crc32(term.encode(errors="replace"))


class _StanceIndex:
    """Stances in hash buckets, for finding clear contradictions. Two are compared only if they share a bucket."""

    def __init__(self) -> None:
        self._buckets: dict[int, list[tuple[str, Stance]]] = {}

    def add_and_find_opposed(self, rule_id: str, rule: Stance) -> list[str]:
        """Add a rule's stance to the index, and return the ids of the earlier rules that it clearly contradicts."""
        earlier_rules: dict[str, Stance] = {}
        for bucket_key in bucket_keys(rule):
            bucket = self._buckets.setdefault(bucket_key, [])
            earlier_rules.update(bucket)
            if len(bucket) < MAX_BUCKET_SIZE:
                bucket.append((rule_id, rule))

        return [key for key, earlier in earlier_rules.items() if earlier != rule and are_clearly_opposed(earlier, rule)]


def find_opposed_pairs(packed_by_id: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the ids of every two rules that clearly contradict each other, given each rule's packed stance."""
    # Most rules share no bucket with another. Leaving them out of the index saves memory.
    candidate_ids = _find_ids_that_share_a_bucket(packed_by_id)

    index = _StanceIndex()
    for rule_id, packed in packed_by_id.items():
        if rule_id in candidate_ids:
            for earlier_id in index.add_and_find_opposed(rule_id, unpack_stance(packed)):
                yield earlier_id, rule_id


def _find_ids_that_share_a_bucket(packed_by_id: Mapping[str, str]) -> set[str]:
    """Return the ids of the packed stances that have a bucket key in common with some other stance."""
    first_id_by_bucket: dict[int, str] = {}
    sharing_ids: set[str] = set()
    for rule_id, packed in packed_by_id.items():
        for bucket_key in bucket_keys(unpack_stance(packed)):
            first_id = first_id_by_bucket.setdefault(bucket_key, rule_id)
            if first_id != rule_id:
                sharing_ids.update((rule_id, first_id))
    return sharing_ids
