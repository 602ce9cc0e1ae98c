"""What every command shares: the store, --json, and the options that several take."""

import inspect
import json
import os
import sys
from collections.abc import Callable, Iterable
from functools import cache
from typing import Annotated, Any, TypeVar

import typer

from claude_memory import clients
from claude_memory.cli import output
from claude_memory.core import actor, files, limits, places, projects
from claude_memory.core.actor import Actor
from claude_memory.core.errors import BadInput, NotFound, Unusable
from claude_memory.store.index import database
from claude_memory.store.store import Store
from claude_memory.upkeep import opening

T = TypeVar("T")
Work = Callable[..., T]
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="For each, the start of its id or a part of its text.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="The start of a pattern's id, or a part of its text.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")]
_YES = Annotated[bool, typer.Option("--yes", help="The user has agreed to this. An agent needs it to overrule them.")]
AllProjects = Annotated[bool, typer.Option("--all-projects", help="Include other projects.")]
Global = Annotated[bool, typer.Option("--global", help="For every project.")]
Project = Annotated[bool, typer.Option("--project", help="For this project only.")]
Alongside = Annotated[
    list[str] | None, typer.Option(help="That rule only looks opposed, and both hold. Repeatable.", metavar="ID")
]
Session = Annotated[
    str | None,
    typer.Option(callback=lambda given: given or clients.current().session(), help="The session's id.", metavar="ID"),
]
Transcripts = Annotated[
    list[str] | None, typer.Argument(metavar="[PATH]...", help="Transcripts, or folders of them. Default: all history.")
]
Clients = Annotated[
    list[str] | None, typer.Option("--client", help="codex, gemini or copilot. Repeatable.", metavar="NAME")
]
_JSON = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
# Text such as "--no-verify is banned" is an argument, not an option.
TAKES_DASHES = {"ignore_unknown_options": True}


def text(help_text: str, *names: str, metavar: str = "TEXT") -> Any:
    return typer.Option(*names, help=help_text, metavar=metavar, show_default=False)


def flag(name: str, help_text: str) -> Any:
    return typer.Option(name, help=help_text)


def command(
    app: typer.Typer,
    name: str,
    show: Callable[[T], Iterable[str]],
    failed: Callable[[T], object] = lambda _: False,
    takes_yes: bool = False,
    **settings: Any,
) -> Callable[[Work[T]], Work[T]]:
    """Registers a function that returns its result. One with a `store` parameter is given the store.

    With `takes_yes`, --yes gives the actor the user's consent.
    """

    def register(work: Work[T]) -> Work[T]:
        parameters = dict(inspect.signature(work).parameters)
        needs_store = parameters.pop("store", None) is not None

        def run(as_json: bool, yes: bool = False, **given: Any) -> None:
            def present(result: T) -> T:
                if as_json:
                    output.as_json(result)
                else:
                    output.lines(show(result))
                return result

            def on_store(store: Store) -> T:
                result = work(store, **given)
                if database.was_read(store) and name != "resolve":
                    output.warn_of_problems(store)
                return present(result)

            if needs_store and (preview := os.environ.get(places.PREVIEW)):
                _preview(preview, lambda store: work(store, **given))
                return
            who = clients.actor_of_shell()._replace(has_consent=yes)
            if failed(opening.run(Store(who, clients.current()), on_store) if needs_store else present(work(**given))):
                raise typer.Exit(1)

        shared = {"yes": _YES, "as_json": _JSON} if takes_yes else {"as_json": _JSON}
        for key, annotation in shared.items():
            parameters[key] = inspect.Parameter(
                key, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=annotation
            )
        run.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
        run.__annotations__ = {key: value.annotation for key, value in parameters.items()}
        run.__doc__ = work.__doc__
        app.command(name, short_help=(work.__doc__ or "").partition(". ")[0].rstrip(".") + ".", **settings)(run)
        return work

    return register


def _preview(wanted: str, work: Callable[[Store], object]) -> None:
    """Prints the effect that an agent's command would have with the user's consent, and writes nothing."""
    from claude_memory.store.change import Previewed

    name, _, session = wanted.partition("\n")
    client = clients.named(name)
    agent = Actor(client.name if client.name in clients.OTHERS else actor.CLAUDE.name, True, True, session)
    store = Store(agent, client)
    store.previewed_session = session or "-"
    try:
        opening.run(store, work)
    except Previewed as previewed:
        effect = previewed.effect
        names = [projects.relative(path, store.root) or path for path in effect.tracked_files]
        print(json.dumps({"preview": effect._replace(tracked_files=names)}))


def scope(is_global: bool, project: bool) -> str | None:
    if is_global and project:
        raise BadInput("Give --global or --project, not both.")
    return "global" if is_global else "project" if project else None


def other_clients(names: list[str] | None) -> list[str]:
    wanted = list(dict.fromkeys(name.strip().lower() for name in names or ()))
    if unknown := [name for name in wanted if name not in clients.OTHERS]:
        raise BadInput(
            f"{unknown[0]!r} is not one of {', '.join(clients.OTHERS)}. For Claude Code, leave out --client."
        )
    return wanted


def given(**values: Any) -> dict[str, Any]:
    """The options that were set."""
    return {name: value for name, value in values.items() if value is not None and value != []}


def refuse_option(argument: str) -> None:
    if argument.startswith("-") and " " not in argument:
        raise BadInput(f"No such option: {argument}. See --help.")


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def confirmed(question: str, default: bool = False) -> bool:
    """Nothing prompts without a terminal."""
    return has_terminal() and typer.confirm(question, default, err=True)


@cache
def given_text(path: str) -> str:
    if path == "-" and sys.stdin.isatty():
        raise BadInput("Name a file, or pipe the text to stdin.")
    try:
        data = sys.stdin.buffer.read(limits.DIARY_BYTES + 1) if path == "-" else files.read(path, limits.DIARY_BYTES)
        if data is None:
            raise NotFound(f"{path} does not exist. Name a file, or pipe the text to stdin.")
        if len(data) > limits.DIARY_BYTES:
            raise BadInput(f"The text is limited to {limits.DIARY_BYTES // limits.MB} MB. Shorten it.")
        return files.decode(data, "stdin" if path == "-" else path)
    except Unusable as error:
        raise BadInput(str(error)) from None
