"""The blocks and the brief that a session is given: one that would start now, or one in the past."""

import re
from typing import NamedTuple

from claude_memory.core import actor
from claude_memory.core.errors import Unusable
from claude_memory.recall import brief
from claude_memory.rules import block, render
from claude_memory.store.index import database
from claude_memory.store.store import Store
from claude_memory.store.tombstones import Tombstones


class DeliveredText(NamedTuple):
    """A block from an instruction file, or a text that a hook sent."""

    path: str  # empty for a hook's text
    text: str


class SessionStartTexts(NamedTuple):
    blocks: list[DeliveredText]
    brief: str


def texts_for_new_session(store: Store) -> SessionStartTexts:
    """Return the blocks and the brief that a session would be given if it started here now.

    The blocks are read from the instruction files that the client loads, which may differ from the rules files.
    """
    blocks = []
    for path, file_text in store.client.instructions.read_files_loaded_at_start(store.root).items():
        block_text = _extract_block(path, file_text)
        if block_text:
            blocks.append(DeliveredText(path, block_text))

    brief_text = ""
    if store.is_hook_enabled("brief"):
        # It is composed as the hook, which sees nothing private.
        brief_text = database.run_with_repair(store.for_actor(actor.HOOK), brief.compose_brief).text
    return SessionStartTexts(blocks, brief_text)


def _extract_block(path: str, file_text: str) -> str:
    """Return our block in an instruction file, or "" if it has none. With broken markers, return the whole file."""
    try:
        parts = block.split_at_block(file_text.encode(), path)
    except Unusable:
        return file_text  # The client loads a file with broken markers all the same.
    if not parts:
        return ""
    return parts.body.decode().strip()


def texts_given_to_session(store: Store, session: str) -> list[DeliveredText]:
    """Return the blocks and hook texts that a past session was given, from its transcript, with purged text erased."""
    transcript_path = None
    if session:
        transcript_path = store.client.transcripts.find_for_session(session)
    tombstones = Tombstones(store)
    if not transcript_path:
        return []

    delivered = []
    for file_path, text in store.client.transcripts.read_injected_texts(transcript_path):
        if file_path:
            our_text = _extract_rules_by_heading(text)
        elif text.startswith("<claude-memory>"):
            our_text = text
        else:
            continue  # Another tool's hook sent this.
        if our_text:
            delivered.append(DeliveredText(file_path, tombstones.erase_purged_text(our_text, "")))
    return list(dict.fromkeys(delivered))


def _extract_rules_by_heading(loaded_text: str) -> str:
    """Return our block's heading and the bullets under it, from an instruction file as the client loaded it.

    The block's markers can't be used to find it, since the client may drop every comment.
    """
    heading = render.block_template().partition("\n")[0]
    sections = re.findall(rf"(?m)^{re.escape(heading)}\s*(?:^- .*\n?)+", loaded_text)
    return "\n".join(sections).strip()
