"""`--help` fits a screen. `--help-all` shows the rest."""

from typing import Any

ALL = "--help-all"
OVERVIEW = f"""Usage: claude-memory [COMMAND]

Tell Claude once: your corrections stay in force, and guards enforce them.

Look
  status          What is in force, broken or waiting (also with no command)
  rules           What is in force here, with its guards
  search TEXT     Find a pattern; with --diary, a past session too
  web             Review and act in a browser
Change
  remember TEXT   Put something in force
  guard ID        Stop a call that breaks it
  edit ID         Reword it
  forget ID...    Retire it
  undo            Take back the last change
Set up
  init            Install into Claude Code; --project shares rules with a team
  doctor          Check the installation

For an ID, a unique part of the pattern's text will do.
COMMAND --help explains one command, and {ALL} lists every one."""
_EVERYDAY_OPTIONS = {
    "add-pattern": "--global --project --why --path --quote --guard-mode --guard-command --guard-path",
    "edit": "--text --why --path --cue --pin --private",
}


def shorten(root: Any) -> None:
    """Hides the rarer options of the commands that have many."""
    for name in _EVERYDAY_OPTIONS.keys() & root.commands.keys():
        command = root.commands[name]
        for one in command.params:
            one.hidden = one.opts[0].startswith("-") and one.opts[0] not in _EVERYDAY_OPTIONS[name].split()
        command.epilog = f"{ALL} shows every option."
