"""Gives a lesson a guard, where it plainly forbids or replaces a shell command.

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


def _form(expression: str) -> re.Pattern[str]:
    return re.compile(expression, re.IGNORECASE)


_NEEDS_FLAG = (
    _form(rf"always {_USE} (?P<command>.+) with (?:the )?{_FLAG}(?: flag)?"),
    _form(rf"{_FORBID} {_USE} (?P<command>.+) without (?:the )?{_FLAG}(?: flag)?"),
)
_FORBIDS = (
    _form(rf"{_WANT} (?P<wanted>.+?),? {_INSTEAD_OF} (?:use )?(?P<unwanted>.+)"),
    _form(rf"{_FORBID} {_USE} (?P<unwanted>.+?)(?:[,;:.]| [–—-]) (?:always )?(?:use|run) (?P<wanted>.+?)(?: instead)?"),
    _form(rf"{_FORBID} (?:{_USE} )?(?P<unwanted>.+)"),
)
_NAMED = _form(rf"(?:always|{_FORBID}) {_USE} (?P<command>`[^`]+`|\S+)")
_FORCE_PUSH = _form(r"(?:git )?force[ -]push(?:ing|es)?")
_REASON = _form(r"(?:,? because|(?:[,;:.]| [–—-]) it(?:'s)?) [^`]*$")
_CONDITION = _form(r"\b(?:unless|except|if|when|while|before|after|until|without|but|only|on|in|for|fine|ok)\b")
_ENDING = _form(r"(?:,? (?:again|ever|anymore|(?:in|for) this (?:repo|repository|project)))?(?:(?<=\S)[.!]+)?$")
_ALTERNATIVES = re.compile(r",? n?or |, ")
_CODE = re.compile(r"`([^`]+)`")
_PROGRAM_NAME = re.compile(r"[a-z./][a-z0-9_./-]*")
_LITERAL_WORD = re.compile(r"(?!.*\.\.\.)[\w./:@=+-]+")  # no pipe, quote, variable or placeholder


def guard_for(text: str) -> Guard | None:
    lesson = _ENDING.sub("", _without_reason(text.replace("’", "'").strip()))
    if needs := _fit(_NEEDS_FLAG, lesson):
        command = _command(needs["command"], surely_run=True, any_program=_says_run(needs))
        return {"mode": "pause", "command": command, "unless": needs["flag"]} if command else None
    if (forbids := _fit(_FORBIDS, lesson)) and (commands := _forbidden(forbids)):
        return {"mode": "pause", "command": commands[0] if len(commands) == 1 else commands}
    return None


def names_a_command(text: str) -> bool:
    """As "Always run `make lint` first" and "Always use uv" do, which give no guard."""
    named = _NAMED.match(text)
    is_command = named and _command(named["command"], surely_run=_says_run(named), any_program=_says_run(named))
    return bool(is_command or guard_for(text))


def _without_reason(text: str) -> str:
    """Drops "because it is slow". A reason that may hide a condition stays, so that no form fits."""
    reason = _REASON.search(text)
    return text[: reason.start()] if reason and not _CONDITION.search(reason[0]) else text


def _fit(forms: tuple[re.Pattern[str], ...], lesson: str) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(lesson) for form in forms)), None)


def _says_run(lesson: re.Match[str]) -> bool:
    return (lesson["verb"] or "").lower() in ("run", "running", "execute")


def _forbidden(lesson: re.Match[str]) -> list[str]:
    """The commands to stop; none unless all that the lesson names are commands, and safe to stop."""
    wanted = lesson.groupdict().get("wanted", "")
    if _CONDITION.search(_CODE.sub("", wanted)):
        return []
    surely_run = _says_run(lesson) or bool(wanted and _command(wanted, surely_run=True, any_program=False))
    commands: list[str] = []
    for phrase in _ALTERNATIVES.split(lesson["unwanted"]):
        command = _command(phrase, surely_run, any_program=_says_run(lesson))
        if not command or _would_stop(command, wanted):
            return []
        commands += _FORCE_PUSHES if command in _FORCE_PUSHES else [command]
    return list(dict.fromkeys(commands))


def _command(phrase: str, surely_run: bool, any_program: bool) -> str | None:
    """The simple command that the phrase names, if it does."""
    if _FORCE_PUSH.fullmatch(phrase):
        return _FORCE_PUSHES[0]
    code = _CODE.fullmatch(phrase)
    words = (code[1] if code else phrase).split()
    if not words or not all(map(_LITERAL_WORD.fullmatch, words)):
        return None
    program, arguments = words[0] if code else words[0].lower(), words[1:]
    if not code and not all(word in _SUBCOMMANDS or word == "." or _is_flag(word) for word in arguments):
        return None
    if program in _AMBIGUOUS_PROGRAMS:
        is_program = surely_run or bool(arguments)
    elif code and _PROGRAM_NAME.fullmatch(program):
        is_program = program in _PROGRAMS or any_program or any(map(_is_flag, arguments))
    else:
        is_program = program in _PROGRAMS
    return " ".join([program, *arguments]) if is_program else None


def _is_flag(word: str) -> bool:
    return word.startswith("-") and bool(word.strip("-"))


def _would_stop(command: str, wanted: str) -> bool:
    """Whether a guard on the command would also catch its replacement."""
    words, wanted_words = command.split(), wanted.replace("`", "").split()
    if _parts(words) <= _parts(wanted_words):
        return True
    # "Use `uv run` instead of python" names the runner and leaves out what it runs.
    is_runner = bool(wanted_words) and wanted_words[0] in _RUNNERS and wanted_words[1:] in ([], ["run"], ["exec"])
    return is_runner and words[0] not in _PACKAGE_MANAGERS


def _parts(words: list[str]) -> set[str]:
    """The words as a guard compares them: `-rf` is `-r` and `-f`, and `.venv/bin/pip` is pip."""
    parts: set[str] = set()
    for word in words:
        if re.fullmatch(r"-[a-zA-Z]+", word):
            parts.update(f"-{letter}" for letter in word[1:])
        else:
            parts.add(word.rpartition("/")[2])
    return parts
