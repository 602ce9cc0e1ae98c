"""Builds and runs the typer application. Only the module of the command being run is imported."""

import importlib
import keyword
from typing import Annotated, Any

import typer

from claude_memory import __version__
from claude_memory.cli import output

# Each command has a module of the same name in commands/. `--help-all` lists them in this order.
COMMAND_NAMES = """status rules
    init uninstall doctor demo config query add-pattern list-patterns show edit mute forget undo stats decay-report
    diary reflect promote demote sync-rules curate hook brief preflight guard backtest report mine checkpoint verify
    supersede drift todo compact relocate check diff resolve merge-driver import export
    sync-store serve web""".split()
_HELP_ALL = "--help-all"
_SHORT_HELP = f"""Usage: claude-memory [COMMAND]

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
  share ID...     Put it in CLAUDE.md: the team's, after `init --project`
  demote ID...    Stop sharing it
  forget ID...    End it; undo brings it back
  undo            Take back the last change
Set up
  init            Install into Claude Code; --project shares rules with a team
  doctor          Check the installation

For an ID, a unique part of the rule's text will do.
COMMAND --help explains one command, and {_HELP_ALL} lists every one."""
# These commands have many options. `--help` shows only these, in this order, and `--help-all` shows them all.
_COMMON_OPTIONS_BY_COMMAND = {
    "add-pattern": "--global --project --path --until --guard-command --guard-mode --guard-path --quote",
    "edit": "--text --global --project --why --path --until --cue --pin --private",
}
_USAGE_ERROR_EXIT_CODE = 2


def run_command_line(arguments: list[str]) -> int:
    """Run the command that the command-line arguments name, and return its exit code."""
    if arguments == ["--help"]:
        print(_SHORT_HELP)
        return 0

    root_command = typer.main.get_command(build_typer_app(arguments[0]))
    typer_arguments = arguments
    if arguments[-1] == _HELP_ALL:
        typer_arguments = [*arguments[:-1], "--help"]
    elif "--help" in arguments:
        _hide_rare_options(root_command)

    try:
        root_command(typer_arguments, prog_name="claude-memory")
    except SystemExit as system_exit:
        if system_exit.code == _USAGE_ERROR_EXIT_CODE and "--json" in arguments:
            output.print_json({"error": "The arguments are not valid. The reason is on stderr."})
        return int(system_exit.code or 0)
    return 0


def build_typer_app(command_name: str | None = None) -> typer.Typer:
    """Return a typer application with only the named command, or with every command if the name is not a command's."""
    app = typer.Typer(
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        no_args_is_help=True,
        context_settings={"help_option_names": ["--help"]},
    )

    @app.callback()
    def root(
        version: Annotated[
            bool, typer.Option("--version", callback=_print_version_and_exit, is_eager=True, help="Show the version.")
        ] = False,
    ) -> None:
        """Every command. list, search, remember and share stand for list-patterns, query, add-pattern and promote."""

    names_to_load = COMMAND_NAMES
    if command_name in COMMAND_NAMES:
        names_to_load = [command_name]
    for name in names_to_load:
        command_module = importlib.import_module(_module_name_for_command(name))
        app.add_typer(command_module.app)
    return app


def _module_name_for_command(command_name: str) -> str:
    module_name = command_name.replace("-", "_")
    if keyword.iskeyword(command_name):
        module_name += "_"  # `import` is in import_.py.
    return f"claude_memory.cli.commands.{module_name}"


def _print_version_and_exit(is_version_requested: bool) -> None:
    if is_version_requested:
        print(f"claude-memory {__version__}")
        raise typer.Exit


def _hide_rare_options(root_command: Any) -> None:
    """Show only the common options, most needed first, in the help of the commands that have many options."""
    for command_name, common_options in _COMMON_OPTIONS_BY_COMMAND.items():
        if command_name not in root_command.commands:
            continue

        command = root_command.commands[command_name]
        positions = {name: position for position, name in enumerate(common_options.split())}
        for parameter in command.params:
            name = parameter.opts[0]
            is_option = name.startswith("-")
            parameter.hidden = is_option and name not in positions
        command.params.sort(key=lambda parameter: positions.get(parameter.opts[0], -1))
        command.epilog = f"{_HELP_ALL} shows every option."
