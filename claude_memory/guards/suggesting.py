"""Suggests a guard for a lesson that plainly forbids or replaces a shell command.

The whole lesson must fit one of a few forms. Words left over may be a condition ("on main"), so they mean no guard.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from claude_memory.text import english

if TYPE_CHECKING:
    from claude_memory.core.models import Guard


_PACKAGE_MANAGERS = frozenset("apt apt-get brew bun conda npm npx pip pip3 pipenv pipx pnpm poetry uv uvx yarn".split())
_PROGRAMS = _PACKAGE_MANAGERS | frozenset(
    """awk biome bunx cargo chmod chown cmake curl docker docker-compose eslint flake8 gh git gradle grep helm isort
    jest killall kubectl mvn mypy pkill podman prettier psql pylint pyright pytest rg rm rsync ruff scp sed ssh sudo
    terraform tsc vitest wget""".split()
)
# Also words, languages or functions: "Use navy instead of black" is about a colour.
_AMBIGUOUS_PROGRAMS = frozenset("black cat fd find go just kill make node python python3".split())
# Outside backticks, any other word after a program may be English: "Never use git carelessly".
_SUBCOMMANDS = frozenset(
    """add amend apply build checkout ci clean commit compose delete deploy destroy dev down fmt install merge prune
    publish pull push rebase reset restore run start stash switch system test uninstall up update upgrade""".split()
)
# A guard looks behind these, so one on `python` would stop `uv run python`.
_RUNNERS = frozenset("bunx npx pipenv pnpm poetry uv uvx yarn".split())
_FORCE_PUSHES = ("git push --force", "git push -f")

_FORBID = r"(?:never(?: ever)?|don't|do not|avoid|stop|no more)"
_USE = r"(?P<verb>run|running|execute|use|using|call|do|prefer)"
_WANT = rf"(?:we )?(?:always |only )?{_USE}"
_INSTEAD_OF = rf"(?:{english.INSTEAD_OF}|(?:and )?not|(?:and )?never|over)"
_FLAG = r"`?(?P<flag>--?[a-z][\w-]*)`?"


def _compile_ignoring_case(expression: str) -> re.Pattern[str]:
    return re.compile(expression, re.IGNORECASE)


_FORMS_REQUIRING_A_FLAG = (
    # "Always run tsc with --noEmit"
    _compile_ignoring_case(rf"always {_USE} (?P<command>.+) with (?:the )?{_FLAG}(?: flag)?"),
    # "Never run tsc without --noEmit"
    _compile_ignoring_case(rf"{_FORBID} {_USE} (?P<command>.+) without (?:the )?{_FLAG}(?: flag)?"),
)
_FORMS_FORBIDDING_A_COMMAND = (
    # "Use uv instead of pip"
    _compile_ignoring_case(rf"{_WANT} (?P<wanted>.+?),? {_INSTEAD_OF} (?:use )?(?P<unwanted>.+)"),
    # "Don't use pip; use uv"
    _compile_ignoring_case(
        rf"{_FORBID} {_USE} (?P<unwanted>.+?)(?:[,;:.]| [–—-]) (?:always )?(?:use|run) (?P<wanted>.+?)(?: instead)?"
    ),
    # "Never use pip"
    _compile_ignoring_case(rf"{_FORBID} (?:{_USE} )?(?P<unwanted>.+)"),
)
_STARTS_BY_NAMING_A_COMMAND = _compile_ignoring_case(rf"(?:always|{_FORBID}) {_USE} (?P<command>`[^`]+`|\S+)")
_FORCE_PUSH = _compile_ignoring_case(r"(?:git )?force[ -]push(?:ing|es)?")
# "... because it is slow", or "...; it's slow"
_TRAILING_REASON = _compile_ignoring_case(r"(?:,? because|(?:[,;:.]| [–—-]) it(?:'s)?) [^`]*$")
# "... again", "... in this repo", and the closing punctuation
_TRAILING_FILLER = _compile_ignoring_case(
    r"(?:,? (?:again|ever|anymore|(?:in|for) this (?:repo|repository|project)))?(?:(?<=\S)[.!]+)?$"
)
_CONDITION_WORD = _compile_ignoring_case(
    r"\b(?:unless|except|if|when|while|before|after|until|without|but|only|on|in|for|fine|ok)\b"
)
_LIST_SEPARATOR = re.compile(r",? n?or |, ")
_CODE_SPAN = re.compile(r"`([^`]+)`")
_PROGRAM_NAME = re.compile(r"[a-z./][a-z0-9_./-]*")
_LITERAL_WORD = re.compile(r"(?!.*\.\.\.)[\w./:@=+-]+")  # no pipe, quote, variable or placeholder


def suggest_guard(text: str) -> Guard | None:
    """Return a pause guard for a lesson that plainly forbids a command or requires a flag of one, or else None."""
    lesson = _strip_trailing_reason(text.replace("’", "'").strip())
    lesson = _TRAILING_FILLER.sub("", lesson)

    flag_match = _first_full_match(_FORMS_REQUIRING_A_FLAG, lesson)
    if flag_match:
        command = _parse_command(flag_match["command"], allow_ambiguous=True, allow_unknown=_has_run_verb(flag_match))
        if not command:
            return None
        return {"mode": "pause", "command": command, "unless": flag_match["flag"]}

    ban_match = _first_full_match(_FORMS_FORBIDDING_A_COMMAND, lesson)
    if not ban_match:
        return None
    commands = _forbidden_commands(ban_match)
    if not commands:
        return None
    if len(commands) == 1:
        return {"mode": "pause", "command": commands[0]}
    return {"mode": "pause", "command": commands}


def names_a_command(text: str) -> bool:
    """True if the lesson is about a shell command, even if it suggests no guard, as with "Always use uv"."""
    match = _STARTS_BY_NAMING_A_COMMAND.match(text)
    if match:
        says_run = _has_run_verb(match)
        if _parse_command(match["command"], allow_ambiguous=says_run, allow_unknown=says_run):
            return True
    return suggest_guard(text) is not None


def _strip_trailing_reason(lesson: str) -> str:
    """Return the lesson without a closing reason such as "because it is slow", unless that may hide a condition."""
    reason = _TRAILING_REASON.search(lesson)
    if not reason or _CONDITION_WORD.search(reason[0]):
        return lesson
    return lesson[: reason.start()]


def _first_full_match(expressions: tuple[re.Pattern[str], ...], text: str) -> re.Match[str] | None:
    """Return the match of the first regular expression that matches the whole text, if any does."""
    for expression in expressions:
        match = expression.fullmatch(text)
        if match:
            return match
    return None


def _has_run_verb(lesson_match: re.Match[str]) -> bool:
    """True if the matched lesson's verb is "run" or "execute", so that its object is surely a command."""
    verb = lesson_match["verb"] or ""
    return verb.lower() in ("run", "running", "execute")


def _forbidden_commands(lesson_match: re.Match[str]) -> list[str]:
    """Return the commands that a matched lesson forbids, or [] unless all it forbids are commands safe to stop."""
    replacement = lesson_match.groupdict().get("wanted", "")
    if _CONDITION_WORD.search(_CODE_SPAN.sub("", replacement)):
        return []

    says_run = _has_run_verb(lesson_match)
    replacement_is_command = bool(_parse_command(replacement, allow_ambiguous=True, allow_unknown=False))

    commands: list[str] = []
    for phrase in _LIST_SEPARATOR.split(lesson_match["unwanted"]):
        command = _parse_command(phrase, allow_ambiguous=says_run or replacement_is_command, allow_unknown=says_run)
        if not command or _would_also_stop_replacement(command, replacement):
            return []
        if command in _FORCE_PUSHES:
            commands += _FORCE_PUSHES
        else:
            commands.append(command)
    return list(dict.fromkeys(commands))


def _parse_command(phrase: str, *, allow_ambiguous: bool, allow_unknown: bool) -> str | None:
    """Return the simple shell command that a phrase of a lesson names, or None if the phrase may be plain English.

    `allow_ambiguous` accepts a lone program that is also an English word, such as black.
    `allow_unknown` accepts any program that is written in backticks.
    """
    if _FORCE_PUSH.fullmatch(phrase):
        return _FORCE_PUSHES[0]

    code_span = _CODE_SPAN.fullmatch(phrase)
    if code_span:
        phrase = code_span[1]
    words = phrase.split()
    if not words or not all(_LITERAL_WORD.fullmatch(word) for word in words):
        return None

    program, *arguments = words
    if not code_span:
        program = program.lower()
        if not all(word in _SUBCOMMANDS or word == "." or _is_flag(word) for word in arguments):
            return None

    if program in _AMBIGUOUS_PROGRAMS:
        is_program = allow_ambiguous or bool(arguments)
    elif code_span and _PROGRAM_NAME.fullmatch(program):
        is_program = program in _PROGRAMS or allow_unknown or any(map(_is_flag, arguments))
    else:
        is_program = program in _PROGRAMS
    if not is_program:
        return None
    return " ".join([program, *arguments])


def _is_flag(word: str) -> bool:
    """True if the word is an option such as `-f` or `--force`, and not just dashes."""
    return word.startswith("-") and bool(word.strip("-"))


def _would_also_stop_replacement(forbidden_command: str, replacement: str) -> bool:
    """True if a guard on the forbidden command would also fire on the command that the lesson wants in its place."""
    forbidden_words = forbidden_command.split()
    replacement_words = replacement.replace("`", "").split()
    if _normalize_words(forbidden_words) <= _normalize_words(replacement_words):
        return True
    if not replacement_words:
        return False

    # "Use `uv run` instead of python" names the runner and leaves out what it runs.
    program, *arguments = replacement_words
    is_bare_runner = program in _RUNNERS and arguments in ([], ["run"], ["exec"])
    return is_bare_runner and forbidden_words[0] not in _PACKAGE_MANAGERS


def _normalize_words(command_words: list[str]) -> set[str]:
    """Return a command's words as a guard compares them: `-rf` is `-r` and `-f`, and `.venv/bin/pip` is `pip`."""
    normalized_words: set[str] = set()
    for word in command_words:
        if re.fullmatch(r"-[a-zA-Z]+", word):
            normalized_words.update(f"-{letter}" for letter in word[1:])
        else:
            normalized_words.add(word.rpartition("/")[2])
    return normalized_words
