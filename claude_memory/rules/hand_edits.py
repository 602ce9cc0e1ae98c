"""Lines in a block that no rule says. Regenerating would erase them, so each becomes a rule or a pattern."""

import contextlib
import json
import os
import re
import zlib
from collections.abc import Iterable

from claude_memory.core import clock, files, limits, projects, records
from claude_memory.core.errors import Unusable
from claude_memory.core.memory import Memory
from claude_memory.core.models import Pattern, Rule
from claude_memory.rules import membership, render, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.rules.targets import Target
from claude_memory.store import journal
from claude_memory.store.change import Change
from claude_memory.store.receipt import Move
from claude_memory.text import globs, redact

_COMMITS_SEARCHED = 200
_LINES_REMEMBERED = 2000


def unknown(lines: list[str], rules: Iterable[Rule]) -> list[str]:
    rules = list(rules)
    texts = {rule["rule"] for rule in rules}
    # The first test spares rendering every rule.
    rest = [line for line in lines if render.text_of(line) not in texts]
    known = {_words(render.line(rule)) for rule in rules} if rest else set()
    return [line for line in rest if _words(line) not in known and any(map(str.isalnum, line))]


def new_rules(file: RulesFile, lines: list[str]) -> list[str]:
    """Those of the unknown lines that read as a rule, and are not left over from one that was deleted or reworded."""
    statements = [line for line in lines if not line.startswith(("#", "<", "|", "```", "~~~"))]
    fitting = [line for line in statements if len(render.text_of(line)) <= limits.PATTERN_CHARACTERS]
    return unknown(fitting, _committed_rules(file)) if fitting else []


def _words(line: str) -> str:
    return render.gist(render.text_of(line))


def _committed_rules(file: RulesFile) -> list[Rule]:
    """The wordings that git has seen, staged or in recent commits."""
    project = projects.find(file.root) if file.root else None
    if not project:
        return []
    patch = "--no-color", "--no-ext-diff", "--no-textconv", "-p", "-U0"
    log = project.git("log", *patch, "-m", f"-n{_COMMITS_SEARCHED}", "--", file.path) or ""
    unstaged = project.git("diff", *patch, "--", file.path) or ""
    rules: list[Rule] = []
    for quoted in set(re.findall(r'"rule"\s*:\s*("(?:[^"\\\n]|\\.)*")', log + unstaged)):
        with contextlib.suppress(ValueError):
            rules.append({"rule": json.loads(quoted)})
    return rules


def remember(change: Change, file: RulesFile, rules: Iterable[Rule]) -> None:
    """Notes what was rendered here, since git knows nothing of a rule that came and went between commits."""
    before = _remembered(change, file)
    fresh = sorted({_checksum(render.line(rule)) for rule in rules}.difference(before))
    if fresh and not change.dry_run:
        with contextlib.suppress(OSError, Unusable):
            os.makedirs(os.path.dirname(_memo(change, file)), mode=0o700, exist_ok=True)
            journal.replace(_memo(change, file), " ".join((before + fresh)[-_LINES_REMEMBERED:]).encode(), private=True)


def _remembered(change: Change, file: RulesFile) -> list[str]:
    with contextlib.suppress(OSError, Unusable):
        return (files.read(_memo(change, file)) or b"").decode(errors="replace").split()
    return []


def _memo(change: Change, file: RulesFile) -> str:
    return change.store.path("cache", f"rendered-{zlib.crc32(os.fsencode(file.path)):08x}")


def _checksum(line: str) -> str:
    return f"{zlib.crc32(_words(line).encode(errors='replace')):08x}"


def keep(change: Change, file: RulesFile, target: Target, lines: list[str]) -> list[Move]:
    strangers = unknown(lines, (*file.before.values(), *file.rules.values()))
    if not strangers:
        return []
    rendered_here = _remembered(change, file)
    typed = [line for line in new_rules(file, strangers) if _checksum(line) not in rendered_here]
    moves = (_kept(change, file, target, line, line in typed) for line in strangers)
    return [move for move in moves if move]


def _kept(change: Change, file: RulesFile, target: Target, line: str, is_typed: bool) -> Move | None:
    text = redact.text(render.text_of(line)).strip()
    if not any(map(str.isalnum, text)) or any(rule["rule"] == text for rule in file.rules.values()):
        return None
    owner = (projects.key_for(file.root) if file.root else None) or ""
    name = os.path.basename(target.path)
    twin = next(iter(change.catalog.worded(text, [owner])), None)
    if twin and twin.id in file.rules:
        return None
    is_left_over = twin and not twin.is_rule and "promoted_at" in twin.fields
    if is_typed and not is_left_over:
        pattern = _promotable(change, twin) or _new_pattern(change, text, owner)
        paths, until = _usable(*render.limits_of(line))
        _make_rule(change, file, pattern, text, paths or targets.scope_of(file, target), until)
        whose = "a checked-in rule of this repository" if file.root else "a rule for every project"
        return Move("promoted", pattern["id"], text, f"typed into the block of {name}; now {whose}")
    if twin := twin or next(iter(change.catalog.worded(text, [""])), None):
        return None if twin.is_rule else Move("left", twin.id, text, "not in rules.json; it is still a pattern")
    why = f"found in the block of {name} but not in rules.json; promote it to put it back"
    return Move("rescued", _new_pattern(change, text, owner)["id"], text, why)


def _promotable(change: Change, twin: Memory | None) -> Pattern | None:
    return change.stored(twin.id) if twin and twin.is_active and not twin.fields.get("private") else None


def _new_pattern(change: Change, text: str, owner: str) -> Pattern:
    pattern = records.new_pattern(text)
    # Two teammates who each take in the line then make one rule, not two.
    if not change.stored(shared_id := records.id_for(text)):
        pattern["id"] = shared_id
    if owner:
        pattern |= {"project": owner, "adopted": True}  # Anyone may have put a line in a repository's block.
    change.notes.setdefault("rescued", []).append(pattern["id"])
    return change.put(pattern)


def _make_rule(change: Change, file: RulesFile, pattern: Pattern, text: str, paths: list[str], until: str) -> None:
    rule: Rule = {"id": pattern["id"], "rule": text, "promoted_at": clock.stamp()}
    if paths:
        rule["paths"] = paths
    if until:
        rule["until"] = until
    file.rules[pattern["id"]] = membership.shareable(rule, file)
    change.put(membership.promoted(pattern, file))


def _usable(paths: list[str], until: str) -> tuple[list[str], str]:
    try:
        for path in paths:
            globs.check(path)
        clock.is_over(until)
    except ValueError:
        return [], ""
    return paths, until
