"""Prints results to stdout and warnings to stderr, and turns a command's exception into a message and an exit code.

A plain `query` loads this module, so it imports little. Formatting that `query` does not need is in formatting.py.
"""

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

TIER_COLOURS = {"hot": "green", "warm": "yellow", "cold": "blue"}
_ANSI_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 36}
_ANSI_RESET = 0
# Two Unicode noncharacters stand for the start and the end of an ANSI escape code until a line is printed.
_ESCAPE_START = "\ufdd0"
_ESCAPE_END = "\ufdd1"

NOTE_INDENT = " " * 10  # puts a line under the text of a rule, past its id
_MAX_WARNINGS = 5
_FAILURE_EXIT_CODE = 3
_INTERRUPTED_EXIT_CODE = 130


def styled(text: str, style: str) -> str:
    """Return the text marked with a colour or style, or unchanged if stdout shows no colour.

    `print_lines` turns the marks into ANSI escape codes, after it has removed any escape codes in the user's text.
    """
    if not _should_use_colour():
        return text
    return f"{_ESCAPE_START}{_ANSI_CODES[style]}{_ESCAPE_END}{text}{_ESCAPE_START}{_ANSI_RESET}{_ESCAPE_END}"


@cache
def _should_use_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def print_lines(lines: Iterable[str]) -> None:
    """Print each line to stdout without its control characters, and with the marks of `styled` as colours."""
    use_colour = _should_use_colour()
    for line in lines:
        printable_line = plain.strip_control_characters(line)
        if use_colour:
            printable_line = printable_line.replace(_ESCAPE_START, "\x1b[").replace(_ESCAPE_END, "m")
        sys.stdout.write(printable_line + "\n")
    sys.stdout.flush()


def warn(message: str) -> None:
    """Print a message to stderr, without its control characters."""
    print(plain.strip_control_characters(message), file=sys.stderr)


def print_json(result: object) -> None:
    """Print a command's result to stdout as one JSON object.

    A field that is an iterator is written item by item, so that a long list is never held whole in memory.
    """
    write = sys.stdout.write
    encode = json.JSONEncoder().encode

    write('{"version": 1')
    for key, value in json_data.to_json_data(result).items():
        write(f", {encode(key)}: ")
        if hasattr(value, "__next__"):
            write("[")
            separator = ""
            for item in value:
                write(separator + encode(item))
                separator = ", "
            write("]")
        else:
            write(encode(value))
    write("}\n")
    sys.stdout.flush()


def format_id_and_text(rule_id: str, text: str) -> str:
    """Return the line that names a rule: the start of its id, and its text."""
    return f"{styled(rule_id[:8].ljust(8), 'dim')}  {styled(plain.one_line(text), 'bold')}"


def format_pattern(memory: Memory, *, with_project: bool = False) -> Iterator[str]:
    """Yield two lines for a pattern: its id and text, then its tier and other details."""
    details = []
    # A confidence figure would make what the user said outright look doubtful, unless it has decayed.
    if not memory.is_users_own or memory.confidence < memory.fields["confidence"]:
        details.append(f"confidence {memory.confidence:.2f}")
    details += [memory.standing_text, memory.fields["category"]]
    details += [field for field in ("pinned", "private", "guard") if memory.fields.get(field)]
    if with_project:
        details.append(_project_label(memory))
    elif memory.is_project_scoped:
        details.append("this project")
    if memory.limits_text and not memory.is_expired_or_overridden:
        details.append(plain.one_line(memory.limits_text))

    yield format_id_and_text(memory.id, memory.text)
    yield f"{NOTE_INDENT}{styled(memory.tier.title(), TIER_COLOURS[memory.tier])} · {' · '.join(details)}"


def _project_label(memory: Memory) -> str:
    if memory.project:
        return memory.project
    if memory.is_checked_in:
        return "checked in"
    return "global"


def warn_of_unreadable_data(store: Store) -> None:
    """Print a warning for each of the first few files or records of the store that could not be read."""
    messages = freshness.unreadable_file_errors(store) + [
        f"{problem}. It is skipped, and kept as it is." for problem in freshness.skipped_record_problems(store)
    ]
    for message in messages[:_MAX_WARNINGS]:
        warn(f"Warning: {message}")
    if len(messages) > _MAX_WARNINGS:
        warn("Warning: there are more; `claude-memory doctor` lists them.")


def run_and_report_errors(run_command: Callable[[], int], arguments: list[str]) -> int:
    """Run a command and return its exit code. If the command raises an exception, print a one-line error instead."""
    _configure_output_encoding()
    try:
        return run_command()
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Point stdout at /dev/null so that the final flush does not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return _INTERRUPTED_EXIT_CODE
    except Refusal as error:
        message = str(error)
        exit_code = error.exit_code
    except OSError as error:
        message = f"{error.filename or 'A file'}: {error.strerror or error}. Mend that and run this again."
        exit_code = _FAILURE_EXIT_CODE
    except Exception as error:
        if os.environ.get("CLAUDE_MEMORY_DEBUG"):
            raise
        message = (
            f"unexpected {type(error).__name__}: {error}. Run it with CLAUDE_MEMORY_DEBUG=1 for a traceback to report."
        )
        exit_code = _FAILURE_EXIT_CODE

    warn(f"Error: {message}")
    if "--json" in arguments:
        print_json({"error": message})
    return exit_code


def _configure_output_encoding() -> None:
    """Make stdout and stderr replace characters that they can't encode, and write UTF-8 unless they are a terminal."""
    for stream in (sys.stdout, sys.stderr):
        reconfigure = getattr(stream, "reconfigure", None)
        if not reconfigure:
            continue
        if stream.isatty():
            reconfigure(errors="replace")
        else:
            reconfigure(errors="replace", encoding="utf-8")
