"""Builds sightings, which say where and when a lesson was said, and finds the patterns that cite the same session."""

import os
import re

from claude_memory.core import clock, projects
from claude_memory.core.memory import Memory
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Line
from claude_memory.learn import quotes
from claude_memory.patterns import adding
from claude_memory.store.change import Change
from claude_memory.store.index.entries import IndexedEntry
from claude_memory.text import plain, redact

_SESSION_UUID = r"[0-9a-f-]{36}"


def sighting_from_entry(diary: Diary, listing: IndexedEntry) -> adding.Occurrence:
    """Return a sighting that cites a diary entry.

    Its aliases are all other names of the entry's session, so that a session counts once however it is cited.
    """
    aliases = [f"diary/{session_entry.name}" for session_entry in diary.of_session(listing.session)]
    if listing.session:
        aliases += [f"session:{listing.session}", listing.session]
    aliases.append(listing.name)

    now = clock.iso_timestamp()
    seen_at = min(listing.updated or now, now)
    return adding.Occurrence(listing.source, aliases, seen_at)


def sighting_from_source_name(source: str | None) -> adding.Occurrence:
    """Return a sighting for a source that has no diary entry: a session id, a Markdown file's path, or free text."""
    clean_source = plain.one_line(redact.redact_text(source or ""), 300)
    if re.fullmatch(_SESSION_UUID, clean_source):
        return adding.Occurrence(f"session:{clean_source}", [clean_source])
    if clean_source.endswith(".md"):
        file_name = os.path.basename(clean_source)
        return adding.Occurrence(clean_source, [file_name, f"diary/{file_name}"])
    return adding.Occurrence(clean_source or None)


def project_where_said(listing: IndexedEntry, line: Line | None) -> str | None:
    """Return the project in which a diary line was said: the project that the line names, or else its entry's."""
    if line and line.project:
        return projects.key_for_name(line.project)
    return listing.project or None


def find_patterns_from_same_session(change: Change, sighting: adding.Occurrence) -> list[Memory]:
    """Return the patterns that cite the sighting's source, under any of its names."""
    source_names = [name for name in (sighting.source, *sighting.aliases) if name]
    return change.catalog.find_citing_sources(source_names)


def has_same_quote(pattern: Memory, sighting: adding.Occurrence) -> bool:
    """True if the pattern has a quote from the sighting's session that contains, or is part of, the new quote."""
    new_quote = quotes.normalize_for_comparison(sighting.quote or "")
    source_names = (sighting.source, *sighting.aliases)
    for stored_sighting in pattern.fields.get("sightings", ()):
        if "quote" in stored_sighting and stored_sighting.get("source") in source_names:
            stored_quote = quotes.normalize_for_comparison(stored_sighting["quote"])
            if new_quote in stored_quote or stored_quote in new_quote:
                return True
    return False
