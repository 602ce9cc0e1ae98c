"""Programs that run other programs."""

import re

from claude_memory.guards.shell.acts import family
from claude_memory.guards.shell.spellings import ALIASES, NODE_BUILTINS

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
SHELLS = ("bash", "sh", "zsh", "dash", "ksh")
POWERSHELLS = ("pwsh", "powershell")
# Each with the options of its own that take a value.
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


def script_of(words: list[str]) -> str | None:
    """The command line that a shell is handed."""
    if words[0] == "eval":
        return " ".join(words[1:])
    for at, word in enumerate(words[1:-1], 1):
        if words[0] in SHELLS and re.fullmatch(r"-[a-z]*c[a-z]*", word):
            return words[at + 1]
        if words[0] in POWERSHELLS and word.lower() in ("-c", "-command"):
            return " ".join(words[at + 1 :])
    return None


def wrapped(words: list[str]) -> list[str]:
    """The command that this one runs, if any. It is always the end of `words`."""
    name = words[0]
    if family(name) in ("python", "py"):
        return _module(words)
    if name in SHELLS:
        return words[1:] if words[1:] and not words[1].startswith("-") else []
    if name == "find":
        return next((words[at + 1 :] for at, word in enumerate(words) if word in ("-exec", "-execdir")), [])
    if name == "command" and words[1:2] in (["-v"], ["-V"]):
        return []
    wrapper = " ".join(words[:2]) if " ".join(words[:2]) in _WRAPPERS else name
    if wrapper not in _WRAPPERS:
        return []
    rest = _after_options(words[len(wrapper.split()) :], wrapper)
    if wrapper in ("pnpm", "yarn", "bun"):
        return _node_tool(name, rest)
    return rest[1:] if name == "timeout" else rest


def _after_options(words: list[str], wrapper: str) -> list[str]:
    at, with_value = 0, _WRAPPERS[wrapper].split()
    while at < len(words) and (words[at].startswith("-") or ASSIGNMENT.match(words[at])):
        at += 2 if words[at] in with_value else 1
    return words[at:]


def _module(words: list[str]) -> list[str]:
    for at, word in enumerate(words[1:], 1):
        if word == "-m":
            return words[at + 1 :]
        if word == "-c" or not (word.startswith("-") or words[at - 1] in ("-W", "-X")):
            break
    return []


def _node_tool(manager: str, words: list[str]) -> list[str]:
    """`pnpm tsc` runs tsc, but `pnpm rm` does not run rm."""
    # With no script of that name, `bun run` and `yarn run` start the tool.
    if words[:1] in (["exec"], ["dlx"]) or (words[:1] == ["run"] and manager != "pnpm"):
        return _after_options(words[1:], manager)
    if not words or words[0] in NODE_BUILTINS or f"{manager} {words[0]}" in ALIASES:
        return []
    return words
