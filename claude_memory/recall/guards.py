"""Whether a guard matches a tool call. A guard is data: nothing in it is ever run."""

from __future__ import annotations

import re
from itertools import pairwise

from claude_memory.recall import shell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

    from claude_memory.models import Guard

REGEX_SECONDS = 0.1


class Command:
    """A shell command, parsed only if a cheap test says that a guard might match it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._invocations: list[shell.Invocation] | None = None

    def running(self, wanted: str) -> list[shell.Invocation]:
        words = _words(wanted)
        if not all(word in self.text or _is_cluster(word) for word in words):
            return []
        if self._invocations is None:
            self._invocations = shell.invocations(self.text)
        return [found for found in self._invocations if _is(found.words, words)]

    def proves(self, required: str) -> bool:
        """Whether this command's success means that `required` succeeded."""
        return any(found.decisive for found in self.running(required))


def listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def _split(text: str) -> list[str]:
    if '"' in text or "'" in text or "\\" in text:
        import shlex

        return shlex.split(text)
    return text.split()


def _words(command: str) -> list[str]:
    first, *rest = _split(command)
    return [shell.program(first), *rest]


def _is_cluster(word: str) -> bool:
    """Short options such as -rf. A longer word with one dash is one option, as in `find -delete`."""
    return 2 <= len(word) <= 4 and word[0] == "-" and word[1:].isalpha()


def _has(arguments: list[str], wanted: list[str]) -> bool:
    given = {*arguments, *(word.partition("=")[0] for word in arguments if word.startswith("--"))}
    letters = "".join(word for word in arguments if _is_cluster(word[:4]) and len(word) <= 5)
    return all(
        word in given or (_is_cluster(word) and all(letter in letters for letter in word[1:])) for word in wanted
    )


def _is(words: list[str], wanted: list[str]) -> bool:
    if words[0] == wanted[0] == "git" and wanted[1:] and wanted[1][0] != "-":
        # `git stash push` is not `git push`, and `git log --grep commit` commits nothing.
        positional = (
            word
            for before, word in pairwise(words)
            if word[:1] != "-" and before not in ("-C", "-c", "--git-dir", "--work-tree")
        )
        if next(positional, None) != wanted[1]:
            return False
    return words[0] == wanted[0] and _has(words[1:], wanted[1:])


def concerns(guard: Guard, command: Command) -> list[shell.Invocation]:
    return [found for wanted in listed(guard.get("command")) for found in command.running(wanted)]


def stops_command(guard: Guard, command: Command, succeeded: Container[str]) -> bool:
    """`succeeded` holds the required commands that have passed since the last edit."""
    required = guard.get("requires")
    if required and required in succeeded:
        return False
    return any(
        not any(_has(found.words, _split(excuse)) for excuse in listed(guard.get("unless")))
        and not (required and any(_is(earlier, _words(required)) for earlier in found.after))
        for found in concerns(guard, command)
    )


def stops_content(guard: Guard, content: str) -> bool:
    """Raises TimeoutError for an expression that is too slow."""
    expression = guard.get("content")
    if not expression:
        return True
    if _required_text(expression) not in content:
        return False
    import regex

    return regex.search(expression, content, regex.MULTILINE, timeout=REGEX_SECONDS) is not None


def _required_text(expression: str) -> str:
    """Letters that any match must hold, so that most writes are spared loading the regex library."""
    if set(expression) & set("|([{") or re.search(r"\\[^sSwWdDb\W]", expression):
        return ""
    return str(max(re.findall(r"\\.|(\w+)(?![?*])", expression), key=len, default=""))


def describe(guard: Guard) -> str:
    def either(values: str | list[str] | None) -> str:
        return " or ".join(f"`{value}`" for value in listed(values))

    verb = {"deny": "Blocks", "ask": "Asks before", "pause": "Pauses Claude before", "remind": "Reminds Claude on"}[
        guard["mode"]
    ]
    if guard.get("command"):
        text = f"{verb} running {either(guard['command'])}"
        text += f" without {either(guard['unless'])}" if guard.get("unless") else ""
        return text + (f" until `{guard['requires']}` has passed since the last edit." if "requires" in guard else ".")
    what = f" text that matches `{guard['content']}`" if "content" in guard else ""
    return f"{verb} writing{what} to {either(guard.get('paths')) or 'any file'}."
