"""Markdown from people and from other tools: instruction files, notes, and exports."""

import os
import re

from claude_memory.rules import block
from claude_memory.sharing.exchange import other_tools
from claude_memory.sharing.exchange.found import Found, Row, beyond, is_active, words
from claude_memory.text import auto_memory_note, front_matter, instruction_file, markdown, plain, redact

_DATE = re.compile(r"(?<!\d)(\d{4})[-_.](\d\d)[-_.](\d\d)(?!\d)")
_DATED_HEADING = re.compile(r"(?m)^#{1,3} \[?(\d{4}-\d\d-\d\d)\]?[ \t]*(.*)$")
_BOLD_FIELD = re.compile(r"\*\*([\w ]+):?\*\*:?[ \t]*((?:(?! \| \*\*).)*)")
_KINDS = ("decision", "preference", "lesson", "workflow")
_OBSERVATION = re.compile(r"\[([^\]\s][^\]]+)\] (.+)")


def read(path: str, text: str) -> Found:
    header, body = front_matter.loose(text)
    name, folder = os.path.basename(path), os.path.basename(os.path.dirname(os.path.abspath(path)))
    if "permalink" in header:
        return _basic_memory(header, body)
    if note := auto_memory_note.of(header, body):
        return _auto_memory(name, note)
    if folder in ("concepts", "decisions", "projects") and "title" in header:
        return _memory_boost(folder, name, header, body)
    if body.lstrip().startswith("# Project Memory Export"):
        return _session_memory(body)
    if body.lstrip().startswith("# Amp Memory Export") or (name == "knowledge.md" and _DATED_HEADING.search(body)):
        return _amp_mem(body)
    if dated := _DATE.search(name) or _DATE.search(str(header.get("date", ""))):
        return Found("dated notes", entries=[{"text": body, "date": "-".join(dated.groups())}])
    if _is_log(body):
        return _log(body)
    return _instructions(path, text)


def _is_log(body: str) -> bool:
    """Whether it is a log: dated sections with no bullets above them, and no undated section of their level."""
    first = _DATED_HEADING.search(body)
    if not first or any(markdown.bullets(body[: first.start()])):
        return False
    level = first[0].partition(" ")[0]
    return all(map(_DATED_HEADING.match, re.findall(rf"(?m)^{level} .*", body)))


def _log(body: str) -> Found:
    found = Found("dated notes")
    for date, title, text in _dated_sections(body):
        found.entries.append({"text": f"## {title}\n{text}" if title else text, "date": date})
    return found


def _dated_sections(body: str) -> list[tuple[str, str, str]]:
    parts = _DATED_HEADING.split(body)[1:]
    return list(zip(parts[::3], parts[1::3], parts[2::3], strict=True))


def _instructions(path: str, text: str) -> Found:
    found = Found("instructions")
    if block.split(text.encode(), path):
        found.skipped.append(f"{path}: the claude-memory block, whose rules are already in rules.json")
    reading = instruction_file.read(text)
    for rule, paths in _paths_by_rule(reading.rules).items():
        found.add(rule, paths=paths)
    for skipped in reading.skipped:
        # Redacted before it is cut, since half a secret is not recognised.
        excerpt = plain.line(redact.text(skipped.text), 60)
        found.skipped.append(f"{path}:{skipped.line}: {excerpt!r} is {skipped.reason}")
    if not found.records and not found.skipped:
        found.skipped.append(f"{path}: it has no rules")
    return found


def _paths_by_rule(rules: list[instruction_file.Statement]) -> dict[str, list[str]]:
    """Each rule's paths. A rule that is given under two scopes is one pattern, which holds in both."""
    merged: dict[str, list[str]] = {}
    for rule in rules:
        known = merged.get(rule.text, rule.paths)
        merged[rule.text] = list(dict.fromkeys(known + rule.paths)) if known and rule.paths else []
    return merged


def _auto_memory(name: str, note: auto_memory_note.AutoMemoryNote) -> Found:
    found = Found("Claude Code auto memory")
    cues = words(beyond(note.text, note.description), "\n")
    # Claude wrote these, with no quote to check.
    found.add(note.text, kind=note.kind, why=note.why, status="claim", cues=cues, auto_memory=name)
    return found


def _basic_memory(header: Row, body: str) -> Found:
    found = Found("basic-memory")
    for _, bullet in markdown.bullets(body):
        if observation := _OBSERVATION.fullmatch(bullet):
            tags = [*words(header.get("tags")), *re.findall(r"(?<!\S)#([\w-]+)", observation[2]), observation[1]]
            kind = next((name for name in (observation[1], header.get("type")) if name in _KINDS), "fact")
            found.add(
                re.sub(r"\s#[\w-]+", "", observation[2]),
                kind=kind,
                tags=list(dict.fromkeys(tags)),
                created_at=header.get("created"),
            )
        else:
            found.skipped.append(f"{header.get('title')}: {plain.line(bullet, 60)!r} is not an observation")
    return found


def _memory_boost(folder: str, name: str, header: Row, body: str) -> Found:
    found = Found("memory-boost")
    detail = plain.line(re.sub(r"(?m)\A\s*# .*$", "", body))
    if name == "idea-shelf.md":
        for _, bullet in markdown.bullets(body):
            dated = _OBSERVATION.fullmatch(bullet)
            found.add(dated[2] if dated else bullet, kind="todo", category="todo", created_at=dated and dated[1])
    elif folder == "projects":
        for _, bullet in markdown.bullets(body):
            found.add(bullet, kind="fact", project=header["title"])
        if not found.records:
            found.skipped.append(f"{name}: a project page with no bullets")
    else:
        found.add(
            header["title"],
            kind="decision" if folder == "decisions" else "lesson",
            active=is_active(header.get("status")),
            key=name.removesuffix(".md"),
            successor=str(header.get("superseded_by") or "").strip("[]'").removesuffix(".md"),
            why=beyond(header["title"], detail),
            tags=words(header.get("applies_when")) + words(header.get("tags")),
            created_at=header.get("created") or header.get("date"),
            last_seen=header.get("updated"),
            **{field: header.get(field) for field in ("review_by", "project")},
        )
    return found


def _fields(text: str) -> Row:
    return {name.lower(): value.strip() for name, value in _BOLD_FIELD.findall(text)}


def _session_memory(body: str) -> Found:
    rows, status = [], "active"
    for level, title, text in re.findall(r"(?ms)^(###?) ([^\n]*)\n(.*?)(?=^###? |\Z)", body):
        if level == "##":
            status = "active" if "active" in title.lower() else "superseded"
        else:
            fields = _fields(text)
            rows.append({"title": title.strip("~ "), "status": status, "created_at": fields.get("date"), **fields})
    return other_tools.session_memory({"decisions": rows})


def _amp_mem(body: str) -> Found:
    rows = [
        {
            "topic": title,
            "ts": date,
            "summary": plain.line(re.sub(r"(?m)^(?:\*\*Type:.*|---)$", "", text)),
            "private": 1,
            **_fields(text),
        }
        for date, title, text in _dated_sections(body)
    ]
    found = other_tools.amp_mem({"observations": rows})
    found.notes.append(
        "amp-mem's Markdown does not say which notes are private, so all are marked private. "
        "Its database or JSON export does say."
    )
    return found
