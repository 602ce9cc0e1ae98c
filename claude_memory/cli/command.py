"""What every command shares: the store, --json, and the options that several take."""

import inspect
import sys
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from claude_memory.cli import output
from claude_memory.core import actor
from claude_memory.errors import BadInput
from claude_memory.store import home
from claude_memory.store.home import Store

Result = dict[str, Any]
Work = Callable[..., Result]

Id = Annotated[str, typer.Argument(metavar="ID", help="A pattern's id, or the start of it.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")]
Yes = Annotated[bool, typer.Option("--yes", help="The user has agreed to this. Only an agent needs to say so.")]
AllProjects = Annotated[bool, typer.Option("--all-projects", help="Include other projects.")]
Global = Annotated[bool, typer.Option("--global", help="For every project.")]
Project = Annotated[bool, typer.Option("--project", help="For this project only.")]
Session = Annotated[str | None, typer.Option(envvar="CLAUDE_CODE_SESSION_ID", help="The session's id.", metavar="ID")]
Transcripts = Annotated[
    list[str] | None, typer.Argument(metavar="[PATH]...", help="Transcripts, or folders of them. Default: all history.")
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
    show: Callable[[Result], Iterable[str]],
    failed: Callable[[Result], object] = lambda _: False,
    **settings: Any,
) -> Callable[[Work], Work]:
    """Registers a function that returns its result. One with a `store` parameter is given the store."""

    def register(work: Work) -> Work:
        parameters = dict(inspect.signature(work).parameters)
        needs_store = parameters.pop("store", None) is not None

        def run(as_json: bool, **given: Any) -> None:
            def present(result: Result) -> Result:
                if as_json:
                    output.as_json(result)
                else:
                    output.lines(show(result))
                return result

            def on_store(store: Store) -> Result:
                result = work(store, **given)
                if store.was_read and name != "resolve":
                    output.warn_of_problems(store)
                return present(result)

            if failed(home.use(actor.of_shell(), on_store) if needs_store else present(work(**given))):
                raise typer.Exit(1)

        json_option = inspect.Parameter("as_json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_JSON)
        run.__signature__ = inspect.Signature([*parameters.values(), json_option])  # type: ignore[attr-defined]
        run.__annotations__ = {**{key: value.annotation for key, value in parameters.items()}, "as_json": _JSON}
        run.__doc__ = work.__doc__
        app.command(name, short_help=(work.__doc__ or "").partition(". ")[0].rstrip(".") + ".", **settings)(run)
        return work

    return register


def scope(is_global: bool, project: bool) -> str | None:
    if is_global and project:
        raise BadInput("Give --global or --project, not both.")
    return "global" if is_global else "project" if project else None


def given(**values: Any) -> dict[str, Any]:
    """The options that were set."""
    return {name: value for name, value in values.items() if value is not None and value != []}


def refuse_option(argument: str) -> None:
    if argument.startswith("-") and " " not in argument:
        raise BadInput(f"No such option: {argument}. See --help.")


def confirmed(question: str, default: bool = False) -> bool:
    """Nothing prompts without a terminal."""
    return sys.stdin.isatty() and sys.stdout.isatty() and typer.confirm(question, default, err=True)
