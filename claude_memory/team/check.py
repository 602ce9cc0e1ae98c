"""What CI checks of the checked-in rules."""

import difflib
import json
import os
import re
from collections.abc import Iterator
from typing import Any, TypedDict

from claude_memory.core import files, limits
from claude_memory.core.calls import ToolCall
from claude_memory.core.errors import Unusable
from claude_memory.core.memory import guards_of, may_clash
from claude_memory.core.models import Guard, Rule, RulesDocument, SyncSettings
from claude_memory.core.projects import Checkout
from claude_memory.guards.evaluator import Judge, Verdict
from claude_memory.recall import staleness
from claude_memory.rules import publish, targets
from claude_memory.store.rules_file import Problem, RulesFile
from claude_memory.team import repository
from claude_memory.team.repository import RULES_PATH
from claude_memory.text import conflicts, plain, redact, sameness


class Finding(TypedDict):
    kind: str
    id: str | None
    message: str
    file: str
    line: int


def check(project: Checkout, against: str | None = None) -> list[Finding]:
    base = repository.fork_point(project, against) if against else None
    try:
        file = RulesFile.load(project.rules_file, project.root)
    except Unusable as error:
        return [_from_error(project, "invalid", error)]
    findings: list[Finding] = [
        {"kind": kind, "id": None, "message": message, "file": RULES_PATH, "line": line}
        for line, message, kind in (*file.problems, *_of_document(file))
    ]
    for kind, identifier, message in _of_rules(project, file):
        if kind not in file.rules[identifier].get("waive", ()):
            line = file.line_of_rule(identifier) if len(findings) < 100 else 1
            findings.append(
                {
                    "kind": kind,
                    "id": identifier,
                    "message": f'{message} If that is intended, add "waive": ["{kind}"] to the rule.',
                    "file": RULES_PATH,
                    "line": line,
                }
            )
    if not file.problems:
        findings += _of_blocks(project, file)
    return findings + (list(_violations(project, file, base)) if base else [])


def _from_error(project: Checkout, kind: str, error: Unusable) -> Finding:
    text = str(error).replace(project.root + "/", "")
    place = re.match(r"(.+?):(\d+): (.*)", text)
    return {
        "kind": kind,
        "id": None,
        "message": place[3] if place else text,
        "file": place[1] if place else RULES_PATH,
        "line": int(place[2]) if place else 1,
    }


def _of_document(file: RulesFile) -> Iterator[Problem]:
    """Unknown keys are welcome, unless one looks like a slip for a key that is missing."""
    outside = {name: value for name, value in file.document.items() if name != "rules"}
    if redact.value(outside) != outside:
        yield Problem(1, "The file holds a credential outside its rules. Remove it, and revoke it.", "secret")
    objects: list[tuple[Any, Any, str | None]] = [
        (file.document, RulesDocument, None),
        (file.document.get("sync_settings"), SyncSettings, None),
    ]
    objects += [one for key, rule in file.rules.items() for one in ((rule, Rule, key), (rule.get("guard"), Guard, key))]
    for given, model, key in objects:
        for name in given.keys() - model.__annotations__.keys() if isinstance(given, dict) else ():
            if meant := difflib.get_close_matches(name.lower(), model.__annotations__.keys() - given.keys(), 1, 0.8):
                yield Problem(
                    file.line_of_rule(key) if key else 1, f"{name!r} is not a known key. Did you mean {meant[0]!r}?"
                )


def _of_rules(project: Checkout, file: RulesFile) -> Iterator[tuple[str, str, str]]:
    texts = {key: rule["rule"] for key, rule in file.rules.items()}

    def shown(key: str) -> str:
        return f'"{plain.line(redact.text(texts[key]), 100)}"'

    def waived(key: str, kind: str) -> bool:
        return kind in file.rules[key].get("waive", ())

    first: dict[tuple[str, ...], str] = {}
    for key, rule in file.rules.items():
        if redact.value(rule) != rule:
            yield (
                "secret",
                key,
                "This rule holds a credential or a private span. Remove it, and revoke the credential.",
            )
        earlier = first.setdefault((sameness.key(rule["rule"]), *rule.get("paths", ())), key)
        if earlier != key and not waived(earlier, "duplicate"):
            yield "duplicate", key, f"{shown(key)} repeats rule {earlier[:8]}."
    for one, other in conflicts.pairs({key: conflicts.stance(text).pack() for key, text in texts.items()}):
        if may_clash(file.rules[one], file.rules[other]):
            yield "conflict", other, f"{shown(other)} contradicts {shown(one)} ({one[:8]})."
    for key, reason in staleness.gone(project, texts, strict=True).items():
        yield "missing-file", key, f"{shown(key)}: {reason}."


def _of_blocks(project: Checkout, file: RulesFile) -> Iterator[Finding]:
    try:
        for target in targets.of(file):
            data = files.read(target.path, limits.TARGET_BYTES)
            message = None
            if publish.updated(data, target) != data:
                message = "The block is out of date. Run `claude-memory resolve` and commit the result."
            elif target.ours and data and not files.decode(data, target.path).startswith(target.opening):
                message = "Its front matter was changed. Delete the file, and run `claude-memory resolve`."
            if message:
                yield {
                    "kind": "block",
                    "id": None,
                    "message": message,
                    "file": project.relative(target.path) or target.path,
                    "line": 1,
                }
    except Unusable as error:
        yield _from_error(project, "block", error)


def _violations(project: Checkout, file: RulesFile, base: str) -> Iterator[Finding]:
    watched = [(key, guard) for key, rule in file.rules.items() for guard in guards_of(rule) if "content" in guard]
    if not watched:
        return
    # The rules and their renderings quote what they forbid.
    own = {RULES_PATH, *(project.relative(target.path) for target in targets.of(file))}

    def judged(guard: Guard, path: str, text: str) -> Verdict:
        return Judge(ToolCall("Write", project.root, path=path, content=text), project.root, set()).verdict(guard)

    for path, start, lines in _added(project, base):
        for key, guard in watched if path not in own else ():
            verdict = judged(guard, path, "\n".join(lines))
            if verdict is Verdict.UNDECIDED:
                message = f"The guard's `content` timed out on {path}. Simplify it."
                yield {
                    "kind": "guard",
                    "id": key,
                    "message": message,
                    "file": RULES_PATH,
                    "line": file.line_of_rule(key),
                }
                return
            if verdict is Verdict.FIRED:
                numbers = [number for number, line in enumerate(lines, start) if judged(guard, path, line) is verdict]
                message = f"Breaks the rule: {plain.line(file.rules[key]['rule'])}"
                for number in numbers or [start]:
                    yield {"kind": "violation", "id": key, "message": message, "file": path, "line": number}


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
    for path in (project.git("ls-files", "--others", "--exclude-standard", "-z") or "").split("\0"):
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
