"""Aggregates over transcripts. No prompt, command line or home path is in the result, so it is safe to paste."""

import os
import re
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from claude_memory.claude_code import corpus, transcripts
from claude_memory.claude_code.failures import cause, signature
from claude_memory.index.catalog import DOC
from claude_memory.index.diary import Diary
from claude_memory.store.store import Store
from claude_memory.text import redact

_TOP = 10
_LOOP = 3
_HOME = os.path.expanduser("~")
_PROGRAM = re.compile(
    r"\s*(?:(?:cd|export|source|\.) [^&;\n]*(?:&&|;|\n)\s*|\w+=(?:\"[^\"]*\"|"
    r"'[^']*'|[^\s\"']*)\s+|sudo |\()*(?:[\w./~-]*/)?([\w.+-]{1,30})(?![^\s;)])"
)


class _Call(NamedTuple):
    identity: str
    tool: str
    failed: bool
    subject: str  # a command's program, or a file that was read before in this session
    repeats: int  # of this very call, in a row
    fault: str  # the signature of a failed command


def _calls(path: str) -> tuple[transcripts.Transcript, list[tuple[Any, ...]]]:
    transcript = transcripts.read(path, words=False, loads=corpus.fast_loads())
    calls, read, previous, repeats = [], set(), None, 0
    for event in transcript.events:
        this = event.tool, event.text, event.content
        repeats = repeats + 1 if this == previous and event.text else 1
        previous, subject = this, ""
        if event.tool == "Bash":
            subject = found[1] if (found := _PROGRAM.match(event.text, 0, 1000)) else "(other)"
        elif event.tool == "Read":
            subject = _shareable(event.text, event.cwd) if event.text in read else ""
            read.add(event.text)
        fault = signature(cause(event.error)) if event.tool == "Bash" and event.has_failed else ""
        calls.append((event.uuid, event.tool, event.has_failed, subject, repeats, fault))
    transcript.events = []
    return transcript, calls


def _shareable(path: str, folder: str) -> str:
    """From the working folder, unless that is a home folder or lies above one."""
    home = re.match(r".*?[/\\](?:home|Users)[/\\][^/\\]+|/root", path)
    is_below = len(folder) > max(home.end() if home else 1, len(_HOME) if path.startswith(_HOME) else 0)
    return (
        path[len(folder) + 1 :]
        if is_below and path.startswith(os.path.join(folder, ""))
        else re.split(r"[/\\]", path)[-1]
    )


def mine(store: Store, paths: list[str] | None = None) -> dict[str, Any]:
    tools, failures, runs, failed, reread, loops = (Counter[str]() for _ in range(6))
    agents, faults = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    sessions, seen = set[str](), set[int]()
    found, unknown, invalid = corpus.find(paths), 0, 0
    for transcript, calls in corpus.each(_calls, found):
        unknown, invalid = unknown + transcript.unknown, invalid + transcript.invalid
        agents[transcript.session] |= transcript.agents
        if transcript.is_subagent:
            agents[transcript.session].add(
                os.path.basename(transcript.path).removeprefix("agent-").removesuffix(".jsonl")
            )
        elif transcript.known:
            sessions.add(transcript.session or transcript.path)
        for call in map(_Call._make, calls):
            if call.identity and hash(call.identity) in seen:
                continue
            seen.add(hash(call.identity))
            tools[call.tool] += 1
            failures[call.tool] += call.failed
            loops[call.tool] += call.repeats == _LOOP
            if call.fault:
                faults[call.fault].add(transcript.session or transcript.path)
            if call.tool == "Bash":
                runs[call.subject] += 1
                failed[call.subject] += call.failed
            elif call.subject:
                reread[call.subject] += 1
    subagents = Counter({session: len(names) for session, names in agents.items() if names})
    recurring = Counter({fault: len(where) for fault, where in faults.items() if len(where) > 1})
    return {
        "transcripts": len(found),
        "sessions": len(sessions),
        "tool_calls": tools.total(),
        "tools": [
            {"tool": name, "calls": number, "failures": failures[name]} for name, number in tools.most_common(2 * _TOP)
        ],
        "failed_programs": [
            {"program": redact.text(name), "failures": number, "runs": runs[name]}
            for name, number in (+failed).most_common(_TOP)
        ],
        "recurring_failures": [{"signature": name, "sessions": number} for name, number in recurring.most_common(_TOP)],
        "reread_files": [{"file": redact.text(name), "rereads": number} for name, number in reread.most_common(_TOP)],
        "loops": [{"tool": name, "loops": number} for name, number in (+loops).most_common(_TOP)],
        "subagents": {
            "total": subagents.total(),
            "sessions": len(subagents),
            "most_in_one_session": max(subagents.values(), default=0),
        },
        "sessions_without_memory": len(sessions - _remembered(store)),
        "unknown_records": unknown,
        "invalid_lines": invalid,
    }


def _remembered(store: Store) -> set[str]:
    store.refresh()
    sql = f"SELECT DISTINCT value FROM docs, json_each({DOC}, '$.source_diaries')"
    cited = {str(row[0]).removeprefix("session:") for row in store.cache.rows(sql)}
    return cited | {one["session"] for one in Diary(store).listed() if f"diary/{one['name']}" in cited}
