"""The `@command` decorator, which turns a function that returns a result into a CLI command.

A command's module has two parts. The decorated function does the work, and its docstring is the command's help.
The `_format_...` functions turn the result into lines of text. With --json, the result itself is printed instead.
"""

import inspect
import json
import os
from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar

import typer

from claude_memory import clients
from claude_memory.cli import output
from claude_memory.core import actor, places, projects
from claude_memory.core.actor import Actor
from claude_memory.store.index import database
from claude_memory.store.store import Store
from claude_memory.upkeep import opening

Result = TypeVar("Result")
CommandFunction = Callable[..., Result]

# Typer's `context_settings` for a command where text such as "--no-verify is banned" is an argument, not an option.
ALLOW_LEADING_DASHES = {"ignore_unknown_options": True}

_Yes = Annotated[bool, typer.Option("--yes", help="For agents: the user has agreed to this change.")]
_Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def command(
    app: typer.Typer,
    name: str,
    format_result: Callable[[Result], Iterable[str]],
    *,
    is_failure: Callable[[Result], bool] | None = None,
    takes_yes: bool = False,
    **typer_settings: Any,
) -> Callable[[CommandFunction[Result]], CommandFunction[Result]]:
    """Return a decorator that registers a function as the CLI command `name`.

    If the function has a `store` parameter, it is passed the open store. Its result is printed through
    `format_result`, or as JSON with --json. The exit code is 1 if `is_failure` is true of the result.
    With `takes_yes`, the command has a --yes option, which gives the actor the user's consent.
    """

    def register_command(function: CommandFunction[Result]) -> CommandFunction[Result]:
        parameters = dict(inspect.signature(function).parameters)
        needs_store = parameters.pop("store", None) is not None
        if takes_yes:
            parameters["yes"] = _flag_parameter("yes", _Yes)
        parameters["as_json"] = _flag_parameter("as_json", _Json)

        def run_command(as_json: bool, yes: bool = False, **arguments: Any) -> None:
            def print_result(result: Result) -> None:
                if as_json:
                    output.print_json(result)
                else:
                    output.print_lines(format_result(result))

            def run_on_store_and_print(store: Store) -> Result:
                result = function(store, **arguments)
                # `resolve` is run to repair files with merge conflicts, and reports on them itself.
                if database.was_refreshed(store) and name != "resolve":
                    output.warn_of_unreadable_data(store)
                print_result(result)
                return result

            preview_request = os.environ.get(places.PREVIEW_VARIABLE)
            if needs_store and preview_request:
                _print_effect_preview(preview_request, lambda store: function(store, **arguments))
                return

            shell_actor = clients.detect_actor()._replace(has_consent=yes)
            if needs_store:
                result = opening.run_with_upkeep(Store(shell_actor, clients.current_client()), run_on_store_and_print)
            else:
                result = function(**arguments)
                print_result(result)

            if is_failure and is_failure(result):
                raise typer.Exit(1)

        _set_signature_and_help(run_command, list(parameters.values()), function.__doc__)
        short_help = _first_sentence(function.__doc__ or "")
        app.command(name, short_help=short_help, **typer_settings)(run_command)
        return function

    return register_command


def _set_signature_and_help(function: Any, parameters: list[inspect.Parameter], help_text: str | None) -> None:
    """Overwrite a function's signature, annotations and docstring, from which typer builds its options and help."""
    function.__signature__ = inspect.Signature(parameters)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    function.__doc__ = help_text


def _flag_parameter(name: str, annotation: Any) -> inspect.Parameter:
    """Return a keyword-only function parameter that defaults to False."""
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=annotation)


def _first_sentence(text: str) -> str:
    sentence, _, _ = text.partition(". ")
    return sentence.rstrip(".") + "."


def _print_effect_preview(preview_request: str, run_command: Callable[[Store], object]) -> None:
    """Print, as JSON, the effect that an agent's command would have with the user's consent. Nothing is written.

    A hook asks for this in order to word its question. `preview_request` is the client's name and the session's id,
    on two lines.
    """
    from claude_memory.store.change import PreviewFinished

    client_name, _, session_id = preview_request.partition("\n")
    client = clients.client_named(client_name)
    agent_name = actor.CLAUDE.name
    if client.name in clients.OTHER_CLIENT_NAMES:
        agent_name = client.name

    store = Store(Actor(agent_name, is_agent=True, has_consent=True, session=session_id), client)
    store.previewed_session = session_id or "-"
    try:
        opening.run_with_upkeep(store, run_command)
    except PreviewFinished as preview:
        effect = preview.effect
        relative_paths = [projects.relative_to_root(path, store.root) or path for path in effect.tracked_files]
        print(json.dumps({"preview": effect._replace(tracked_files=relative_paths)}))
