"""The programs that a shell command would run."""

from __future__ import annotations

import re
import time
from typing import TYPE_CHECKING

from claude_memory.text.needles import program

if TYPE_CHECKING:
    from tree_sitter import Node

Words = list[str]


_PLAIN = re.compile(r"[\w ./=:@%+,-]*")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHELLS = ("bash", "sh", "zsh", "dash", "ksh")
# Programs that run their arguments, each with the options of its own that take a value.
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
    **dict.fromkeys(
        (
            "nohup",
            "exec",
            "command",
            "builtin",
            "setsid",
            "bunx",
            "pnpx",
            "cross-env",
            "bun x",
            "poetry run",
            "pipenv run",
            "pdm run",
            "pipx run",
            "bundle exec",
        ),
        "",
    ),
}
_MAX_DEPTH = 4
_PARSE_SECONDS = 0.5  # Malformed input can take quadratic time.


class Invocation:
    def __init__(self, words: Words, after: tuple[Words, ...], decisive: bool) -> None:
        self.words = words
        self.after = after  # what must have succeeded for this to run
        self.decisive = decisive  # whether the whole command's success means that this succeeded


def invocations(command: str, after: tuple[Words, ...] = (), decisive: bool = True, depth: int = 0) -> list[Invocation]:
    """A wrapped command appears once for each layer: `sudo npx tsc` gives three."""
    walk = _Walk(depth)
    if _PLAIN.fullmatch(command):
        words = command.split()
        while words and _ASSIGNMENT.match(words[0]):
            del words[0]
        walk.run(words, after, decisive)
    elif depth < _MAX_DEPTH:
        import tree_sitter
        import tree_sitter_bash

        data, deadline = command.encode(errors="replace"), time.monotonic() + _PARSE_SECONDS
        parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
        try:
            tree = parser.parse(
                lambda at, _: data[at : at + 4096], progress_callback=lambda *_: time.monotonic() > deadline
            )
            walk.visit(tree.root_node, after, decisive)
        except (ValueError, RecursionError):
            pass  # It ran out of time, or nests too deeply. What was found still counts.
    return walk.found


class _Walk:
    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.found: list[Invocation] = []

    def visit(
        self, node: Node, after: tuple[Words, ...], decisive: bool, extra: Words | None = None
    ) -> tuple[Words, ...]:
        """Returns the commands that have succeeded if this node has. `extra` are words that follow a redirect."""
        kind = node.type
        children = [child for child in node.named_children if child.type != "comment"]
        if kind == "command":
            for child in children:
                self.visit(child, after, False)
            parts = [node.child_by_field_name("name"), *node.children_by_field_name("argument")]
            return self.run([_word(part) for part in parts if part] + (extra or []), after, decisive)
        if kind == "redirected_statement":
            return self._redirected(node, after, decisive)
        if kind == "list" and len(children) == 2:
            if any(child.type == "&&" for child in node.children):
                first = self.visit(children[0], after, decisive)
                return first + self.visit(children[1], after + first, decisive, extra)
            self.visit(children[0], after, False)
            self.visit(children[1], after, False, extra)
            return ()
        succeeded: tuple[Words, ...] = ()
        passes_status = kind in ("program", "subshell", "compound_statement", "pipeline") and not any(
            child.type == "&" for child in node.children[-2:]
        )
        for position, child in enumerate(children, 1):
            is_last = position == len(children)
            succeeded = self.visit(child, after, decisive and is_last and passes_status, extra if is_last else None)
        return succeeded if passes_status else ()

    def _redirected(self, node: Node, after: tuple[Words, ...], decisive: bool) -> tuple[Words, ...]:
        body, redirects = node.child_by_field_name("body"), node.children_by_field_name("redirect")
        extra = [
            _word(word)
            for redirect in redirects
            for word in redirect.children_by_field_name("destination")[1:] + redirect.children_by_field_name("argument")
        ]
        # The grammar hangs what follows a heredoc's opening on the heredoc.
        continued = [
            redirect
            for redirect in redirects
            if redirect.child_by_field_name("right") or any(child.type == "pipeline" for child in redirect.children)
        ]
        chained = all(any(child.type == "&&" for child in redirect.children) for redirect in continued)
        succeeded = self.visit(body, after, decisive and chained, extra) if body else ()
        for redirect in redirects:
            self.visit(redirect, after + succeeded if chained else after, False)
        return succeeded if chained else ()

    def run(self, words: Words, after: tuple[Words, ...], decisive: bool) -> tuple[Words, ...]:
        start = len(self.found)
        for _ in range(8):
            if not words:
                break
            words = [program(words[0]), *words[1:]]
            self.found.append(Invocation(words, after, decisive))
            if (script := _script(words)) is not None:
                self.found += invocations(script, after, decisive, self.depth + 1) if self.depth < _MAX_DEPTH else []
                break
            words = _wrapped(words)
        return tuple(found.words for found in self.found[start:] if found.decisive or not decisive)


def _word(node: Node) -> str:
    text = (node.text or b"").decode(errors="replace")
    if node.type in ("command_name", "concatenation"):
        return "".join(map(_word, node.children))
    if node.type == "string":
        return re.sub(r'\\(["\\$`])', r"\1", text[1:-1])
    if node.type in ("raw_string", "ansi_c_string"):
        return text.removeprefix("$")[1:-1]
    return re.sub(r"\\(.)", r"\1", text) if "\\" in text else text


def _script(words: Words) -> str | None:
    if words[0] == "eval":
        return " ".join(words[1:])
    if words[0] in _SHELLS:
        for at, word in enumerate(words[1:-1], 1):
            if re.fullmatch(r"-[a-z]*c[a-z]*", word):
                return words[at + 1]
    return None


def _wrapped(words: Words) -> Words:
    name = words[0]
    if name.startswith("python") and words[1:2] == ["-m"]:
        return words[2:]
    if name == "find":
        return next((words[at + 1 :] for at, word in enumerate(words) if word in ("-exec", "-execdir")), [])
    if name == "command" and words[1:2] in (["-v"], ["-V"]):
        return []
    wrapper = " ".join(words[:2]) if " ".join(words[:2]) in _WRAPPERS else name
    if wrapper not in _WRAPPERS:
        return []
    at, with_value = len(wrapper.split()), _WRAPPERS[wrapper].split()
    while at < len(words) and (
        words[at].startswith("-")
        or _ASSIGNMENT.match(words[at])
        or words[at] in ("exec", "dlx")
        and name in ("pnpm", "yarn")
    ):
        at += 2 if words[at] in with_value else 1
    return words[at + (name == "timeout") :]
