"""Words a receipt for the user, so that each rule is named once and each fact about it is said once.

A change reports a rule in up to three ways: the command names it, the effect has differences for it, and it moves
into or out of a file. `summarize` merges these, and alone decides what need not be said again. The CLI and the web
page both show its result.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from claude_memory import ALIASES
from claude_memory.core import effect, known_projects
from claude_memory.core.effect import ChangeKind, Detail, Difference, Topic
from claude_memory.core.memory import Memory, guards_of
from claude_memory.guards import describing
from claude_memory.store.receipt import NO_LONGER_SHARED, MoveVerb, Receipt, RuleMove
from claude_memory.text import plain

_MAX_TEXT_CHARACTERS = 200
# The reason for one of these moves is a whole phrase, such as "shared with the team".
_RULES_FILE_MOVES: tuple[MoveVerb, ...] = ("promoted", "demoted")
_LABELS_OF_OTHER_MOVES: dict[MoveVerb, str] = {
    "held_back": "Not shared",
    "entered": "Added to CLAUDE.md",
    "left": "Removed from CLAUDE.md",
    "kept_out": "Left out of CLAUDE.md",
    "rescued": "Removed from CLAUDE.md, but remembered",
}
# These can differ from project to project. Any other topic is true of the rule wherever it holds.
_LOCAL_TOPICS: tuple[Topic, ...] = ("limits", "off", "later")


class Subject(NamedTuple):
    """A rule, the heading that it is listed under, and what that heading and its own lines already say."""

    id: str
    text: str
    heading: str
    place: str = ""  # where the heading says that this happened, in the words of `Difference.where`
    change: ChangeKind = "changes"  # whether the heading says that the rule starts or stops holding there
    lines: Sequence[str] = ()
    stated_topics: Collection[Topic] = ()
    state: Sequence[Detail] = ()  # what is true of the rule now; each is said unless the effect says it


class ListedRule(NamedTuple):
    id: str
    text: str
    notes: list[str]


class ReceiptSection(NamedTuple):
    heading: str
    rules: list[ListedRule]


def summarize(receipt: Receipt, subjects: Sequence[Subject] = ()) -> list[ReceiptSection]:
    """Return every rule that a change affected, once, under a heading. The rules in `subjects` come first."""
    subjects_by_id = {subject.id: subject for subject in subjects}
    differences_by_id = _group_differences_by_rule(receipt)
    moves_by_id = _group_moves_by_rule(receipt)
    shared_or_unshared_ids = [move.id for move in receipt.moves if move.verb in _RULES_FILE_MOVES]
    rule_ids = dict.fromkeys([*subjects_by_id, *shared_or_unshared_ids, *differences_by_id, *moves_by_id])

    rules_by_heading: dict[str, list[ListedRule]] = {}
    for rule_id in rule_ids:
        differences = differences_by_id.get(rule_id, [])
        moves = moves_by_id.get(rule_id, [])
        if rule_id in subjects_by_id:
            subject = subjects_by_id[rule_id]
        elif rule_id in shared_or_unshared_ids or not differences:
            subject = _subject_of_move(moves[0])
            moves = moves[1:]  # The heading already gives the first.
        else:
            subject = _subject_of_difference(differences[0])
        rules_by_heading.setdefault(subject.heading, []).append(_list_rule(subject, differences, moves))
    return [ReceiptSection(heading, rules) for heading, rules in rules_by_heading.items()]


def _group_differences_by_rule(receipt: Receipt) -> dict[str, list[Difference]]:
    """Return a change's differences by rule id. A rule that is hidden has no id, so its position stands for one."""
    differences_by_id: dict[str, list[Difference]] = {}
    for position, difference in enumerate(receipt.effect):
        differences_by_id.setdefault(difference.id or str(position), []).append(difference)
    return differences_by_id


def _group_moves_by_rule(receipt: Receipt) -> dict[str, list[RuleMove]]:
    """Return a change's moves by rule id: first those into or out of a rules file, then those of CLAUDE.md."""
    moves_by_id: dict[str, list[RuleMove]] = {}
    for verb in (*_RULES_FILE_MOVES, *_LABELS_OF_OTHER_MOVES):
        for move in receipt.moves_with_verb(verb):
            moves_by_id.setdefault(move.id, []).append(move)
    return moves_by_id


def _list_rule(subject: Subject, differences: list[Difference], moves: list[RuleMove]) -> ListedRule:
    """Return a rule's id and current wording, with the sentences to show below it."""
    text = subject.text
    for difference in differences:
        if difference.has_topic("wording"):
            # After an undo, the subject still has the wording from before the undo.
            text = plain.one_line(difference.rule)

    notes = [*_describe_differences(subject, differences), *subject.lines, *_describe_moves(moves, differences)]
    return ListedRule(subject.id, text, list(dict.fromkeys(notes)))


def _subject_of_move(move: RuleMove) -> Subject:
    """Return the subject for a rule whose heading is its move, such as "Shared with the team"."""
    text = plain.one_line(move.rule, _MAX_TEXT_CHARACTERS)
    if move.verb == "promoted":
        return Subject(move.id, text, _capitalize(move.why), stated_topics=["file"])
    if move.verb == "demoted":
        return Subject(move.id, text, _capitalize(move.why), effect.THIS_PROJECT, "stops", stated_topics=["file"])
    return Subject(move.id, text, f"{_LABELS_OF_OTHER_MOVES[move.verb]} ({move.why})")


def _subject_of_difference(difference: Difference) -> Subject:
    """Return the subject for a rule whose heading is a difference, such as "No longer holds in this project"."""
    heading = difference.headline
    stated_topics: list[Topic] = []
    if difference.cause == "replaced" and difference.change == "stops":
        heading = f"Replaced in {difference.where}"
        stated_topics.append("off")
    elif difference.cause == "excepted" and difference.change == "changes":
        heading = f"Has a new exception in {difference.where}"
    elif difference.cause == "resumed":
        heading = f"Holds again in {difference.where}, where an exception has ended"

    text = plain.one_line(difference.rule, _MAX_TEXT_CHARACTERS)
    return Subject(difference.id, text, heading, difference.where, difference.change, stated_topics=stated_topics)


def _describe_differences(subject: Subject, differences: list[Difference]) -> list[str]:
    """Return a sentence for each fact in a rule's differences and state that its heading and lines do not give.

    Under "Saved for this project", the difference "now holds in this project (only in src/)" gives only "Only in src/."
    """
    sentences = []
    said_topics = set(subject.stated_topics)
    said_topics.add("same file")  # "Shared with the team." would read as something that has just happened.
    for difference in differences:
        is_in_named_place = difference.where == subject.place
        if subject.place == effect.EVERY_PROJECT and difference.where == effect.EVERY_OTHER_PROJECT:
            is_in_named_place = True

        local_facts = []
        general_facts = []
        for detail in difference.details:
            if detail.topic not in _LOCAL_TOPICS:
                if detail.topic not in said_topics:
                    general_facts.append(detail.done)
            elif not is_in_named_place or detail.topic not in subject.stated_topics:
                local_facts.append(detail.done)
        said_topics.update(detail.topic for detail in difference.details)

        sentences += _describe_local_facts(subject, difference, local_facts, is_in_named_place=is_in_named_place)
        sentences += general_facts

    sentences += [detail.done for detail in subject.state if detail.topic not in said_topics]
    return [f"{_capitalize(sentence)}." for sentence in sentences]


def _describe_local_facts(
    subject: Subject, difference: Difference, facts: list[str], *, is_in_named_place: bool
) -> list[str]:
    """Return phrases for a difference's facts, with its place and kind of change unless the heading gives those."""
    is_covered_by_heading = is_in_named_place or subject.place == effect.EVERY_PROJECT
    is_change_said = difference.change == subject.change and is_covered_by_heading
    if difference.change != "changes" and not is_change_said:
        if facts:
            return [f"{difference.headline} ({'; '.join(facts)})"]
        return [difference.headline]

    if is_in_named_place:
        return facts
    return [f"in {difference.where}: {fact}" for fact in facts]


def _describe_moves(moves: list[RuleMove], differences: list[Difference]) -> list[str]:
    """Return a sentence for each of a rule's moves that its differences do not already give."""
    has_file_detail = any(difference.has_topic("file") for difference in differences)
    has_left_a_claude_md = any(move.verb == "left" and move.why == NO_LONGER_SHARED for move in moves)
    has_entered_a_claude_md = any(move.verb == "entered" for move in moves)

    sentences = []
    for move in moves:
        is_reason_obvious = move.verb == "entered" or move.why == NO_LONGER_SHARED
        if move.verb in _RULES_FILE_MOVES:
            if not has_file_detail:
                sentences.append(f"{_capitalize(move.why)}.")
        elif not is_reason_obvious:
            sentences.append(f"{_LABELS_OF_OTHER_MOVES[move.verb]} ({move.why}).")
        elif has_left_a_claude_md and has_entered_a_claude_md:
            sentences.append("Moved from one CLAUDE.md to another.")
        else:
            sentences.append(f"{_LABELS_OF_OTHER_MOVES[move.verb]}.")
    return sentences


def _capitalize(phrase: str) -> str:
    """Return the phrase with its first letter in upper case. Unlike `str.capitalize`, keep the others as they are."""
    return phrase[:1].upper() + phrase[1:]


# The subjects of the commands and buttons. `place` is what `describe_place` returns for the rule.


def describe_place(memory: Memory, current_project: str | None) -> str:
    """Return where a rule belongs: "this project", "every project", or the name of another project."""
    if not memory.is_project_scoped:
        return effect.EVERY_PROJECT
    if memory.is_checked_in or not memory.project:
        return effect.THIS_PROJECT

    project = known_projects.load().current_name(memory.project)
    if project == current_project:
        return effect.THIS_PROJECT
    return project


def describe_state(memory: Memory) -> list[Detail]:
    """Return why a rule is not in force, if it is not, and its paths and last day, if it has any."""
    details = []
    if memory.off_reason not in ("", "elsewhere"):
        details.append(Detail("off", f"not in force: {plain.one_line(memory.off_reason_text, _MAX_TEXT_CHARACTERS)}"))

    if memory.limits_text and not memory.is_expired_or_overridden:
        limits = plain.one_line(effect.describe_limits(memory.reach))
        if memory.holes and not memory.is_project_scoped:
            limits = f"in {effect.THIS_PROJECT}: {limits}"
        details.append(Detail("limits", limits))
    return details


def changed_subject(memory: Memory, place: str) -> Subject:
    """Return the subject for a rule that was edited."""
    return Subject(memory.id, memory.text, f"Changed for {place}", place, state=describe_state(memory))


def in_force_subject(memory: Memory, place: str, verb: str) -> Subject:
    """Return the subject for a rule that a command put in force, under a heading such as "Saved for this project"."""
    return Subject(memory.id, memory.text, f"{verb} for {place}", place, "starts", state=describe_state(memory))


def replaced_subject(memory: Memory, place: str) -> Subject:
    """Return the subject for a rule that another rule has replaced."""
    state = []
    if "guard" in memory.fields:
        state.append(Detail("old guard", "its guard is now off"))
    return Subject(memory.id, memory.text, f"Replaced in {place}", place, "stops", stated_topics=["off"], state=state)


def forgotten_subject(memory: Memory, place: str) -> Subject:
    """Return the subject for a rule that was forgotten."""
    return Subject(memory.id, memory.text, f"Forgotten for {place}", place, "stops", stated_topics=["off"])


def muted_subject(memory: Memory, place: str) -> Subject:
    """Return the subject for a rule that was muted or unmuted. That is always in this project, whatever its place."""
    if not memory.has_mute:
        heading = "No longer muted in this project"
        return Subject(memory.id, memory.text, heading, effect.THIS_PROJECT, "starts", state=describe_state(memory))

    lines = []
    for hole in memory.holes:
        # A rule may have several mutes, so none is said to be the only one.
        limits = effect.describe_limits(hole).removeprefix("only ")
        if limits and not hole.exception_id:
            lines.append(f"Muted {plain.one_line(limits)}.")
    heading = "Muted for you, in this project"
    return Subject(memory.id, memory.text, heading, effect.THIS_PROJECT, "stops", lines, ["limits", "off"])


def guarded_subject(memory: Memory, place: str) -> Subject:
    """Return the subject for a rule whose guards were set or removed, with a line for each guard that it has now."""
    guards = guards_of(memory.fields)
    if not guards:
        state = [Detail("old guard", "it has no guard")]
        return Subject(memory.id, memory.text, f"Changed for {place}", place, state=state)

    lines = [describing.describe(guard) for guard in guards]
    return Subject(memory.id, memory.text, f"Guarded in {place}", place, lines=lines, stated_topics=["new guard"])


def describe_past_action(action: str, setting: str | None) -> str:
    """Return a change in history as the user would have typed it, such as `share` or `config hooks_off`."""
    short_names = {name: short_name for short_name, name in ALIASES.items()}
    command = short_names.get(action, action)
    if setting:
        return f"`{command} {setting}`"
    return f"`{command}`"
