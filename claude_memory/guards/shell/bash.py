"""Walks a Bash command line, noting what it would run and what each command's success depends on."""

from __future__ import annotations

import re
import time

from claude_memory.guards.shell import powershell, wrappers
from claude_memory.guards.shell.line import CommandLine, Succeeded, unescaped
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

_PLAIN = re.compile(r"[\w ./=:@%+,-]*")
_CAT_OF_HEREDOC = re.compile(r"\$\(\s*cat\s*<<-?\s*['\"\\]?(\w+)['\"]? *\n(.*)\n[ \t]*\1\s*\)", re.DOTALL)
_AFTER_A_HEREDOCS_OPENING = r"""(?<!<)(<<-? *['"]?\w+['"]?)(.*;.*)"""
_WRITING = (">", ">>", "&>", "&>>", ">|", ">&")
_OWN_SHELL = ("subshell", "command_substitution", "process_substitution")
_MAX_DEPTH = 4
_PARSE_SECONDS = 0.5  # Malformed input can take quadratic time.


def read(text: str) -> CommandLine:
    line = CommandLine()
    _Walk(line, depth=0).script(text, (), True)
    return line


def _parse(text: str) -> Node:
    import tree_sitter
    import tree_sitter_bash

    data, deadline = text.encode(errors="replace"), time.monotonic() + _PARSE_SECONDS
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    tree = parser.parse(lambda at, _: data[at : at + 4096], progress_callback=lambda *_: time.monotonic() > deadline)
    return tree.root_node


def _as_alternatives(opening: re.Match[str]) -> str:
    """The grammar knows no `;` on a heredoc's first line. After `||` too, a command may run whatever came before."""
    return opening[1] + re.sub(r"""('[^']*'|"[^"]*")|;""", lambda one: one[1] or " || ", opening[2].rstrip("; "))


class _Walk:
    """Each step returns the commands that have succeeded if its node has."""

    def __init__(self, line: CommandLine, depth: int) -> None:
        self.line = line
        self.depth = depth
        self.pipefail = False
        self.piped_chains: set[int] = set()

    def script(self, text: str, after: Succeeded, decisive: bool) -> Succeeded:
        if _PLAIN.fullmatch(text):
            words, assignments = text.split(), []
            while words and wrappers.ASSIGNMENT.match(words[0]):
                assignments.append(words.pop(0))
            return self._run(words, assignments, after, decisive)
        try:
            tree = _parse(text)
            if tree.has_error and "<<" in text:
                tree = _parse(re.sub(_AFTER_A_HEREDOCS_OPENING, _as_alternatives, text))
            return self.visit(tree, after, decisive)
        except (ValueError, RecursionError):
            self.line.is_complete = False  # It ran out of time, or nests too deeply. What was found still counts.
            return ()

    def visit(self, node: Node, after: Succeeded, decisive: bool, extra: list[str] | None = None) -> Succeeded:
        """`extra` are words that follow a redirect."""
        if node.type == "command":
            return self._command(node, after, decisive, extra)
        if node.type == "redirected_statement":
            return self._redirected(node, after, decisive, extra)
        if node.type == "pipeline":
            return self._pipeline(node, after, decisive, extra)
        if node.type == "list" and len(_parts(node)) == 2:
            return self._list(node, after, decisive, extra)
        if node.type not in _OWN_SHELL:
            return self._sequence(node, after, decisive, extra)
        folder, pipefail = self.line.folder, self.pipefail
        succeeded = self._sequence(node, after, decisive, extra)
        self.line.folder, self.pipefail = folder, pipefail
        return succeeded

    def _command(self, node: Node, after: Succeeded, decisive: bool, extra: list[str] | None) -> Succeeded:
        for part in _parts(node):
            self.visit(part, after, False)
        parts = [node.child_by_field_name("name"), *node.children_by_field_name("argument")]
        words = [_word(part) for part in parts if part] + (extra or [])
        assignments = [_word(part) for part in node.children if part.type == "variable_assignment"]
        succeeded = self._run(words, assignments, after, decisive)
        self._connect(node.children, after)
        return succeeded

    def _list(self, node: Node, after: Succeeded, decisive: bool, extra: list[str] | None) -> Succeeded:
        left, right = _parts(node)
        if _has(node, "&&"):
            first = self.visit(left, after, decisive)
            is_seen = self.pipefail or node.id not in self.piped_chains
            second = self.visit(right, after + first, decisive and is_seen, extra)
            return first + second if is_seen else first
        self.visit(left, after, False)
        self.visit(right, after, False, extra)
        return ()

    def _pipeline(self, node: Node, after: Succeeded, decisive: bool, extra: list[str] | None) -> Succeeded:
        stages = _parts(node)
        succeeded: Succeeded = ()
        for stage in stages:
            is_last = stage == stages[-1]
            is_seen = is_last or self.pipefail
            if not is_last and (chain := _chain_in(stage)):
                self.piped_chains.add(chain.id)
                is_seen = True
            piped = self.line.output() if stage != node.children[0] else ""
            if stage != node.children[0]:
                self.line.piped.add(self.line.position + 1)
            result = self.visit(stage, after, decisive and is_seen, extra if is_last else None)
            self.line.feed(piped)
            succeeded += result if is_seen else ()
        return succeeded

    def _sequence(self, node: Node, after: Succeeded, decisive: bool, extra: list[str] | None) -> Succeeded:
        in_background = any(child.type == "&" for child in node.children[-2:])
        passes_status = node.type in ("program", "subshell", "compound_statement") and not in_background
        parts = _parts(node)
        succeeded: Succeeded = ()
        for part in parts:
            is_last = part == parts[-1]
            succeeded = self.visit(part, after, decisive and is_last and passes_status, extra if is_last else None)
        return succeeded if passes_status else ()

    def _redirected(self, node: Node, after: Succeeded, decisive: bool, extra: list[str] | None) -> Succeeded:
        body = node.child_by_field_name("body")
        redirects = [part for part in _parts(node) if part != body]
        words = [
            _word(word)
            for redirect in redirects
            for word in redirect.children_by_field_name("destination")[1:] + redirect.children_by_field_name("argument")
        ]
        # The grammar hangs what follows a heredoc's opening on the heredoc.
        continued = [each for each in redirects if each.child_by_field_name("right") or _has(each, "pipeline")]
        chained = all(_has(redirect, "&&") for redirect in continued)
        succeeded = self.visit(body, after, decisive and chained, words + (extra or [])) if body else ()
        self._connect(redirects, after)
        for redirect in redirects:
            self.visit(redirect, after + succeeded if chained else after, False)
        return succeeded if chained else ()

    def _connect(self, nodes: list[Node], after: Succeeded) -> None:
        """Applies the redirects among `nodes` to the latest command: inputs first, since it may print them."""
        heredocs = [node for node in nodes if node.type == "heredoc_redirect"]
        redirects = nodes + [child for heredoc in heredocs for child in heredoc.children]
        inputs = [text for text in map(_input, redirects) if text]
        for text in inputs:
            self.line.feed(text)
        for node in redirects:
            if path := _output_file(node):
                self.line.redirect(path, replaces=_has(node, ">"))
        if inputs and self._is_waiting_for_a_script():
            self._nested(inputs[-1], after, False)

    def _is_waiting_for_a_script(self) -> bool:
        latest = self.line.invocations[-1:]
        return any(found.words[0] in wrappers.SHELLS and not found.act.operands for found in latest)

    def _run(self, words: list[str], assignments: list[str], after: Succeeded, decisive: bool) -> Succeeded:
        if words[:1] == ["set"] and "pipefail" in words:
            self.pipefail = words[words.index("pipefail") - 1].startswith("-")
        layers = tuple(self.line.run(words, assignments, after, decisive))
        script = wrappers.script_of(layers[-1].words) if layers else None
        if script is None:
            return layers
        shell = layers[-1].words
        if shell[0] in wrappers.POWERSHELLS:
            powershell.read(script, self.line, decisive)
            return layers
        return layers + self._nested(script, after, decisive, pipefail="pipefail" in shell)

    def _nested(self, script: str, after: Succeeded, decisive: bool, pipefail: bool = False) -> Succeeded:
        if self.depth >= _MAX_DEPTH:
            self.line.is_complete = False
            return ()
        walk, folder = _Walk(self.line, self.depth + 1), self.line.folder
        walk.pipefail = pipefail
        succeeded = walk.script(script, after, decisive)
        self.line.folder = folder
        return succeeded


def _parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _has(node: Node, kind: str) -> bool:
    return any(child.type == kind for child in node.children)


def _chain_in(stage: Node) -> Node | None:
    """The grammar reads `a && b 2>&1 | c` as if `a` were piped too. Only the chain's last command is."""
    body = stage.child_by_field_name("body") if stage.type == "redirected_statement" else stage
    return body if body and body.type == "list" and _has(body, "&&") else None


def _source(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _input(node: Node) -> str:
    if node.type == "heredoc_body":
        return _source(node).rstrip("\t").removesuffix("\n")
    return _word(node.children[-1]) if node.type == "herestring_redirect" else ""


def _output_file(node: Node) -> str:
    if node.type != "file_redirect" or not any(child.type in _WRITING for child in node.children):
        return ""
    target = node.child_by_field_name("destination")
    if not target or target.type == "process_substitution" or (_has(node, ">&") and target.type == "number"):
        return ""
    return _word(target)


def _word(node: Node) -> str:
    """As the program receives it, except that variables stay as they are."""
    text = _source(node)
    if node.type in ("command_name", "concatenation", "variable_assignment"):
        return "".join(map(_word, node.children))
    if node.type == "string":
        return _double_quoted(node)
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "ansi_c_string":
        return unescaped(text[2:-1])
    if node.type == "command_substitution":
        heredoc = _CAT_OF_HEREDOC.fullmatch(text)
        return heredoc[2] if heredoc else text
    return re.sub(r"\\(.)", r"\1", text) if "\\" in text else text


def _double_quoted(node: Node) -> str:
    rest, pieces = _source(node)[1:-1], []
    for child in node.children:
        if child.type == "command_substitution":
            before, _, rest = rest.partition(_source(child))
            pieces += [_without_backslashes(before), _word(child)]
    return "".join(pieces) + _without_backslashes(rest)


def _without_backslashes(text: str) -> str:
    return re.sub(r'\\(["\\$`])', r"\1", text)
