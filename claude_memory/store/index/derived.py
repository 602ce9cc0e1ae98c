"""The values that the index computes from a pattern: search terms, checksums and lookup keys."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING, Literal, NamedTuple

from claude_memory.core import clock, holding
from claude_memory.core.memory import as_string_list, guards_of, is_users_own, linked_ids_of
from claude_memory.text import globs, mentions, sameness, stances, terms

if TYPE_CHECKING:
    from claude_memory.core.models import Guard, Pattern

_EMBEDDED_CHARACTERS_OF_WHY = 300

LookupKeyKind = Literal[
    "path",  # `literal` is text that a matching path must contain, and `detail` is the glob as a regex
    "link",  # `literal` is the id of a rule that the record supersedes or is an exception to
    "guard",  # `literal` is a word that names what the record's guard stops
    "private",
    "todo",  # the record is an open todo
    "claim",  # the record is active, and is not the user's own
    "question",  # the record is active, and may contradict another
    "moved",  # `literal` is the project that the record was moved from
    "source",  # `literal` is a diary entry or a session that the record cites
    "successor",  # `literal` is the id of the record that superseded this one
    "review",  # `literal` is the day on which the record is due for review
    "mention",  # `literal` is a file, script or make target in the text, and `detail` says which of those it is
]


class LookupKey(NamedTuple):
    """A key by which the index can find a record. Each is a row of the `lookup_keys` table."""

    kind: LookupKeyKind
    literal: str = ""
    detail: str = ""


def search_terms_and_stance(pattern: Pattern) -> tuple[str, str, str]:
    """Return a pattern's main search terms, its secondary search terms, and its packed stance.

    The main terms come from its text, cues, other wordings and alternatives, with " ; " between those parts.
    """
    main_texts = [
        pattern["pattern"],
        *pattern.get("cues", ()),
        *pattern.get("wordings", ()),
        *pattern.get("alternatives", ()),
    ]
    terms_of_each_text = [" ".join(terms.terms_for_indexing(text)) for text in main_texts]
    main_terms = " ; ".join(terms_of_each_text)

    secondary_texts = [
        pattern.get("why", ""),
        pattern.get("outcome", ""),
        *pattern.get("tags", ()),
        *pattern.get("paths", ()),
        *pattern.get("trade_offs", ()),
    ]
    secondary_terms = ""
    if any(secondary_texts):
        secondary_terms = " ".join(terms.terms_for_indexing(" ".join(secondary_texts)))

    return main_terms, secondary_terms, stances.parse_stance(pattern["pattern"]).pack()


def text_to_embed(pattern: Pattern) -> str:
    """Return the text that semantic search embeds for a pattern: its wording, its cues and the start of its reason."""
    reason = pattern.get("why", "")[:_EMBEDDED_CHARACTERS_OF_WHY]
    return " ".join([pattern["pattern"], *pattern.get("cues", ()), reason]).strip()


def embedding_digest(text: str) -> int:
    """Return a 63-bit checksum of a text, which fits an SQLite integer and is the key of the text's stored vector."""
    data = text.encode(errors="replace")
    return (zlib.crc32(data) << 31) ^ zlib.adler32(data)


def wording_keys(pattern: Pattern) -> set[str]:
    """Return the normalised form of each of a pattern's wordings. Two patterns that share one are duplicates."""
    return {sameness.duplicate_key(text) for text in (pattern["pattern"], *pattern.get("wordings", ()))}


def wording_crc(wording_key: str) -> int:
    """Return the checksum under which the index stores a normalised wording."""
    return zlib.crc32(wording_key.encode(errors="replace"))


def wording_crcs(pattern: Pattern) -> set[int]:
    """Return the checksum of each of a pattern's normalised wordings."""
    return {wording_crc(key) for key in wording_keys(pattern)}


def can_rank_without_loading(record: Pattern, *, is_rule: bool) -> bool:
    """True if the brief can rank a record from the index's columns alone.

    It can't if the record is in a block, has a condition, is pinned, or comes from a hand-written instruction file.
    """
    is_in_block = is_rule and "left_out" not in record
    if is_in_block or "pinned" in record or "written_in" in record:
        return False
    return holding.is_unconditional(record)


def lookup_keys(pattern: Pattern) -> list[LookupKey]:
    """Return the keys by which the index can find a pattern, such as its paths, links, guards and sources."""
    keys = []
    included_globs = globs.positive_globs(pattern.get("paths", []))
    for required_text, path_regex in globs.build_matchers(included_globs):
        keys.append(LookupKey("path", required_text, path_regex))
    keys += [LookupKey("link", target_id) for target_id in linked_ids_of(pattern)]
    for guard in guards_of(pattern):
        keys += [LookupKey("guard", word) for word in guarded_words(guard)]

    if pattern.get("private"):
        keys.append(LookupKey("private"))
    if pattern["active"] and pattern.get("kind") == "todo":
        keys.append(LookupKey("todo"))
    if pattern["active"] and not is_users_own(pattern):
        keys.append(LookupKey("claim"))
    if pattern["active"] and "may_contradict" in pattern:
        keys.append(LookupKey("question"))

    if "moved_from" in pattern:
        keys.append(LookupKey("moved", pattern["moved_from"]))
    keys += [LookupKey("source", source) for source in pattern.get("source_diaries", ())]
    if "superseded_by" in pattern:
        keys.append(LookupKey("successor", pattern["superseded_by"]))
    if "review_by" in pattern:
        review_day = clock.iso_timestamp(clock.parse(pattern["review_by"]))[:10]
        keys.append(LookupKey("review", review_day))
    keys += [LookupKey("mention", name, kind) for kind, name, _ in mentions.find_mentions(pattern["pattern"])]
    return keys


def guarded_words(guard: Guard) -> list[str]:
    """Return the words by which a text could name what a guard stops: its programs, or the fixed part of its paths.

    A guard on content gives the empty string, which every text contains.
    """
    if "command" in guard:
        return [_main_word_of_command(command) for command in as_string_list(guard["command"])]
    if "content" in guard:
        return [""]
    return [globs.longest_literal(glob).lower() for glob in globs.positive_globs(guard.get("paths", []))]


def _main_word_of_command(command: str) -> str:
    """Return a command's program in lower case. For git, return the subcommand, as people say "push" for `git push`."""
    words = command.lower().split()
    if words[0] == "git" and len(words) > 1:
        return words[1]
    return words[0]
