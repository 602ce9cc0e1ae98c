"""Parses a Bash command line into the commands that it would run, and what must succeed before each of them runs."""

from __future__ import annotations

import re
import time

from claude_memory.guards.shell import powershell, wrappers
from claude_memory.guards.shell.line import CommandLine, Invocations, expand_backslash_escapes, resolve_shell_path
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

# A line with no quotes, operators or expansions, which can be split at its spaces without the parser.
_NO_SHELL_SYNTAX = re.compile(r"[\w ./=:@%+,-]*")
# `$(cat <<'EOF' ... EOF)`, the usual way to pass a long message. The second group is the heredoc's text.
_CAT_OF_HEREDOC = re.compile(r"\$\(\s*cat\s*<<-?\s*['\"\\]?(\w+)['\"]? *\n(.*)\n[ \t]*\1\s*\)", re.DOTALL)
# `<<EOF`, and then the rest of its line, if that has a semicolon.
_HEREDOC_OPENING_WITH_SEMICOLON = r"""(?<!<)(<<-? *['"]?\w+['"]?)(.*;.*)"""
_OUTPUT_REDIRECT_OPERATORS = (">", ">>", "&>", "&>>", ">|", ">&")
_SUBSHELL_NODE_TYPES = ("subshell", "command_substitution", "process_substitution")
_LOOP_NODE_TYPES = ("for_statement", "c_style_for_statement", "while_statement")
# One word in which the shell expands nothing but a leading ~ or $HOME.
_LITERAL_VALUE = r"(?:~|\$HOME\b)?[\w./:@+-]+"
_MAX_NESTED_SHELLS = 4
_MAX_PARSE_SECONDS = 0.5  # Malformed input can take quadratic time.
_PARSE_CHUNK_BYTES = 4096


def parse_bash(text: str) -> CommandLine:
    """Parse a Bash command line into the programs that it would run and the files that it would redirect to."""
    line = CommandLine()
    _BashWalker(line, depth=0).walk_script(text, after=(), decides_status=True)
    return line


def _parse_syntax_tree(text: str) -> Node:
    """Parse Bash with tree-sitter, and return the root node. Raise ValueError if that takes too long."""
    import tree_sitter
    import tree_sitter_bash

    source = text.encode(errors="replace")
    deadline = time.monotonic() + _MAX_PARSE_SECONDS
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    tree = parser.parse(
        lambda offset, _: source[offset : offset + _PARSE_CHUNK_BYTES],
        progress_callback=lambda *_: time.monotonic() > deadline,
    )
    return tree.root_node


def _replace_semicolons_with_or(heredoc_line: re.Match[str]) -> str:
    """Rewrite `<<EOF; next` as `<<EOF || next`, since the grammar does not accept `;` on a heredoc's first line.

    The two mean the same here: after either, the next command may run although the first one failed.
    """
    opening, rest_of_line = heredoc_line.groups()
    quoted_text_or_semicolon = r"""('[^']*'|"[^"]*")|;"""
    return opening + re.sub(quoted_text_or_semicolon, lambda match: match[1] or " || ", rest_of_line.rstrip("; "))


class _BashWalker:
    """Walks the syntax tree of one shell's script, and records each command in a `CommandLine`.

    The methods that walk a node return the commands that must have succeeded if that node did. Their parameters are:

    after: the commands that must have succeeded for the node to run.
    decides_status: whether the success of the whole line proves that the node succeeded.
    trailing_words: arguments that were written after a redirect, like the `-f` of `git push >log -f`. They belong to
        the node's last command.
    """

    def __init__(self, line: CommandLine, depth: int, *, pipefail: bool = False) -> None:
        self.line = line
        self.depth = depth  # how many shells, such as `bash -c`, enclose this one
        self.pipefail = pipefail  # whether `set -o pipefail` is on
        self.piped_and_lists: set[int] = set()  # the node ids of `a && b` lists whose last command feeds a pipe

    def walk_script(self, text: str, after: Invocations, *, decides_status: bool) -> Invocations:
        """Parse a Bash script and record its commands. Return those that must have succeeded if the script did."""
        if _NO_SHELL_SYNTAX.fullmatch(text):
            words = text.split()
            assignments = []
            while words and wrappers.ASSIGNMENT.match(words[0]):
                assignments.append(words.pop(0))
            return self._record_command(words, assignments, after, decides_status=decides_status)

        try:
            root = _parse_syntax_tree(text)
            if root.has_error and "<<" in text:
                root = _parse_syntax_tree(re.sub(_HEREDOC_OPENING_WITH_SEMICOLON, _replace_semicolons_with_or, text))
            return self._walk_node(root, after, [], decides_status=decides_status)
        except (ValueError, RecursionError):
            # Parsing ran out of time, or the script nests too deeply. The commands found so far still count.
            self.line.is_fully_parsed = False
            return ()

    def _walk_node(
        self, node: Node, after: Invocations, trailing_words: list[str], *, decides_status: bool
    ) -> Invocations:
        """Record the commands in a syntax node of any type. Return those that must have succeeded if the node did."""
        if node.type == "command":
            return self._walk_simple_command(node, after, trailing_words, decides_status=decides_status)
        if node.type == "variable_assignment":
            self._record_variable(node)
        if node.type == "redirected_statement":
            return self._walk_redirected_statement(node, after, trailing_words, decides_status=decides_status)
        if node.type == "pipeline":
            return self._walk_pipeline(node, after, trailing_words, decides_status=decides_status)
        if node.type == "list" and len(_children_without_comments(node)) == 2:
            return self._walk_and_or_list(node, after, trailing_words, decides_status=decides_status)
        if node.type in _LOOP_NODE_TYPES:
            self.line.variables.clear()  # A loop may set any of them.
        if node.type not in _SUBSHELL_NODE_TYPES:
            return self._walk_children(node, after, trailing_words, decides_status=decides_status)

        # A `cd` or a `set` in a subshell ends with the subshell.
        outer_folder = self.line.folder
        outer_pipefail = self.pipefail
        succeeded = self._walk_children(node, after, trailing_words, decides_status=decides_status)
        self.line.folder = outer_folder
        self.pipefail = outer_pipefail
        return succeeded

    def _walk_simple_command(
        self, node: Node, after: Invocations, trailing_words: list[str], *, decides_status: bool
    ) -> Invocations:
        """Record one command and its redirects, after any `$(...)` commands in its arguments, which run first."""
        for child in _children_without_comments(node):
            self._walk_node(child, after, [], decides_status=False)

        word_nodes = [node.child_by_field_name("name"), *node.children_by_field_name("argument")]
        words = [self._expand_word(word_node) for word_node in word_nodes if word_node] + trailing_words
        assignments = [_unquote_word(child) for child in node.children if child.type == "variable_assignment"]

        succeeded = self._record_command(words, assignments, after, decides_status=decides_status)
        self._apply_redirects(node.children, after)
        return succeeded

    def _record_variable(self, assignment: Node) -> None:
        """Remember the value that `NAME=value` sets, if it is one literal word and the assignment is sure to run."""
        if assignment.parent and assignment.parent.type == "command":
            return  # It is only in the environment of that command.

        name, _, value = _unquote_word(assignment).partition("=")
        value = self.line.expand_variables(value)
        if re.fullmatch(_LITERAL_VALUE, value) and self.depth == 0 and _always_runs_in_main_shell(assignment):
            self.line.variables[name] = value
        else:
            self.line.variables.pop(name.rstrip("+"), None)

    def _expand_word(self, node: Node) -> str:
        """Return a shell word as the program would receive it, as far as the line shows the values of its variables."""
        word = _unquote_word(node)
        if not self.line.variables or "'" in _source_text(node) or "\\" in _source_text(node):
            return word
        return self.line.expand_variables(word)

    def _walk_and_or_list(
        self, node: Node, after: Invocations, trailing_words: list[str], *, decides_status: bool
    ) -> Invocations:
        """Record the commands of `a && b` or `a || b`. Return those that must have succeeded if the whole did."""
        left, right = _children_without_comments(node)
        if not _has_child_of_type(node, "&&"):
            # The success of `a || b` proves nothing about either side.
            left_start = len(self.line.invocations)
            self._walk_node(left, after, [], decides_status=False)
            right_start = len(self.line.invocations)
            self._walk_node(right, after, trailing_words, decides_status=False)
            for invocation in self.line.invocations[right_start:]:
                invocation.is_fallback_for = tuple(self.line.invocations[left_start:right_start])
            return ()

        left_succeeded = self._walk_node(left, after, [], decides_status=decides_status)
        if node.id in self.piped_and_lists and not self.pipefail:
            # The pipe hides the exit status of the right side.
            self._walk_node(right, after + left_succeeded, trailing_words, decides_status=False)
            return left_succeeded
        right_succeeded = self._walk_node(right, after + left_succeeded, trailing_words, decides_status=decides_status)
        return left_succeeded + right_succeeded

    def _walk_pipeline(
        self, node: Node, after: Invocations, trailing_words: list[str], *, decides_status: bool
    ) -> Invocations:
        """Record the commands of `a | b`, and give each the known output of the one before as its input.

        Return the commands that must have succeeded if the pipeline did: the last, or all of them under pipefail.
        """
        stages = _children_without_comments(node)
        succeeded: Invocations = ()
        for stage in stages:
            stage_trailing_words = []
            status_is_visible = self.pipefail
            if stage == stages[-1]:
                stage_trailing_words = trailing_words
                status_is_visible = True
            elif and_list := _as_chain_of_ands(stage):
                # The grammar reads `a && b 2>&1 | c` as if `a` were piped too. Only `b` is.
                self.piped_and_lists.add(and_list.id)
                status_is_visible = True

            piped_text = ""
            if stage != node.children[0]:
                piped_text = self.line.latest_output()
                self.line.mark_next_command_as_piped()

            stage_succeeded = self._walk_node(
                stage, after, stage_trailing_words, decides_status=decides_status and status_is_visible
            )
            self.line.add_input_to_latest(piped_text)
            if status_is_visible:
                succeeded += stage_succeeded
        return succeeded

    def _walk_children(
        self, node: Node, after: Invocations, trailing_words: list[str], *, decides_status: bool
    ) -> Invocations:
        """Record the commands in a node's children, as for `a; b`. Only the last can decide the exit status."""
        children = _children_without_comments(node)
        if not children:
            return ()
        for child in children[:-1]:
            self._walk_node(child, after, [], decides_status=False)

        runs_in_background = any(child.type == "&" for child in node.children[-2:])
        if node.type in ("program", "subshell", "compound_statement") and not runs_in_background:
            return self._walk_node(children[-1], after, trailing_words, decides_status=decides_status)
        self._walk_node(children[-1], after, trailing_words, decides_status=False)
        return ()

    def _walk_redirected_statement(
        self, node: Node, after: Invocations, trailing_words: list[str], *, decides_status: bool
    ) -> Invocations:
        """Record a statement such as `a > file` or `a <<EOF`: its commands, its redirects, and commands in those."""
        body = node.child_by_field_name("body")
        redirects = [child for child in _children_without_comments(node) if child != body]
        body_trailing_words = _arguments_inside_redirects(redirects) + trailing_words
        status_is_visible = not any(map(_hides_exit_status, redirects))

        succeeded: Invocations = ()
        if body:
            succeeded = self._walk_node(
                body, after, body_trailing_words, decides_status=decides_status and status_is_visible
            )
        if not status_is_visible:
            succeeded = ()

        self._apply_redirects(redirects, after)
        for redirect in redirects:
            self._walk_node(redirect, after + succeeded, [], decides_status=False)
        return succeeded

    def _apply_redirects(self, nodes: list[Node], after: Invocations) -> None:
        """Record the heredocs among `nodes` as the latest command's input, and the file redirects as its output."""
        # The grammar nests a redirect that follows `<<EOF` inside the heredoc's node.
        redirects = list(nodes)
        for node in nodes:
            if node.type == "heredoc_redirect":
                redirects += node.children

        # Inputs come first, since the command may print them to the file.
        input_texts = [text for text in map(_heredoc_text, redirects) if text]
        for text in input_texts:
            self.line.add_input_to_latest(text)
        for redirect in redirects:
            path = self.line.expand_variables(_redirect_target_path(redirect))
            if path:
                self.line.redirect_latest_to_file(path, replaces=_has_child_of_type(redirect, ">"))
            source = redirect.child_by_field_name("destination")
            if source and _has_child_of_type(redirect, "<"):
                self.line.input_paths.append(resolve_shell_path(self.line.folder, self._expand_word(source)))

        if input_texts and self._latest_command_is_shell_reading_stdin():
            self._walk_nested_shell(input_texts[-1], after, decides_status=False)

    def _latest_command_is_shell_reading_stdin(self) -> bool:
        """True if the latest command is a shell with no script file, as in `bash <<EOF`, so that it runs its input."""
        if not self.line.invocations:
            return False
        latest = self.line.invocations[-1]
        return latest.words[0] in wrappers.SHELLS and not latest.act.operands

    def _record_command(
        self, words: list[str], assignments: list[str], after: Invocations, *, decides_status: bool
    ) -> Invocations:
        """Record one simple command. If it is a shell given a script, as in `bash -c`, record that script's too."""
        if words[:1] in (["read"], ["source"], ["."]):
            self.line.variables.clear()  # These may set any of them.
        if words[:1] == ["set"] and "pipefail" in words:
            flag = words[words.index("pipefail") - 1]  # -o turns it on, and +o turns it off.
            self.pipefail = flag.startswith("-")

        invocations = self.line.add_command(words, assignments, after, decides_status=decides_status)
        if not invocations:
            return ()

        innermost_words = invocations[-1].words
        script = wrappers.find_inline_script(innermost_words)
        if script is None:
            return invocations
        if innermost_words[0] in wrappers.POWERSHELLS:
            powershell.add_script_to_line(script, self.line, decides_status=decides_status)
            return invocations
        pipefail = "pipefail" in innermost_words
        return invocations + self._walk_nested_shell(script, after, decides_status=decides_status, pipefail=pipefail)

    def _walk_nested_shell(
        self, script: str, after: Invocations, *, decides_status: bool, pipefail: bool = False
    ) -> Invocations:
        """Record the commands of a script that a child shell runs. Give up if shells are nested too deeply."""
        if self.depth >= _MAX_NESTED_SHELLS:
            self.line.is_fully_parsed = False
            return ()

        outer_folder = self.line.folder
        walker = _BashWalker(self.line, self.depth + 1, pipefail=pipefail)
        succeeded = walker.walk_script(script, after, decides_status=decides_status)
        self.line.folder = outer_folder
        return succeeded


def _always_runs_in_main_shell(node: Node) -> bool:
    """True if a statement stands at the top of the script, perhaps after `export` or at the start of an `&&` chain."""
    while node.parent:
        starts_list = node.parent.type == "list" and node == node.parent.children[0]
        if not starts_list and node.parent.type not in ("program", "declaration_command"):
            return False
        node = node.parent
    return True


def _children_without_comments(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _has_child_of_type(node: Node, node_type: str) -> bool:
    return any(child.type == node_type for child in node.children)


def _as_chain_of_ands(pipeline_stage: Node) -> Node | None:
    """Return the `a && b` list that a pipeline's stage consists of, apart from any redirects, or None."""
    body: Node | None = pipeline_stage
    if pipeline_stage.type == "redirected_statement":
        body = pipeline_stage.child_by_field_name("body")
    if body and body.type == "list" and _has_child_of_type(body, "&&"):
        return body
    return None


def _arguments_inside_redirects(redirects: list[Node]) -> list[str]:
    """Return the command's arguments that the grammar puts in its redirects, like the `-f` of `git push >log -f`."""
    word_nodes = []
    for redirect in redirects:
        word_nodes += redirect.children_by_field_name("destination")[1:]
        word_nodes += redirect.children_by_field_name("argument")
    return [_unquote_word(word_node) for word_node in word_nodes]


def _hides_exit_status(redirect: Node) -> bool:
    """True if a heredoc is followed by `| next` or `|| next`, which hides the exit status of the heredoc's command.

    The grammar nests whatever follows `<<EOF` on its line inside the redirect's node.
    """
    has_next_command = redirect.child_by_field_name("right") or _has_child_of_type(redirect, "pipeline")
    return bool(has_next_command) and not _has_child_of_type(redirect, "&&")


def _source_text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _heredoc_text(node: Node) -> str:
    """Return the text that a heredoc's body or a `<<<` here-string gives as input. Return "" for any other node."""
    if node.type == "heredoc_body":
        return _source_text(node).rstrip("\t").removesuffix("\n")
    if node.type == "herestring_redirect":
        return _unquote_word(node.children[-1])
    return ""


def _redirect_target_path(node: Node) -> str:
    """Return the path to which a redirect such as `> file` writes. Return "" if the node writes to no file."""
    if node.type != "file_redirect" or not any(child.type in _OUTPUT_REDIRECT_OPERATORS for child in node.children):
        return ""

    target = node.child_by_field_name("destination")
    if not target or target.type == "process_substitution":
        return ""
    if _has_child_of_type(node, ">&") and target.type == "number":
        return ""  # 2>&1
    return _unquote_word(target)


def _unquote_word(node: Node) -> str:
    """Return a shell word as the program would receive it, without quotes or escapes. Variables are not expanded."""
    if node.type in ("command_name", "concatenation", "variable_assignment"):
        return "".join(map(_unquote_word, node.children))
    if node.type == "string":
        return _unquote_double_quoted(node)

    text = _source_text(node)
    if node.type == "raw_string":  # 'text'
        return text[1:-1]
    if node.type == "ansi_c_string":  # $'text'
        return expand_backslash_escapes(text[2:-1])
    if node.type == "command_substitution":
        heredoc = _CAT_OF_HEREDOC.fullmatch(text)
        if heredoc:
            return heredoc[2]
        return text
    if "\\" in text:
        return re.sub(r"\\(.)", r"\1", text)
    return text


def _unquote_double_quoted(node: Node) -> str:
    """Return the contents of a double-quoted string. A `$(cat <<EOF ...)` in it is replaced by the heredoc's text."""
    pieces = []
    remaining_text = _source_text(node)[1:-1]
    for child in node.children:
        if child.type == "command_substitution":
            text_before, _, remaining_text = remaining_text.partition(_source_text(child))
            pieces += [_unescape_double_quoted(text_before), _unquote_word(child)]
    return "".join(pieces) + _unescape_double_quoted(remaining_text)


def _unescape_double_quoted(text: str) -> str:
    """Remove the backslash before each character that Bash lets one escape inside double quotes."""
    return re.sub(r'\\(["\\$`])', r"\1", text)
