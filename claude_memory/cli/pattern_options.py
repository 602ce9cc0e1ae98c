"""The options that set a pattern's fields, and those that make a guard."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from claude_memory.cli.command import T, Work, given, text

Many, One = list[str] | None, str | None
_OPTIONS: dict[str, tuple[Any, str, str, str]] = {
    "category": (One, "--category", "NAME", "git, code-style, testing, workflow, preferences, or any other."),
    "confidence": (float | None, "--confidence", "0..1", "How sure this is."),
    "why": (One, "--why", "TEXT", "The reason, or a decision's rationale."),
    "tags": (Many, "--tag", "TAG", "A tag, such as temporary or python. Repeatable."),
    "cues": (Many, "--cue", "WORDS", "Other words for when it applies. Repeatable."),
    "paths": (Many, "--path", "GLOB", "Where it holds; ! excludes. Repeatable."),
    "until": (One, "--until", "DATE", "Its last day: a date, a weekday, or +2w."),
    "kind": (One, "--kind", "KIND", "preference, lesson, decision, fact or workflow."),
    "severity": (One, "--severity", "LEVEL", "low, medium, high or critical."),
    "alternatives": (Many, "--alternative", "TEXT", "An option that was rejected. Repeatable."),
    "trade_offs": (Many, "--trade-off", "TEXT", "What the decision costs. Repeatable."),
    "review_by": (One, "--review-by", "DATE", "When to look at it again: a date, or +30d."),
    "outcome": (One, "--outcome", "TEXT", "How it turned out."),
    "next_step": (One, "--next-step", "TEXT", "What comes next."),
    "blocker": (One, "--blocker", "TEXT", "What stands in the way."),
    "restore_step": (One, "--restore-step", "TEXT", "How to go back."),
    "triggered_by": (Many, "--triggered-by", "ID", "A pattern that led to this. Repeatable."),
    "caused": (Many, "--caused", "ID", "A pattern that this led to. Repeatable."),
    "relates_to": (Many, "--relates-to", "ID", "A related pattern. Repeatable."),
}


_GUARD_OPTIONS: dict[str, tuple[Any, str, str, str]] = {
    "mode": (One, "--mode", "MODE", "remind, pause, ask or deny. A new guard reminds."),
    "command": (Many, "--command", "WORDS", "A program and words among its arguments. Repeatable."),
    "unless": (Many, "--unless", "WORDS", "Arguments that make the command fine. Repeatable."),
    "requires": (Many, "--requires", "COMMAND", "What must pass first; or Read FILE, or Skill NAME. Any one will do."),
    "once": (bool | None, "--once", "", "What is required need pass only once in a session, whatever is edited."),
    "paths": (Many, "--path --paths", "GLOB", "Files to guard; ! excludes. Repeatable."),
    "content": (One, "--content", "REGEX", "Text that may not be written, passed, or said in the last reply."),
    "lacks": (One, "--lacks", "REGEX", "Text that must be there."),
    "branch": (Many, "--branch", "GLOB", "Only on this branch. Repeatable."),
    "unless_asked": (Many, "--unless-asked", "WORD", "Fine if the latest prompt asks with this word. Repeatable."),
    "tool": (Many, "--tool", "GLOB", "A tool's name, such as Read or mcp__tracker__*. Repeatable."),
    "new_files": (bool | None, "--new-files", "", "Only where the file does not exist yet."),
    "on": (One, "--on", "finish", "Check when Claude ends a turn."),
    "stops": (Many, "--stops", "EXAMPLE", "A command, text or path that it must stop. Repeatable."),
    "allows": (Many, "--allows", "EXAMPLE", "A near miss that it must let through. Repeatable."),
}


def with_fields(work: Work[T]) -> Work[T]:
    """Gives a command the options for a pattern's fields, gathered in its `fields` parameter."""
    return _gathering(work, "fields", _OPTIONS, "--")


def with_guard(prefix: str = "--") -> Callable[[Work[T]], Work[T]]:
    """Gives a command the options for a guard, gathered in its `guard` parameter."""
    return lambda work: _gathering(work, "guard", _GUARD_OPTIONS, prefix)


def _gathering(work: Work[T], parameter: str, table: dict[str, tuple[Any, str, str, str]], prefix: str) -> Work[T]:
    def run(*arguments: Any, **options: Any) -> T:
        gathered = given(**{name: options.pop(f"{parameter}_{name}") for name in table})
        return work(*arguments, **{parameter: gathered}, **options)

    own = [one for name, one in inspect.signature(work).parameters.items() if name != parameter]
    added = [
        inspect.Parameter(
            f"{parameter}_{name}",
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind, text(help_text, *flags.replace("--", prefix).split(), metavar=metavar)],
        )
        for name, (kind, flags, metavar, help_text) in table.items()
    ]
    run.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    run.__doc__ = work.__doc__
    return run
