"""Finds the command that another command runs, as in `sudo rm`, `uv run pytest` or `bash -c 'git push'`."""

import re

from claude_memory.guards.shell.acts import without_python_version
from claude_memory.guards.shell.spellings import ALIASES, NODE_BUILTINS

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
SHELLS = ("bash", "sh", "zsh", "dash", "ksh")
POWERSHELLS = ("pwsh", "powershell")
# The commands that run the rest of their arguments, each with those of its own options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "nice": "-n",
    "ionice": "-c -n",
    "timeout": "-s -k --signal --kill-after",
    "xargs": "-I -n -P -L -d -a -E -s",
    "stdbuf": "-i -o -e",
    "watch": "-n",
    "time": "-f -o",
    "npx": "-p --package",
    "uvx": "--from --with --python -p",
    "uv run": "--with --python -p --project --directory --extra --group --package --env-file",
    "npm exec": "-p --package -w --workspace",
    "pnpm": "--filter -F -C --dir",
    "yarn": "--cwd",
    "bun": "--cwd --filter",
    "conda run": "-n --name -p --prefix",
    **dict.fromkeys("nohup exec command builtin setsid bunx pnpx cross-env corepack rtk".split(), ""),
    **dict.fromkeys(
        "bun x,npm x,poetry run,pipenv run,pdm run,pipx run,hatch run,bundle exec,rtk proxy,rtk test".split(","), ""
    ),
}


def find_inline_script(words: list[str]) -> str | None:
    """Return the script that is passed to `eval`, `bash -c` or `pwsh -Command`, or None for any other command."""
    program = words[0]
    if program == "eval":
        return " ".join(words[1:])

    for index, word in enumerate(words[1:-1], 1):
        if program in SHELLS and re.fullmatch(r"-[a-z]*c[a-z]*", word):  # -c, or a cluster such as -lc
            return words[index + 1]
        if program in POWERSHELLS and word.lower() in ("-c", "-command"):
            return " ".join(words[index + 1 :])
    return None


def find_wrapped_command(words: list[str]) -> list[str]:
    """Return the words of the command that a wrapper such as `sudo` or `uv run` would run, or [] if there is none.

    The result is always the end of `words`.
    """
    program = words[0]
    arguments = words[1:]
    if without_python_version(program) in ("python", "py"):
        return _find_python_module_command(words)
    if program in SHELLS:
        if arguments and arguments[0].startswith("-"):
            return []
        return arguments  # bash script.sh
    if program == "find":
        return _words_after_exec_option(arguments)
    if program == "command" and arguments[:1] in (["-v"], ["-V"]):
        return []  # This only looks the program up.

    wrapper = " ".join(words[:2])
    if wrapper not in _WRAPPERS:
        wrapper = program
    if wrapper not in _WRAPPERS:
        return []

    wrapped_words = _skip_wrapper_options(words[len(wrapper.split()) :], wrapper)
    if wrapper in ("pnpm", "yarn", "bun"):
        return _find_node_tool_command(program, wrapped_words)
    if program == "timeout":
        return wrapped_words[1:]  # The first operand is the duration.
    return wrapped_words


def _words_after_exec_option(find_arguments: list[str]) -> list[str]:
    """Return the command after the first -exec or -execdir among the arguments of `find`, or [] if there is none."""
    for index, argument in enumerate(find_arguments):
        if argument in ("-exec", "-execdir"):
            return find_arguments[index + 1 :]
    return []


def _skip_wrapper_options(arguments: list[str], wrapper: str) -> list[str]:
    """Return a wrapper's arguments without the leading options, their values, and `NAME=value` assignments."""
    options_with_value = _WRAPPERS[wrapper].split()
    index = 0
    while index < len(arguments):
        argument = arguments[index]
        if argument in options_with_value:
            index += 2
        elif argument.startswith("-") or ASSIGNMENT.match(argument):
            index += 1
        else:
            break
    return arguments[index:]


def _find_python_module_command(words: list[str]) -> list[str]:
    """Return the module and its arguments from `python -m module ...`, or [] if Python runs a script or `-c` code."""
    for index, word in enumerate(words[1:], 1):
        if word == "-m":
            return words[index + 1 :]
        is_option_or_its_value = word.startswith("-") or words[index - 1] in ("-W", "-X")
        if word == "-c" or not is_option_or_its_value:
            break
    return []


def _find_node_tool_command(manager: str, arguments: list[str]) -> list[str]:
    """Return the command that pnpm, yarn or bun would run, or []. `pnpm tsc` runs tsc, but `pnpm rm` is not rm."""
    if not arguments:
        return []

    subcommand = arguments[0]
    # If no script has the name, `bun run` and `yarn run` start the tool of that name.
    run_may_start_tool = subcommand == "run" and manager != "pnpm"
    if subcommand in ("exec", "dlx") or run_may_start_tool:
        return _skip_wrapper_options(arguments[1:], manager)
    if subcommand in NODE_BUILTINS or f"{manager} {subcommand}" in ALIASES:
        return []
    return arguments
