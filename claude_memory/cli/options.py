"""The arguments and options that several commands take, and the functions that declare and validate options.

The options for a pattern's fields and a guard's fields are in pattern_options.py.
"""

from typing import Annotated, Any

import typer

from claude_memory import clients
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import Fields


def text_option(help_text: str, *names: str, metavar: str = "TEXT") -> Any:
    """Declare a typer option that takes a value. Without `names`, typer names the option after its parameter."""
    return typer.Option(*names, help=help_text, metavar=metavar, show_default=False)


def flag_option(name: str, help_text: str) -> Any:
    """Declare a typer option that takes no value."""
    return typer.Option(name, help=help_text)


def _session_id_or_current(session_id: str | None) -> str | None:
    """Return the session id that was given, or else the id of the agent's session that runs this command."""
    return session_id or clients.current_client().current_session_id()


Id = Annotated[str, typer.Argument(metavar="ID", help="The start of a rule's id, or a part of its text.")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="For each, the start of its id or a part of its text.")]
TranscriptPaths = Annotated[
    list[str] | None, typer.Argument(metavar="[PATH]...", help="Transcripts, or folders of them. Default: all history.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")]
AllProjects = Annotated[bool, typer.Option("--all-projects", help="Include other projects.")]
GlobalScope = Annotated[bool, typer.Option("--global", help="For every project.")]
ProjectScope = Annotated[bool, typer.Option("--project", help="For this project only.")]
Alongside = Annotated[
    list[str] | None, typer.Option(help="That rule only looks opposed, and both hold. Repeatable.", metavar="ID")
]
SessionId = Annotated[str | None, typer.Option(callback=_session_id_or_current, help="The session's id.", metavar="ID")]
ClientNames = Annotated[
    list[str] | None, typer.Option("--client", help="codex, gemini or copilot. Repeatable.", metavar="NAME")
]


def scope_from_flags(is_global: bool, is_project: bool) -> str | None:
    """Return "global" for --global, "project" for --project, or None if neither flag was given."""
    if is_global and is_project:
        raise BadInput("Give --global or --project, not both.")
    if is_global:
        return "global"
    if is_project:
        return "project"
    return None


def parse_client_names(typed_names: list[str] | None) -> list[str]:
    """Return the values of --client in lower case and without duplicates. Raise BadInput for an unknown client."""
    names = [name.strip().lower() for name in typed_names or ()]
    for name in names:
        if name not in clients.OTHER_CLIENT_NAMES:
            raise BadInput(
                f"{name!r} is not one of {', '.join(clients.OTHER_CLIENT_NAMES)}. For Claude Code, leave out --client."
            )
    return list(dict.fromkeys(names))


def drop_unset_options(**options: Any) -> Fields:
    """Return the options by name, without those whose value is None or an empty list."""
    return {name: value for name, value in options.items() if value is not None and value != []}


def reject_unknown_option(argument: str) -> None:
    """Raise BadInput if a text argument is one word that starts with a dash, which is probably a mistyped option."""
    if argument.startswith("-") and " " not in argument:
        raise BadInput(f"No such option: {argument}. See --help.")
