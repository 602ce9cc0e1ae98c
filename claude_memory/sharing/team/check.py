"""What CI checks of the checked-in rules."""

import difflib
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from claude_memory.core import clock, files, holding, limits
from claude_memory.core.errors import Unusable
from claude_memory.core.events import ToolCall
from claude_memory.core.finding import Finding
from claude_memory.core.holding import Place, StoredRecords
from claude_memory.core.memory import are_settled, guards_of
from claude_memory.core.models import Guard, Rule, RulesDocument, SyncSettings
from claude_memory.core.places import Held
from claude_memory.core.projects import Checkout
from claude_memory.guards import examples
from claude_memory.guards.judge import Judge, Verdict
from claude_memory.guards.scene import Scene
from claude_memory.recall import staleness
from claude_memory.rules import hand_edits, publish, render, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.sharing.team import repository
from claude_memory.sharing.team.repository import RULES_PATH
from claude_memory.text import conflicts, plain, redact, sameness

ENDED = "ended"  # only a warning, since the calendar must not fail someone's unrelated change
_LOCATED_FINDINGS = 100  # Finding a rule's line means a pass over the file.


def check(project: Checkout, against: str | None = None) -> list[Finding]:
    base = repository.fork_point(project, against) if against else None
    if project.holds_the_store:
        return []
    try:
        file = repository.rules_now(project)
    except Unusable as error:
        return [_from_error(project, "invalid", error)]
    findings = [Finding(kind, message, file=RULES_PATH, line=line) for line, message, kind in file.problems]
    findings += _of_document(file)
    for kind, identifier, fault in _of_rules(project, file):
        if kind not in file.rules[identifier].get("waive", ()):
            line = file.line_of_rule(identifier) if len(findings) < _LOCATED_FINDINGS else 1
            message = f'{fault} If that is intended, add "waive": ["{kind}"] to the rule.'
            findings.append(Finding(kind, message, id=identifier, file=RULES_PATH, line=line))
    findings += _ended(file)
    if not file.problems:
        findings += _of_blocks(project, file)
    if base:
        findings += _violations(project, file, base)
    return findings


def _ended(file: RulesFile) -> Iterator[Finding]:
    ended = [key for key, rule in file.rules.items() if clock.is_over(rule.get("until"))]
    for key in ended[:_LOCATED_FINDINGS]:
        rule = file.rules[key]
        message = (
            f'"{plain.line(redact.text(rule["rule"]), 100)}" ended on {rule["until"][:10]}. '
            f"Run `claude-memory forget {key[:8]}`, or give it a later `until`."
        )
        yield Finding(ENDED, message, id=key, file=RULES_PATH, line=file.line_of_rule(key))


def _from_error(project: Checkout, kind: str, error: Unusable) -> Finding:
    text = str(error).replace(os.path.join(project.root, ""), "")
    if place := re.match(r"(?P<file>.+?):(?P<line>\d+): (?P<message>.*)", text):
        return Finding(kind, place["message"], file=place["file"].replace(os.sep, "/"), line=int(place["line"]))
    return Finding(kind, text, file=RULES_PATH, line=1)


def _of_document(file: RulesFile) -> Iterator[Finding]:
    outside = {name: value for name, value in file.document.items() if name != "rules"}
    if redact.value(outside) != outside:
        message = "The file holds a credential outside its rules. Remove it, and revoke it."
        yield Finding("secret", message, file=RULES_PATH, line=1)
    for message in (*_slips(file.document, RulesDocument), *_slips(file.document.get("sync_settings"), SyncSettings)):
        yield Finding("invalid", message, file=RULES_PATH, line=1)
    for key, rule in file.rules.items():
        in_guards = [message for guard in guards_of(rule) for message in _slips(guard, Guard)]
        for message in (*_slips(rule, Rule), *in_guards):
            yield Finding("invalid", message, file=RULES_PATH, line=file.line_of_rule(key))
        for failure in (one for guard in guards_of(rule) for one in examples.failures(guard)):
            message = f"This guard fails its own example. {redact.text(failure)}"
            yield Finding("guard", message, id=key, file=RULES_PATH, line=file.line_of_rule(key))


def _slips(given: object, model: Any) -> Iterator[str]:
    """Unknown keys are welcome, unless one looks like a slip for a key that is missing."""
    if not isinstance(given, dict):
        return
    known = model.__annotations__.keys()
    for name in sorted(given.keys() - known):
        if meant := difflib.get_close_matches(name.lower(), known - given.keys(), n=1, cutoff=0.8):
            yield f"{name!r} is not a known key. Did you mean {meant[0]!r}?"


def _of_rules(project: Checkout, file: RulesFile) -> Iterator[tuple[str, str, str]]:
    """The kind, the rule's id and the message of each fault that a rule may waive."""
    texts = {key: rule["rule"] for key, rule in file.rules.items()}

    def shown(key: str) -> str:
        return f'"{plain.line(redact.text(texts[key]), 100)}"'

    first: dict[tuple[str, ...], str] = {}
    for key, rule in file.rules.items():
        if redact.value(rule) != rule:
            message = "This rule holds a credential or a private span. Remove it, and revoke the credential."
            yield "secret", key, message
        earlier = first.setdefault((sameness.key(rule["rule"]), *rule.get("paths", ())), key)
        if earlier != key and "duplicate" not in file.rules[earlier].get("waive", ()):
            yield "duplicate", key, f"{shown(key)} repeats rule {earlier[:8]}."
    for one, other in conflicts.pairs({key: conflicts.stance(text).pack() for key, text in texts.items()}):
        pair = file.as_patterns([one, other])
        # Different paths are how one says "here, but not there".
        is_for_the_same_paths = set(pair[one].get("paths", ())) == set(pair[other].get("paths", ()))
        if is_for_the_same_paths and not are_settled(pair[one], pair[other]):
            yield "conflict", other, f"{shown(other)} contradicts {shown(one)} ({one[:8]})."
    for key, reason in staleness.gone(project, texts, strict=True).items():
        yield "missing-file", key, f"{shown(key)}: {reason}."


def _of_blocks(project: Checkout, file: RulesFile) -> Iterator[Finding]:
    try:
        for target in targets.of(file):
            data = files.read(target.path, limits.TARGET_BYTES)
            if not publish.is_current(data, target):
                for message in _block_faults(file, publish.body_lines(data, target.path)):
                    yield Finding("block", message, file=project.relative(target.path) or target.path, line=1)
    except Unusable as error:
        yield _from_error(project, "block", error)


class _AtBase(Scene):
    def __init__(self, project: Checkout, base: str) -> None:
        super().__init__(project.root)
        names = (project.git("ls-tree", "-r", "-z", "--name-only", base) or "").split("\0")
        self._files = {os.path.normpath(os.path.join(project.root, name)) for name in names}

    def exists(self, path: str) -> bool:
        return os.path.normpath(path) in self._files

    def text(self, path: str) -> str:
        """Nothing, since the lines that are judged are all new."""
        return ""


def _shows_in_a_diff(guard: Guard) -> bool:
    """A diff shows what was written, but not what was run or asked for."""
    needs_a_session = any(name in guard for name in ("command", "tool", "on", "requires", "unless_asked"))
    return not needs_a_session and any(guard.get(name) for name in ("content", "lacks", "new_files"))


def _block_faults(file: RulesFile, lines: list[str]) -> list[str]:
    added = hand_edits.new_rules(file, hand_edits.unknown(lines, file.rules.values()))
    texts = [plain.line(redact.text(render.text_of(line)), 100) for line in added]
    fix = "Run `claude-memory resolve` and commit the result."
    faults = [
        f'"{text}" is in the block but not in rules.json. A typed line becomes a team rule. {fix}' for text in texts
    ]
    return faults or [f"The block is out of date. {fix}"]


def _violations(project: Checkout, file: RulesFile, base: str) -> Iterator[Finding]:
    rules = StoredRecords({}, [(Held.HERE, file.as_patterns(file.rules))])
    memories = holding.what_holds(rules, Place(), clock.local_day()).values()
    watched = [(memory.id, guard) for memory in memories for guard in memory.guards if _shows_in_a_diff(guard)]
    if not watched:
        return
    # The rules and their renderings quote what they forbid.
    own = {RULES_PATH, *(project.relative(target.path) for target in targets.of(file))}

    scene = _AtBase(project, base)

    def judged(guard: Guard, path: str, text: str) -> Verdict:
        return Judge(ToolCall.write(project.root, path, text), scene).verdict(guard)

    for path, start, lines in _added(project, base):
        if path in own:
            continue
        for key, guard in watched:
            if "lacks" in guard and scene.exists(os.path.join(project.root, path)):
                continue  # What is wanted may be in the lines that did not change.
            verdict = judged(guard, path, "\n".join(lines))
            if verdict is Verdict.UNDECIDED:
                message = f"The guard's `content` timed out on {path}. Simplify it."
                yield Finding("guard", message, id=key, file=RULES_PATH, line=file.line_of_rule(key))
                return
            if verdict is Verdict.FIRED:
                numbers = (
                    [number for number, line in enumerate(lines, start) if judged(guard, path, line) is verdict]
                    if "content" in guard
                    else []
                )
                message = f"Breaks the rule: {plain.line(file.rules[key]['rule'])}"
                for number in numbers or [start]:
                    yield Finding("violation", message, id=key, file=path, line=number)


def _added(project: Checkout, base: str) -> Iterator[tuple[str, int, list[str]]]:
    """Each run of lines added since `base`: the file, its first line's number, and the lines."""
    options = (
        "-U0",
        "--text",
        "--no-color",
        "--no-ext-diff",
        "--no-textconv",
        "--find-renames",
        "--src-prefix=a/",
        "--dst-prefix=b/",
        "--inter-hunk-context=0",
    )
    output = project.git("diff", *options, base, "--")
    if output is None:
        raise Unusable(f"`git diff {base[:12]}` failed. Run it to see why.")
    for section in re.split(r"(?m)^diff --git ", output)[1:]:
        header, *hunks = re.split(r"(?m)^@@ -[\d,]+ \+(\d+)[\d,]* @@.*\n", section)
        if "\0" in section:
            continue
        if name := re.search(r'(?m)^\+\+\+ ("b/.*"|b/[^\t\n]*)', header):
            path = _unquoted(name[1])[2:]
            for start, body in zip(hunks[::2], hunks[1::2], strict=True):
                yield path, int(start), [line[1:].rstrip("\r") for line in body.split("\n") if line.startswith("+")]
    for path in repository.paths_from(project, "ls-files", "--others", "--exclude-standard"):
        full = os.path.join(project.root, path)
        is_text = (
            project.relative(path) == path and os.path.isfile(full) and os.path.getsize(full) <= limits.TARGET_BYTES
        )
        if is_text and b"\0" not in (data := files.read(full) or b""):
            yield path, 1, [line.decode(errors="replace") for line in data.splitlines()]


def _unquoted(name: str) -> str:
    try:
        return str(json.loads(name)) if name.startswith('"') else name
    except ValueError:
        return name[1:-1]
