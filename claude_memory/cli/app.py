"""The typer application. Only the module that holds the command being run is imported."""

import importlib
import keyword
from typing import Annotated, Any

import typer

from claude_memory import __version__
from claude_memory.cli import output

COMMANDS = """status rules
    init uninstall doctor demo config query add-pattern list-patterns show edit mute forget undo stats decay-report
    diary reflect promote demote sync-rules curate hook brief preflight guard backtest report mine checkpoint verify
    supersede drift todo compact relocate check diff resolve merge-driver import export
    sync-store serve web""".split()
ALL = "--help-all"
OVERVIEW = f"""Usage: claude-memory [COMMAND]

Tell Claude once: your corrections stay in force, and guards enforce them.

Look
  status          What is in force, broken or waiting (also with no command)
  rules           What is in force here, with its guards
  search TEXT     Find a rule; with --diary, a past session too
  web             Review and act in a browser
Change
  remember TEXT   Add a rule
  guard ID        Stop a call that breaks it
  edit ID         Reword it, or change where and until when it holds
  mute ID         Turn it off for you, in this project
  share ID...     Put it in CLAUDE.md, for your team too
  forget ID...    Retire it
  undo            Take back the last change
Set up
  init            Install into Claude Code; --project shares rules with a team
  doctor          Check the installation

For an ID, a unique part of the rule's text will do.
COMMAND --help explains one command, and {ALL} lists every one."""
_EVERYDAY_OPTIONS = {
    "add-pattern": "--global --project --path --until --quote --guard-mode --guard-command --guard-path",
    "edit": "--text --global --project --why --path --until --cue --pin --private",
}


def _version(wanted: bool) -> None:
    if wanted:
        print(f"claude-memory {__version__}")
        raise typer.Exit


def build(command: str | None = None) -> typer.Typer:
    app = typer.Typer(
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        no_args_is_help=True,
        context_settings={"help_option_names": ["--help"]},
    )

    @app.callback()
    def root(
        version: Annotated[
            bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
        ] = False,
    ) -> None:
        """Every command. list, search, remember and share stand for list-patterns, query, add-pattern and promote."""

    for name in [command] if command in COMMANDS else COMMANDS:
        module = name.replace("-", "_") + ("_" if keyword.iskeyword(name) else "")
        app.add_typer(importlib.import_module(f"claude_memory.cli.commands.{module}").app)
    return app


def run(arguments: list[str]) -> int:
    if arguments == ["--help"]:
        print(OVERVIEW)
        return 0
    wants_all = arguments[-1] == ALL
    root = typer.main.get_command(build(arguments[0]))
    if "--help" in arguments and not wants_all:
        shorten(root)
    try:
        root([*arguments[:-1], "--help"] if wants_all else arguments, prog_name="claude-memory")
    except SystemExit as exit_:
        if exit_.code == 2 and "--json" in arguments:
            output.as_json({"error": "The arguments are not valid. The reason is on stderr."})
        return int(exit_.code or 0)
    return 0


def shorten(root: Any) -> None:
    """Hides the rarer options of the commands that have many."""
    for name in _EVERYDAY_OPTIONS.keys() & root.commands.keys():
        command = root.commands[name]
        for one in command.params:
            one.hidden = one.opts[0].startswith("-") and one.opts[0] not in _EVERYDAY_OPTIONS[name].split()
        command.epilog = f"{ALL} shows every option."
