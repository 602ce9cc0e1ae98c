"""Runs a guard's own tests: the examples in its `stops` and `allows`."""

import os
from collections.abc import Iterator
from typing import cast

from claude_memory.core.events import ToolCall
from claude_memory.core.memory import listed
from claude_memory.core.models import Guard
from claude_memory.guards import describing
from claude_memory.guards.content import has_expression
from claude_memory.guards.judge import Judge, Verdict
from claude_memory.guards.scene import Scene
from claude_memory.guards.shell.command import Command

_ROOT = os.path.abspath("/project")
_BODY = " -m 'The total was rounded twice, and so it was a cent out on long orders.'"


class _EmptyProject(Scene):
    def exists(self, path: str) -> bool:
        return False

    def text(self, path: str) -> str:
        return ""


def failures(guard: Guard) -> Iterator[str]:
    """A sentence for each example that the guard gets wrong, which says what was compared with what."""
    for must_stop, examples in ((True, guard.get("stops", ())), (False, guard.get("allows", ()))):
        for example in examples:
            try:
                verdict = _verdict(guard, example)
            except TimeoutError:
                verdict = Verdict.UNDECIDED
            if verdict is Verdict.UNDECIDED:
                yield f"It timed out on {_quoted(example)}."
            elif must_stop != (verdict >= Verdict.UNPROVEN):
                wrong = "must stop {}, but lets it through" if must_stop else "must allow {}, but stops it"
                yield f"It {wrong.format(_quoted(example))}: {_comparison(guard, example)}."


def trips_on_a_body(guard: Guard) -> bool:
    """Whether a guard whose breaches are all in subjects stops a good commit once it has a body, by its `^`."""
    if not guard.get("content", "").startswith("^"):
        return False
    on_subject: Guard = guard | {"content": r"\A" + guard["content"][1:]}

    def is_for_its_body(example: str) -> bool:
        return _verdict(guard, example) > _verdict(on_subject, example)

    commits = [one for one in guard.get("allows", ()) if Command(one).running("git commit")]
    trips = any(is_for_its_body(one + _BODY) for one in commits)
    return trips and not any(map(is_for_its_body, guard.get("stops", ())))


def _verdict(guard: Guard, example: str) -> Verdict:
    """An example shows no branch and no prompt, and a text shows no file, so those conditions count as holding."""
    unseen = {"branch", "unless_asked"} | ({"paths", "new_files"} if has_expression(guard) else set())
    tried = cast(Guard, {name: value for name, value in guard.items() if name not in unseen})
    judges = [Judge(call, _EmptyProject(_ROOT)) for call in _calls(tried, example)]
    if "on" in guard and "requires" in guard:
        # It is about the edits after which the check is owed. The check itself owes none.
        is_owed = any(one.owing_edits(tried) for one in judges) and not any(one.checks(tried) for one in judges)
        return Verdict.FIRED if is_owed else Verdict.PASSED
    return max(judge.verdict(tried) for judge in judges)


def _calls(guard: Guard, example: str) -> list[ToolCall]:
    if "command" in guard:
        return [ToolCall.shell(_ROOT, example)]
    if "on" in guard and "requires" not in guard:
        return [ToolCall.finish(_ROOT, example)]
    if "tool" in guard:
        tool = listed(guard["tool"])[0] if has_expression(guard) or "paths" in guard else example
        return [ToolCall("other", _ROOT, tool, path=example, strings=(example,))]
    if has_expression(guard):
        return [ToolCall.write(_ROOT, "file", example)]
    program, *others = example.split()
    is_a_path = not others or "/" in program.removeprefix("./")
    return [ToolCall.shell(_ROOT, example), *([ToolCall.write(_ROOT, example)] if is_a_path else ())]


def _comparison(guard: Guard, example: str) -> str:
    if "command" not in guard:
        names = ("content", "lacks") if has_expression(guard) else ("paths",) if "paths" in guard else ("tool",)
        as_what = (
            "text"
            if has_expression(guard)
            else "a tool's name"
            if "tool" in guard and "paths" not in guard
            else "a path"
        )
        return f"it was compared, as {as_what}, with {_fields(guard, *names) or 'any file'}"
    command = Command(example)
    running = [found for wanted in listed(guard["command"]) for found in command.running(wanted)]
    if not running:
        return f"it does not run {_fields(guard, 'command')}"
    compared = _fields(guard, "unless", "content", "lacks", "requires")
    texts = ", ".join(_quoted(text) for found in running for text in found.texts[:10])
    return f"it runs {_quoted(' '.join(running[0].words))}" + (
        f"; each of {texts} was compared with {compared}" if compared else ""
    )


def _fields(guard: Guard, *names: str) -> str:
    values = cast(dict[str, str | list[str]], guard)
    return " and ".join(f"{name} {' or '.join(map(_quoted, listed(values[name])))}" for name in names if name in guard)


def _quoted(text: str) -> str:
    return f"`{describing.on_one_line(text)}`"
