"""The options that set a pattern's fields, declared once for `add-pattern` and `edit`."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from claude_memory.cli.command import Work, given, text

Many, One = list[str] | None, str | None
_OPTIONS: dict[str, tuple[Any, str, str, str]] = {
    "category": (One, "--category", "NAME", "git, code-style, testing, workflow, preferences, or any other."),
    "confidence": (float | None, "--confidence", "0..1", "How sure this is."),
    "why": (One, "--why", "TEXT", "The reason, or a decision's rationale."),
    "tags": (Many, "--tag", "TAG", "A tag, such as temporary or python. Repeatable."),
    "cues": (Many, "--cue", "WORDS", "Other words for when it applies. Repeatable."),
    "paths": (Many, "--path", "GLOB", "Files that it concerns, from the repository's root. Repeatable."),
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


def with_fields(work: Work) -> Callable[..., dict[str, Any]]:
    """Gives a command the options above, gathered in its `fields` parameter."""

    def run(*arguments: Any, **options: Any) -> dict[str, Any]:
        return work(*arguments, fields=given(**{name: options.pop(name) for name in _OPTIONS}), **options)

    own = [parameter for name, parameter in inspect.signature(work).parameters.items() if name != "fields"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind, text(help_text, option, metavar=metavar)],
        )
        for name, (kind, option, metavar, help_text) in _OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    run.__doc__ = work.__doc__
    return run
