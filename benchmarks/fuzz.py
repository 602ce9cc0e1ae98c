"""Feeds the parsers seeded mutations of valid inputs, in turn, in one process.

A finding is an exception other than a refusal, a broken invariant, or an input that takes over a second of CPU.

usage: python benchmarks/fuzz.py SECONDS [NAME…]    (seconds of CPU for each)
"""

import contextlib
import json
import os
import random
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from urllib.parse import quote

from claude_memory.clients import patches, transcripts
from claude_memory.core import remote_aliases, remotes
from claude_memory.core.errors import BadInput, Unusable
from claude_memory.core.known_projects import KnownProjects
from claude_memory.diary import digest, entry
from claude_memory.guards.shell.command import Command
from claude_memory.learn import applying
from claude_memory.rules import render
from claude_memory.sharing.exchange import hookify
from claude_memory.sharing.sync.snapshot import MARKER, Codec, Snapshot
from claude_memory.text import instruction_file

AT = "2030-03-01T12:00:00Z"
TURN_SECONDS, SLOW_SECONDS, LONGEST = 0.25, 1, 8000
PIECES = [
    *"\"'`\\$(){}[]<>|&;#@:/?*=-!%,. \t\n\r\0é\u2028\ufeff😀²",
    *r"$( ${ $(( << <<- && $' \x \U99999999 <!-- --> ``` --- (?i) {99999999999} null [] 1e999 &a *a".split(),
    "9" * 30,
]
VALUES = [None, True, -1, 1.5, "", "x", [], [1], [[]], {}, {"a": None}, {"a": "x"}, {"a": []}, {"a": {"b": 1}}]
BASH = [
    "cd web && FOO=1 sudo -u me git -C .. push --force origin main 2>&1 | tee log",
    "cat > note <<'END'\nFix it\nEND\ngit commit -F note",
    'for f in *.py; do sed -i "s/a/b/" "$f"; done; echo $(npm test) `date` ${x:-y} $((1+2)) >> out',
    "bash -lc 'rm -rf {a,b}' || (timeout 5 env -S 'uv run pytest' &); printf $'a\\x41\\n' > f",
    "case $x in a) cp a b;; esac; f() { find . -exec rm {} \\; ; }; if [[ -f a ]]; then xargs -n1 mv <(ls); fi",
]
POWERSHELL = [
    "Set-Location web; git push --force; if ($?) { npm test } else { Remove-Item -Recurse -Force a }",
    "@'\nFix it\n'@ | Set-Content -Path note; & 'git.exe' commit -F note 2>&1 > \"$env:TEMP\\a\"",
    'pwsh -Command "rm `"a b`"" <# note #>; cmd /c del a; ls | % { Out-File $_ }; pwsh -EncodedCommand bABzAA==',
]
INSTRUCTIONS = [
    "---\npaths: [src/**, '*.{a,b}']\n---\n# Rules\n## In `src/api/`\n- Never push\n  - to main\n\nAlways **test**.\n",
    "## Commands\nRun these:\n```bash\n# Build\nmake \\\n all\nnpm test # tests\n```\n> Use tabs\n\n    ls -l\n",
    "| Do | Avoid |\n|---|---|\n| a | `b` |\n\n<important>\n1. Sign tags:\n   - always\n</important>\n<!-- c -->\n",
    '---\nglobs: "src/*.py"\n---\nUse tabs\n',
    "Title\n===\n<!-- claude-memory:begin -->\n- x\n<!-- claude-memory:end -->\n- [ ] task\n- [a](b)\n",
]
HOOKIFY = [
    '---\nname: rm\nenabled: true\nevent: bash\npattern: "rm\\s+-rf"\naction: block\n---\n# Stop\n- Ask first\n',
    "---\nname: log\nevent: file\nconditions:\n  - field: file_path\n    pattern: \\.(j|t)sx?$\n"
    "  - field: new_text\n    operator: contains\n    pattern: console.log\n---\n**Use** the logger\n",
]
LESSONS = [
    "lessons:\n- text: Use uv\n  leads: [1, 2]\n  cues: [pip]\n  paths: ['*.py']\n  guard: {command: pip}\n",
    '[{"text": "Use uv", "leads": 1, "global": true, "why": "Speed", "same_as": "00123e45"}]',
]
PROJECTS = '{"checkouts": {"/a": ["h.x/a", "1"]}, "renamed": {"/a": "h.x/a", "h.x/a": "h.x/b", "h.x/b": "h.x/a"}}'
ENTRY = f"""# Session
**Date**: 2030-03-01
**Time**: 12:00:00
**Session ID**: s1
**Project**: /shop
<!-- captured 10 {AT} open v2: ran it -->

## In the user's words

- Use uv. Not pip <!-- in h.x/a <!-- said {AT} ab12 -->
  - After: ran pip <!-- after -->
- `make` failed: no rule <!-- failed {AT} -->
- Task: ship <!-- task {AT} -->
"""
PATTERN = {"id": "a", "pattern": "Sign tags", "category": "preferences", "source_diaries": [], "confidence": 0.8}
PATTERN |= {"created_at": AT, "last_seen": AT, "occurrences": 3, "active": True}
REMOTE = Codec().encode(
    Snapshot(
        patterns={"a": PATTERN},
        rules={"a": {"id": "a", "rule": "Sign tags", "pattern_id": "a", "promoted_at": AT}},
        edits={"patterns a": {"pattern": AT}},
        renamed={"h.x/a": "h.x/b"},
        machines={"m": 1},
        logs={"reflections/processed.log": ["a.md | 2030-03-01"]},
    )
)


def mutated(chance, seeds):
    text = chance.choice(seeds)
    for _ in range(chance.choice((1, 1, 2, 3, 8))):
        start = chance.randint(0, len(text))
        end = start + chance.choice((0, 0, 1, 2, 5, 20))
        other = chance.choice(seeds)[chance.randrange(60) :][: chance.randrange(40)]
        piece = chance.choice(("", other, text[start:end] * 2, *chance.choices(PIECES, k=3)))
        text = text[:start] + piece * (chance.choice((30, 1500)) if chance.random() < 0.01 else 1) + text[end:]
    return text[:LONGEST]


def reshaped(chance, value):
    """One part of a JSON value gets another type."""
    if isinstance(value, dict | list) and value and chance.random() < 0.75:
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = reshaped(chance, value[key])
        return value
    return chance.choice(VALUES)


def mutated_json(chance, text):
    if chance.random() < 0.5 and text.startswith("{"):
        return json.dumps(reshaped(chance, json.loads(text)))
    return mutated(chance, [text])


def check_command(text, is_powershell=False):
    command = Command(text, is_powershell)
    assert command.is_complete in (True, False)
    assert all(isinstance(write.path, str) for write in command.writes)
    for wanted in ("git push --force", "git commit", "rm -rf", "npm test"):
        running = command.running(wanted)
        assert set(command.attempts(wanted)) <= set(running)
        for found in running:
            assert command.is_followed(found) in (True, False)
            command.is_excused(found, "--dry-run")


def check_instructions(text):
    reading, lines = instruction_file.read(text), text.count("\n") + text.count("\r") + 1
    assert all(1 <= part.line <= lines for part in (*reading.rules, *reading.skipped))


def check_hookify(text):
    found = hookify.read("hookify.a.local.md", text)
    assert len(found.skipped) <= 1


def url_with_password(chance):
    password = mutated(chance, ["pass-word", "p@ss/w?rd"])
    password = quote(password, safe="") if chance.random() < 0.3 else password
    place = chance.choice(("h.example/a/b.git", "h.example:8443/scm/a/b/", "[::1]/a", "h.example/a?x=1"))
    scheme, user = chance.choice(("https", "ssh", "git+https")), chance.choice(("me", "", "a@b.c"))
    return f"{scheme}://{user}:{password}@{place}", f"{scheme}://{place}"


def check_remote(urls):
    with_password, without = urls
    assert remotes.name(with_password) == remotes.name(without)


def check_projects(text):
    known = KnownProjects(text.encode())
    for name in list(known.renamed):
        key = known.current(name)
        assert known.current(key) == key or not key
        known.folders(key)
    known.note("/a", "h.x/c", "1", "h.x/c")
    assert KnownProjects(known.render()).key("/a", "", "1", str) == known.key("/a", "", "1", str)


def check_entry(text):
    read = entry.Entry("2030-03-01-session-1.md", text)
    assert read.digest and isinstance(read.title() + read.project, str)
    assert not entry.Entry(read.name, entry.defused(text)).lines
    entry.without_projects(read, lambda _: True)
    longer = entry.extended(read.text, [entry.Line("said", "One more", AT, "m")], 99, AT, True)
    assert "One more" in [line.text for line in entry.Entry(read.name, longer).prompts]


def check_proposals(text):
    with contextlib.suppress(BadInput):
        assert all(applying.checked(item).leads for item in applying.proposed_items(text))


def remote_files(chance):
    path = chance.choice([MARKER, *REMOTE])
    return {path: mutated_json(chance, REMOTE[path].decode()).encode()}


def check_sync(changed):
    try:
        read = Codec().decode(REMOTE | changed, {})
    except (ValueError, RecursionError, Unusable):  # sync-store reports these as a damaged remote
        return
    assert all(isinstance(part, dict) for name, part in vars(read).items() if name not in ("since", "has_links"))
    assert all(isinstance(number, int) for number in read.machines.values())
    assert all(isinstance(name, str) for name in read.renamed.values())
    assert all(isinstance(at, str) for times in read.edits.values() for at in times.values())
    assert Codec().decode(Codec().encode(read), {}).patterns.keys() == read.patterns.keys()


PATCH = "*** Begin Patch\n*** Add File: a\n+x\n*** Update File: b\n*** Move to: c\n@@ f\n k\n-o\n+n\n*** End Patch\n"
SSH = 'Include none/*\nHost work *-home !x # two\n\tHostName="%h.example"\nMatch all\n'
LIMITED = "- Use npm (in `a/`, `b/`; not in `c/`; until 2030-03-01)"
COMMAND = {"command": "npm ci", "dir_path": "a", "path": "a", "file_path": "a"}
ITEMS = [
    {"type": "UserMessage", "content": [{"text": "hi"}]},
    {"type": "CommandExecution", "command": ["sh", "ls"], "cwd": "file:///a%20b", "exit_code": 1},
    {"type": "FileChange", "changes": {"a": {"type": "update", "unified_diff": "@@\n-a\n+b"}}},
]
RESULT = [{"functionResponse": {"response": {"output": "Exit Code: 2"}}}]
# The opening of each client's transcript, and records that may follow it.
AGENTS = {
    "codex": (
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/a"}},
        [{"timestamp": AT, "type": "event_msg", "payload": {"type": "item_completed", "item": one}} for one in ITEMS],
    ),
    "gemini": (
        {"sessionId": "s", "projectHash": "0"},
        [
            {"id": "1", "type": "user", "content": [{"text": "hi"}]},
            {
                "id": "2",
                "type": "gemini",
                "toolCalls": [
                    {"id": "c", "name": "run_shell_command", "args": COMMAND, "status": "success", "result": RESULT}
                ],
            },
        ],
    ),
    "copilot": (
        {"type": "session.start", "data": {"sessionId": "s", "context": {"cwd": "/a"}}},
        [
            {"type": "user.message", "id": "1", "data": {"content": "hi"}},
            {
                "type": "tool.execution_start",
                "id": "2",
                "data": {"toolCallId": "c", "toolName": "bash", "arguments": COMMAND},
            },
            {"type": "tool.execution_complete", "id": "3", "data": {"toolCallId": "c", "result": {"content": "x"}}},
        ],
    ),
}


def agent_records(chance):
    opening, records = AGENTS[chance.choice(list(AGENTS))]
    lines = [mutated_json(chance, line) if chance.random() < 0.6 else line for line in map(json.dumps, records)]
    return [json.dumps(opening), *lines]


def written(name, text):
    path = os.path.expanduser(f"~/{name}")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8", errors="replace") as file:
        file.write(text)
    return path


def check_agent(lines):
    path = written("transcript.jsonl", "\n".join(lines) + "\n")
    digest.lines(transcripts.read(path, calls=True), "/a")
    transcripts.growth(path, 0)


def check_alias_and_limits(given):
    written(".ssh/config", given[0])
    remote_aliases.resolved("git@work:acme/shop", "/a", str, [])
    render.limits_of(given[1])
    render.text_of(given[1])


TARGETS = {
    "bash": (lambda chance: mutated(chance, BASH), check_command),
    "powershell": (lambda chance: mutated(chance, POWERSHELL), lambda text: check_command(text, True)),
    "instructions": (lambda chance: mutated(chance, INSTRUCTIONS), check_instructions),
    "hookify": (lambda chance: mutated(chance, HOOKIFY), check_hookify),
    "remotes": (url_with_password, check_remote),
    "projects": (lambda chance: mutated_json(chance, PROJECTS), check_projects),
    "entry": (lambda chance: mutated(chance, [ENTRY]), check_entry),
    "proposals": (lambda chance: mutated(chance, LESSONS), check_proposals),
    "sync": (remote_files, check_sync),
    "agents": (agent_records, check_agent),
    "patches": (lambda chance: mutated(chance, [PATCH]), lambda text: patches.call("/shop", text)),
    "aliases": (lambda chance: (mutated(chance, [SSH]), mutated(chance, [LIMITED])), check_alias_and_limits),
}


class TooSlow(BaseException):
    """Not an Exception, which a parser might absorb."""


def interrupt(*_):
    raise TooSlow


def finding(check, given):
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, SLOW_SECONDS)
        check(given)
    except (Exception, TooSlow) as error:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        frames = traceback.extract_tb(error.__traceback__)
        last = ([one for one in frames if "claude_memory" in one.filename] or frames)[-1]
        return f"{type(error).__name__} at {os.path.basename(last.filename)}:{last.lineno}"
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return None


def fuzz(seconds, names):
    chances = {name: random.Random(name) for name in names}
    inputs, spent, findings = Counter(), Counter(), set()
    while min(spent[name] for name in names) < seconds:
        name = min(names, key=spent.__getitem__)
        (make, check), start = TARGETS[name], time.process_time()
        while time.process_time() < start + TURN_SECONDS:
            given = make(chances[name])
            inputs[name] += 1
            if (found := finding(check, given)) and (name, found) not in findings:
                findings.add((name, found))
                print(f"{name}, input {inputs[name]}: {found}: {given!r}", flush=True)
        spent[name] += time.process_time() - start
    for name in names:
        print(f"{name}: {spent[name]:.1f} s of CPU, {inputs[name]:,} inputs")
    return findings


def main(seconds, *names):
    signal.signal(signal.SIGVTALRM, interrupt)
    warnings.simplefilter("ignore")  # `re` warns about some mutated patterns
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()
        os.environ["HOME"] = home
        return bool(fuzz(float(seconds), names or list(TARGETS)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
