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
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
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
from claude_memory.sharing.sync.snapshot import MARKER_FILE, Snapshot, SnapshotCodec
from claude_memory.text import instruction_file

TIMESTAMP = "2030-03-01T12:00:00Z"
TURN_SECONDS = 0.25  # of CPU for one target, before the next has its turn
SLOW_SECONDS = 1
MAX_INPUT_CHARACTERS = 8000

# What a mutation inserts into text, and what it puts in place of a JSON value.
INSERTED_FRAGMENTS = [
    *"\"'`\\$(){}[]<>|&;#@:/?*=-!%,. \t\n\r\0é\u2028\ufeff😀²",
    *r"$( ${ $(( << <<- && $' \x \U99999999 <!-- --> ``` --- (?i) {99999999999} null [] 1e999 &a *a".split(),
    "9" * 30,
]
REPLACEMENT_JSON_VALUES = [
    None,
    True,
    -1,
    1.5,
    "",
    "x",
    [],
    [1],
    [[]],
    {},
    {"a": None},
    {"a": "x"},
    {"a": []},
    {"a": {"b": 1}},
]

# The valid inputs that are mutated.
BASH_SEEDS = [
    "cd web && FOO=1 sudo -u me git -C .. push --force origin main 2>&1 | tee log",
    "cat > note <<'END'\nFix it\nEND\ngit commit -F note",
    'for f in *.py; do sed -i "s/a/b/" "$f"; done; echo $(npm test) `date` ${x:-y} $((1+2)) >> out',
    "bash -lc 'rm -rf {a,b}' || (timeout 5 env -S 'uv run pytest' &); printf $'a\\x41\\n' > f",
    "case $x in a) cp a b;; esac; f() { find . -exec rm {} \\; ; }; if [[ -f a ]]; then xargs -n1 mv <(ls); fi",
]
POWERSHELL_SEEDS = [
    "Set-Location web; git push --force; if ($?) { npm test } else { Remove-Item -Recurse -Force a }",
    "@'\nFix it\n'@ | Set-Content -Path note; & 'git.exe' commit -F note 2>&1 > \"$env:TEMP\\a\"",
    'pwsh -Command "rm `"a b`"" <# note #>; cmd /c del a; ls | % { Out-File $_ }; pwsh -EncodedCommand bABzAA==',
]
INSTRUCTION_FILE_SEEDS = [
    "---\npaths: [src/**, '*.{a,b}']\n---\n# Rules\n## In `src/api/`\n- Never push\n  - to main\n\nAlways **test**.\n",
    "## Commands\nRun these:\n```bash\n# Build\nmake \\\n all\nnpm test # tests\n```\n> Use tabs\n\n    ls -l\n",
    "| Do | Avoid |\n|---|---|\n| a | `b` |\n\n<important>\n1. Sign tags:\n   - always\n</important>\n<!-- c -->\n",
    '---\nglobs: "src/*.py"\n---\nUse tabs\n',
    "Title\n===\n<!-- claude-memory:begin -->\n- x\n<!-- claude-memory:end -->\n- [ ] task\n- [a](b)\n",
]
HOOKIFY_SEEDS = [
    '---\nname: rm\nenabled: true\nevent: bash\npattern: "rm\\s+-rf"\naction: block\n---\n# Stop\n- Ask first\n',
    "---\nname: log\nevent: file\nconditions:\n  - field: file_path\n    pattern: \\.(j|t)sx?$\n"
    "  - field: new_text\n    operator: contains\n    pattern: console.log\n---\n**Use** the logger\n",
]
LESSON_SEEDS = [
    "lessons:\n- text: Use uv\n  leads: [1, 2]\n  cues: [pip]\n  paths: ['*.py']\n  guard: {command: pip}\n",
    '[{"text": "Use uv", "leads": 1, "global": true, "why": "Speed", "same_as": "00123e45"}]',
]
KNOWN_PROJECTS_SEED = (
    '{"checkouts": {"/a": ["h.x/a", "1"]}, "renamed": {"/a": "h.x/a", "h.x/a": "h.x/b", "h.x/b": "h.x/a"}}'
)
DIARY_ENTRY_SEED = f"""# Session
**Date**: 2030-03-01
**Time**: 12:00:00
**Session ID**: s1
**Project**: /shop
<!-- captured 10 {TIMESTAMP} open v2: ran it -->

## In the user's words

- Use uv. Not pip <!-- in h.x/a <!-- said {TIMESTAMP} ab12 -->
  - After: ran pip <!-- after -->
- `make` failed: no rule <!-- failed {TIMESTAMP} -->
- Task: ship <!-- task {TIMESTAMP} -->
"""
PATTERN = {"id": "a", "pattern": "Sign tags", "category": "preferences", "source_diaries": [], "confidence": 0.8}
PATTERN |= {"created_at": TIMESTAMP, "last_seen": TIMESTAMP, "occurrences": 3, "active": True}
SYNC_REMOTE_FILES = SnapshotCodec().encode(
    Snapshot(
        patterns={"a": PATTERN},
        rules={"a": {"id": "a", "rule": "Sign tags", "pattern_id": "a", "promoted_at": TIMESTAMP}},
        edits={"patterns a": {"pattern": TIMESTAMP}},
        renamed={"h.x/a": "h.x/b"},
        machines={"m": 1},
        logs={"reflections/processed.log": ["a.md | 2030-03-01"]},
    )
)
PATCH_SEED = (
    "*** Begin Patch\n*** Add File: a\n+x\n*** Update File: b\n*** Move to: c\n@@ f\n k\n-o\n+n\n*** End Patch\n"
)
SSH_CONFIG_SEED = 'Include none/*\nHost work *-home !x # two\n\tHostName="%h.example"\nMatch all\n'
BLOCK_LINE_SEED = "- Use npm (in `a/`, `b/`; not in `c/`; until 2030-03-01)"
TOOL_ARGUMENTS = {"command": "npm ci", "dir_path": "a", "path": "a", "file_path": "a"}
CODEX_ITEMS = [
    {"type": "UserMessage", "content": [{"text": "hi"}]},
    {"type": "CommandExecution", "command": ["sh", "ls"], "cwd": "file:///a%20b", "exit_code": 1},
    {"type": "FileChange", "changes": {"a": {"type": "update", "unified_diff": "@@\n-a\n+b"}}},
]
CODEX_PAYLOADS = [{"type": "item_completed", "item": item} for item in CODEX_ITEMS]
GEMINI_RESULT = [{"functionResponse": {"response": {"output": "Exit Code: 2"}}}]
# The opening of each client's transcript, and records that may follow it.
TRANSCRIPT_SEEDS = {
    "codex": (
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/a"}},
        [{"timestamp": TIMESTAMP, "type": "event_msg", "payload": payload} for payload in CODEX_PAYLOADS],
    ),
    "gemini": (
        {"sessionId": "s", "projectHash": "0"},
        [
            {"id": "1", "type": "user", "content": [{"text": "hi"}]},
            {
                "id": "2",
                "type": "gemini",
                "toolCalls": [
                    {
                        "id": "c",
                        "name": "run_shell_command",
                        "args": TOOL_ARGUMENTS,
                        "status": "success",
                        "result": GEMINI_RESULT,
                    }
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
                "data": {"toolCallId": "c", "toolName": "bash", "arguments": TOOL_ARGUMENTS},
            },
            {"type": "tool.execution_complete", "id": "3", "data": {"toolCallId": "c", "result": {"content": "x"}}},
        ],
    ),
}


def mutate_text(rng: random.Random, seeds: list[str]) -> str:
    """Return one of the seeds with a few random slices deleted, doubled, or replaced by other text."""
    text = rng.choice(seeds)
    mutation_count = rng.choice((1, 1, 2, 3, 8))
    for _ in range(mutation_count):
        start = rng.randint(0, len(text))
        end = start + rng.choice((0, 0, 1, 2, 5, 20))
        seed_tail = rng.choice(seeds)[rng.randrange(60) :]
        seed_slice = seed_tail[: rng.randrange(40)]
        fragments = rng.choices(INSERTED_FRAGMENTS, k=3)
        replacement = rng.choice(("", seed_slice, text[start:end] * 2, *fragments))
        if rng.random() < 0.01:
            replacement *= rng.choice((30, 1500))  # Long repeats find deep recursion and slow expressions.
        text = text[:start] + replacement + text[end:]
    return text[:MAX_INPUT_CHARACTERS]


def replace_random_json_part(rng: random.Random, value: Any) -> Any:
    """Return the JSON value with one randomly chosen part, or the whole, replaced by a value of any type."""
    has_parts = isinstance(value, dict | list) and value
    if not has_parts or rng.random() >= 0.75:
        return rng.choice(REPLACEMENT_JSON_VALUES)

    if isinstance(value, dict):
        key = rng.choice(list(value))
    else:
        key = rng.choice(range(len(value)))
    value[key] = replace_random_json_part(rng, value[key])
    return value


def mutate_json(rng: random.Random, text: str) -> str:
    """Return JSON text with either one value replaced, which keeps it valid, or its characters mutated."""
    if rng.random() < 0.5 and text.startswith("{"):
        mutated_value = replace_random_json_part(rng, json.loads(text))
        return json.dumps(mutated_value)
    return mutate_text(rng, [text])


def check_shell_command(text: str, *, is_powershell: bool = False) -> None:
    """Parse a shell command line, and assert that what guards ask about it gets consistent answers."""
    command = Command(text, is_powershell)
    assert command.is_fully_parsed in (True, False)
    assert all(isinstance(write.path, str) for write in command.writes)
    for guarded_command in ("git push --force", "git commit", "rm -rf", "npm test"):
        invocations = command.find_invocations(guarded_command)
        assert set(command.find_real_runs(guarded_command)) <= set(invocations)
        for invocation in invocations:
            assert command.is_followed_by_command(invocation) in (True, False)
            command.matches_exemption(invocation, "--dry-run")


def check_instruction_file(text: str) -> None:
    """Parse an instruction file, and assert that each rule and each skipped part has a line number within it."""
    parsed = instruction_file.parse_instruction_file(text)
    line_count = text.count("\n") + text.count("\r") + 1
    assert all(1 <= part.line <= line_count for part in (*parsed.rules, *parsed.skipped))


def check_hookify_file(text: str) -> None:
    """Parse a hookify rule file, and assert that it is reported as skipped at most once."""
    parsed = hookify.parse_rule_file("hookify.a.local.md", text)
    assert len(parsed.skipped) <= 1


def make_url_with_and_without_password(rng: random.Random) -> tuple[str, str]:
    """Return a git remote's URL with a user and a mutated password, and the same URL without either."""
    password = mutate_text(rng, ["pass-word", "p@ss/w?rd"])
    if rng.random() < 0.3:
        password = quote(password, safe="")
    host_and_path = rng.choice(("h.example/a/b.git", "h.example:8443/scm/a/b/", "[::1]/a", "h.example/a?x=1"))
    scheme = rng.choice(("https", "ssh", "git+https"))
    user = rng.choice(("me", "", "a@b.c"))
    return f"{scheme}://{user}:{password}@{host_and_path}", f"{scheme}://{host_and_path}"


def check_remote_name_ignores_password(urls: tuple[str, str]) -> None:
    url_with_password, url_without_password = urls
    assert remotes.name_from_url(url_with_password) == remotes.name_from_url(url_without_password)


def check_known_projects(text: str) -> None:
    """Parse a file of known projects, and assert that renames end at a stable key and that it survives a rewrite."""
    known_projects = KnownProjects(text.encode())
    for old_name in list(known_projects.renamed):
        key = known_projects.current_name(old_name)
        assert known_projects.current_name(key) == key or not key
        known_projects.folders(key)

    known_projects.record_checkout("/a", "h.x/c", "1", "h.x/c")
    reloaded = KnownProjects(known_projects.serialize())
    assert reloaded.key_for_checkout("/a", "", "1", str) == known_projects.key_for_checkout("/a", "", "1", str)


def check_diary_entry(text: str) -> None:
    """Parse a diary entry, and assert that escaping leaves it no tagged line, and that an added prompt is read back."""
    parsed = entry.Entry("2030-03-01-session-1.md", text)
    assert parsed.content_hash
    assert isinstance(parsed.title() + parsed.project, str)
    assert not entry.Entry(parsed.name, entry.escape_diary_comments(text)).lines
    entry.without_projects(parsed, lambda project: True)

    new_prompt = entry.Line("said", "One more", TIMESTAMP, "m")
    extended_text = entry.with_captured_lines(parsed.text, [new_prompt], 99, TIMESTAMP, is_open=True)
    assert "One more" in [prompt.text for prompt in entry.Entry(parsed.name, extended_text).prompts]


def check_proposed_lessons(text: str) -> None:
    """Parse a model's list of lessons, and assert that each is either refused or cites a lead."""
    with contextlib.suppress(BadInput):
        for item in applying.parse_lesson_list(text):
            assert applying.validate_proposal(item).leads


def mutate_one_sync_file(rng: random.Random) -> dict[str, bytes]:
    """Return the path and the mutated content of one randomly chosen file of a sync remote."""
    path = rng.choice([MARKER_FILE, *SYNC_REMOTE_FILES])
    content = mutate_json(rng, SYNC_REMOTE_FILES[path].decode())
    return {path: content.encode()}


def check_sync_snapshot(changed_files: dict[str, bytes]) -> None:
    """Decode a sync remote with some files changed, and assert that it is refused, or well typed and re-encodable."""
    try:
        snapshot = SnapshotCodec().decode(SYNC_REMOTE_FILES | changed_files, {})
    except (ValueError, RecursionError, Unusable):  # sync-store reports these as a damaged remote
        return

    for name, part in vars(snapshot).items():
        if name not in ("last_change", "has_links"):
            assert isinstance(part, dict)
    assert all(isinstance(number, int) for number in snapshot.machines.values())
    assert all(isinstance(name, str) for name in snapshot.renamed.values())
    for edit_times in snapshot.edits.values():
        assert all(isinstance(edited_at, str) for edited_at in edit_times.values())

    encoded_files = SnapshotCodec().encode(snapshot)
    assert SnapshotCodec().decode(encoded_files, {}).patterns.keys() == snapshot.patterns.keys()


def make_mutated_transcript_lines(rng: random.Random) -> list[str]:
    """Return the lines of a Codex, Gemini or Copilot transcript: a valid opening, then mostly mutated records."""
    client = rng.choice(list(TRANSCRIPT_SEEDS))
    opening_record, records = TRANSCRIPT_SEEDS[client]
    lines = [json.dumps(opening_record)]
    for record in records:
        line = json.dumps(record)
        if rng.random() < 0.6:
            line = mutate_json(rng, line)
        lines.append(line)
    return lines


def write_file_in_home(relative_path: str, text: str) -> str:
    """Write a text file under the home folder, and return its absolute path."""
    path = os.path.expanduser(f"~/{relative_path}")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8", errors="replace") as file:
        file.write(text)
    return path


def check_transcript(lines: list[str]) -> None:
    """Write the lines as a transcript, and read it into diary lines, to see that nothing raises."""
    path = write_file_in_home("transcript.jsonl", "\n".join(lines) + "\n")
    digest.transcript_to_lines(transcripts.read(path, calls=True), "/a")
    transcripts.tokens_added_since(path, 0)


def mutate_ssh_config_and_block_line(rng: random.Random) -> tuple[str, str]:
    return mutate_text(rng, [SSH_CONFIG_SEED]), mutate_text(rng, [BLOCK_LINE_SEED])


def check_ssh_config_and_block_line(texts: tuple[str, str]) -> None:
    """Resolve a host alias with an SSH config, and parse a rule's line of CLAUDE.md, to see that nothing raises."""
    ssh_config, block_line = texts
    write_file_in_home(".ssh/config", ssh_config)
    remote_aliases.resolve_remote_name("git@work:acme/shop", "/a", str, [])
    render.parse_rule_limits(block_line)
    render.parse_rule_text(block_line)


class FuzzTarget(NamedTuple):
    make_input: Callable[[random.Random], Any]
    check: Callable[[Any], object]  # raises if the input reveals a fault


TARGETS = {
    "bash": FuzzTarget(lambda rng: mutate_text(rng, BASH_SEEDS), check_shell_command),
    "powershell": FuzzTarget(
        lambda rng: mutate_text(rng, POWERSHELL_SEEDS), lambda text: check_shell_command(text, is_powershell=True)
    ),
    "instructions": FuzzTarget(lambda rng: mutate_text(rng, INSTRUCTION_FILE_SEEDS), check_instruction_file),
    "hookify": FuzzTarget(lambda rng: mutate_text(rng, HOOKIFY_SEEDS), check_hookify_file),
    "remotes": FuzzTarget(make_url_with_and_without_password, check_remote_name_ignores_password),
    "projects": FuzzTarget(lambda rng: mutate_json(rng, KNOWN_PROJECTS_SEED), check_known_projects),
    "entry": FuzzTarget(lambda rng: mutate_text(rng, [DIARY_ENTRY_SEED]), check_diary_entry),
    "proposals": FuzzTarget(lambda rng: mutate_text(rng, LESSON_SEEDS), check_proposed_lessons),
    "sync": FuzzTarget(mutate_one_sync_file, check_sync_snapshot),
    "agents": FuzzTarget(make_mutated_transcript_lines, check_transcript),
    "patches": FuzzTarget(
        lambda rng: mutate_text(rng, [PATCH_SEED]), lambda text: patches.parse_patch_call("/shop", text)
    ),
    "aliases": FuzzTarget(mutate_ssh_config_and_block_line, check_ssh_config_and_block_line),
}


class TooSlow(BaseException):
    """Raised when one input takes too long. It is not an Exception, which a parser might catch."""


def raise_too_slow(_signal_number: int, _frame: object) -> None:
    raise TooSlow


def run_check_with_time_limit(check: Callable[[Any], object], fuzz_input: Any) -> str | None:
    """Run a check on one input. Return which error it raised and where, TooSlow included, or None if it passed."""
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, SLOW_SECONDS)
        check(fuzz_input)
    except (Exception, TooSlow) as error:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        frames = traceback.extract_tb(error.__traceback__)
        product_frames = [frame for frame in frames if "claude_memory" in frame.filename]
        innermost_frame = (product_frames or frames)[-1]
        return f"{type(error).__name__} at {os.path.basename(innermost_frame.filename)}:{innermost_frame.lineno}"
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return None


def fuzz_targets(seconds_each: float, target_names: Sequence[str]) -> set[tuple[str, str]]:
    """Fuzz the targets in turn, printing each new fault. Return the faults, as pairs of target and description."""
    rngs = {name: random.Random(name) for name in target_names}
    input_counts = dict.fromkeys(target_names, 0)
    cpu_seconds = dict.fromkeys(target_names, 0.0)
    faults = set()
    while min(cpu_seconds.values()) < seconds_each:
        name = min(cpu_seconds, key=cpu_seconds.get)
        target = TARGETS[name]
        turn_start = time.process_time()
        while time.process_time() < turn_start + TURN_SECONDS:
            fuzz_input = target.make_input(rngs[name])
            input_counts[name] += 1
            fault = run_check_with_time_limit(target.check, fuzz_input)
            if fault and (name, fault) not in faults:
                faults.add((name, fault))
                print(f"{name}, input {input_counts[name]}: {fault}: {fuzz_input!r}", flush=True)
        cpu_seconds[name] += time.process_time() - turn_start

    for name in target_names:
        print(f"{name}: {cpu_seconds[name]:.1f} s of CPU, {input_counts[name]:,} inputs")
    return faults


def main(seconds_each: str, *target_names: str) -> bool:
    """Fuzz the named targets, or all, in a scratch home. Return True if any fault was found."""
    signal.signal(signal.SIGVTALRM, raise_too_slow)
    warnings.simplefilter("ignore")  # `re` warns about some mutated patterns
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()
        os.environ["HOME"] = home
        faults = fuzz_targets(float(seconds_each), target_names or list(TARGETS))
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
