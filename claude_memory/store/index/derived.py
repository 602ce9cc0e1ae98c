"""What the index computes from a pattern."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING

from claude_memory.core import clock, holding
from claude_memory.core.memory import guards_of, is_users_own, links_of, listed
from claude_memory.text import conflicts, globs, mentions, sameness, terms

if TYPE_CHECKING:
    from claude_memory.core.models import Guard, Pattern


def searchable(pattern: Pattern) -> tuple[str, str, str]:
    """The terms of its text and of each cue, with " ; " between; the terms of its other fields; and its stance."""
    text = [
        pattern["pattern"],
        *pattern.get("cues", ()),
        *pattern.get("wordings", ()),
        *pattern.get("alternatives", ()),
    ]
    notes = [
        pattern.get("why", ""),
        pattern.get("outcome", ""),
        *pattern.get("tags", ()),
        *pattern.get("paths", ()),
        *pattern.get("trade_offs", ()),
    ]
    return (
        " ; ".join(" ".join(terms.of_document(part)) for part in text),
        " ".join(terms.of_document(" ".join(notes))) if any(notes) else "",
        conflicts.stance(pattern["pattern"]).pack(),
    )


def meaning(pattern: Pattern) -> str:
    """The text that search by meaning embeds."""
    return " ".join([pattern["pattern"], *pattern.get("cues", ()), pattern.get("why", "")[:300]]).strip()


def digest(pattern: Pattern) -> int:
    return digest_of(meaning(pattern))


def digest_of(text: str) -> int:
    data = text.encode(errors="replace")
    return zlib.crc32(data) << 31 ^ zlib.adler32(data)


def keys(pattern: Pattern) -> set[str]:
    return {sameness.key(text) for text in (pattern["pattern"], *pattern.get("wordings", ()))}


def crc(key: str) -> int:
    return zlib.crc32(key.encode(errors="replace"))


def wordings(pattern: Pattern) -> set[int]:
    return set(map(crc, keys(pattern)))


def is_ordinary(record: Pattern, is_rule: bool) -> bool:
    """Whether the brief can give it its place without reading it. It reads each rule of a block."""
    if is_rule and "left_out" not in record:
        return False
    return holding.is_unconditional(record) and not record.keys() & {"pinned", "written_in"}


def triggers(pattern: Pattern) -> list[tuple[str, str, str]]:
    """The keys by which it can be looked up, as rows of kind, literal and expression.

    For a path: text that a matching one must hold, and its regular expression.
    For a source or a link: its name. For a review: its date. For a mention: the name, and what kind of thing it names.
    """
    paths = pattern.get("paths", [])
    rows = [("path", *prepared) for prepared in globs.prepare(globs.including(paths))]
    rows += [("link", name, "") for name in links_of(pattern)]
    rows += [("guard", word, "") for guard in guards_of(pattern) for word in guarded_words(guard)]
    if pattern.get("private"):
        rows.append(("private", "", ""))
    if pattern["active"] and pattern.get("kind") == "todo":
        rows.append(("todo", "", ""))
    if pattern["active"] and not is_users_own(pattern):
        rows.append(("claim", "", ""))
    if pattern["active"] and "may_contradict" in pattern:
        rows.append(("question", "", ""))
    if "moved_from" in pattern:
        rows.append(("moved", pattern["moved_from"], ""))
    rows += [("source", source, "") for source in pattern.get("source_diaries", ())]
    if "superseded_by" in pattern:
        rows.append(("successor", pattern["superseded_by"], ""))
    if "review_by" in pattern:
        rows.append(("review", clock.stamp(clock.parse(pattern["review_by"]))[:10], ""))
    rows += [("mention", name, kind) for kind, name, _ in mentions.find(pattern["pattern"])]
    return rows


def guarded_words(guard: Guard) -> list[str]:
    """A rule can name what this guard stops only if its text holds one of these. Any text holds the empty one."""
    if "command" in guard:
        commands = [command.lower().split() for command in listed(guard["command"])]
        # People say "push" for `git push`.
        return [words[1] if words[0] == "git" and words[1:] else words[0] for words in commands]
    if "content" in guard:
        return [""]
    return [globs.literal(glob).lower() for glob in globs.including(guard.get("paths", []))]
