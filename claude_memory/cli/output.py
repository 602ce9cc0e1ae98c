"""Data to stdout, warnings and errors to stderr, and the one error boundary."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from claude_memory.core import json_data
from claude_memory.core.errors import Refusal
from claude_memory.core.memory import Memory
from claude_memory.store.index import freshness
from claude_memory.store.store import Store
from claude_memory.text import plain

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 36}
TIER_COLOURS = {"hot": "green", "warm": "yellow", "cold": "blue"}
_MAX_WARNINGS = 5


def styled(text: str, style: str) -> str:
    """Marks text for colour. `lines` turns the mark into an escape code, after it has removed those in users' text."""
    return f"\ufdd0{_CODES[style]}\ufdd1{text}\ufdd00\ufdd1" if _has_colour() else text


@cache
def _has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def lines(texts: Iterable[str]) -> None:
    colour = _has_colour()
    for text in texts:
        text = plain.printable(text)
        sys.stdout.write((text.replace("\ufdd0", "\x1b[").replace("\ufdd1", "m") if colour else text) + "\n")
    sys.stdout.flush()


def warn(message: str) -> None:
    print(plain.printable(message), file=sys.stderr)


def as_json(result: object) -> None:
    """A value that is an iterator is written item by item, so a long list is never held whole."""
    write, encode = sys.stdout.write, json.JSONEncoder().encode
    write('{"version": 1')
    for key, value in json_data.plain(result).items():
        write(f", {encode(key)}: ")
        if hasattr(value, "__next__"):
            write("[")
            for at, item in enumerate(value):
                write(", " + encode(item) if at else encode(item))
            write("]")
        else:
            write(encode(value))
    write("}\n")
    sys.stdout.flush()


def pattern_lines(memory: Memory, with_project: bool = False) -> Iterator[str]:
    # A number would make what the user said outright look doubtful.
    is_doubtful = not memory.is_users_own or memory.confidence < memory.fields["confidence"]
    facts = [f"confidence {memory.confidence:.2f}"] if is_doubtful else []
    facts += [memory.standing, memory.fields["category"]]
    facts += [word for word in ("pinned", "private", "guard") if memory.fields.get(word)]
    if with_project:
        facts.append(memory.project or ("checked in" if memory.is_checked_in else "global"))
    elif memory.is_local:
        facts.append("this project")
    facts += [plain.line(memory.limits)] if memory.limits and not memory.is_set_aside else []
    yield f"{styled(memory.short, 'dim')}  {styled(plain.line(memory.text), 'bold')}"
    yield f"          {styled(memory.tier.title(), TIER_COLOURS[memory.tier])} · {' · '.join(facts)}"


def reason_lines(memory: Memory) -> Iterator[str]:
    for title, text in (
        ("Why", memory.fields.get("why")),
        ("Rejected", ", ".join(memory.fields.get("alternatives", ()))),
    ):
        if text:
            yield f"          {title}: {plain.line(text, 200)}"


def warn_of_problems(store: Store) -> None:
    problems = freshness.errors(store) + [
        f"{problem}. It is skipped, and kept as it is." for problem in freshness.problems(store)
    ]
    for problem in problems[:_MAX_WARNINGS]:
        warn(f"Warning: {problem}")
    if len(problems) > _MAX_WARNINGS:
        warn("Warning: there are more; `claude-memory doctor` lists them.")


def guarded(work: Callable[[], int], arguments: list[str]) -> int:
    """Runs a command, and returns its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace", encoding=None if stream.isatty() else "utf-8")
    try:
        return work()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except Refusal as error:
        message, code = str(error), error.exit_code
    except OSError as error:
        message, code = f"{error.filename or 'A file'}: {error.strerror or error}. Mend that and run this again.", 3
    except Exception as error:
        if os.environ.get("CLAUDE_MEMORY_DEBUG"):
            raise
        message, code = (
            f"unexpected {type(error).__name__}: {error}. Run it with CLAUDE_MEMORY_DEBUG=1 for a traceback to report.",
            3,
        )
    warn(f"Error: {message}")
    if "--json" in arguments:
        as_json({"error": message})
    return code
