"""Reads a hand-written CLAUDE.md, AGENTS.md or Cursor file as rules that each stand alone.

Whatever is not a rule or a rule's context is listed as skipped, so a wrong guess is never a silent one.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING, NamedTuple

from claude_memory.text import english, front_matter, markdown

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode as Node

_BEGIN, _END = "<!-- claude-memory:begin -->", "<!-- claude-memory:end -->"
_SHORT_CODE_LINES = 4
_SHORT_LIST_CHARACTERS = 400
_CLAUSE_WORDS = 5
_SENTENCE_WORDS = 8
_CODE = ("fence", "code_block")
_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "powershell", "pwsh", "cmd", "bat", "fish")
_VERBS = frozenset(
    """add aim always apply ask assume avoid be build bump call catch check choose clean commit configure confirm
    consider consult create declare define delete describe do document don't edit enable ensure explain export extract
    favor favour fix focus follow format generate give handle implement import include install keep leave let limit
    lint log maintain make mark match minimize mock move name never only open organize pass pin place please prefer
    prefix preserve prioritize provide push put raise read refer regenerate register remember remove rename replace
    reply report respect respond return reuse review run see separate set skip split start stay stick stop store
    strive test throw treat try update use utilize validate verify wait wrap write""".split()
)
# No list holds every verb, but what follows one gives it away: "Warm the cache", "Back up first".
_SHAPED_AS_ORDER = re.compile(
    r"(?!With|From|After|Before|Under|Inside)[A-Z][a-z]{3,}(?<!s)(?<!ed)(?<!ing) (?:the|an?|up) "
)
_OBLIGING = re.compile(
    r"(?i)\b(?:must|should|shall|never|always|do not|don['’]t|needs? to|ha(?:ve|s) to|required|mandatory|forbidden"
    r"|not allowed|prefer(?:red)?|avoid|make sure|we (?:use|follow)|instead of)\b|必须|禁止|不要|必ず|반드시|금지"
)
_POINTING = re.compile(r"(?i)\b(?:this|these|that|those|it|them|following|below|above|example)\b")
_EMPTY_TITLE = re.compile(
    r"(?i)(?:\W|\d|\b(?:claude|agents?|md|my|our|the|general|key|core|important|critical|project|other|additional"
    r"|rules?|notes?|guidelines|instructions|principles|preferences|follow|these|following|please|and)\b)*"
)
_BROAD_TOPIC = re.compile(r"(?i)(?:cod(?:e|ing) )?(?:style|conventions|standards|best practices|workflow):?")
_ACTIVITY = re.compile(r"(?i)(?:(?:add|creat|writ|updat|mak|chang|releas|work)ing|how to|to) \w")
_LINK_OR_TASK = re.compile(r"\[[^\]]*\]\([^)]*\)(?: [—-] .*)?|@\S+|\W*|\[[ xX]\] .*")
_RULE_COLUMN = re.compile(r"(?i)\b(?:commands?|scripts?|rules?|conventions?|naming|do|don't|use|avoid|instead|when)\b")
_COMMAND = re.compile(r"[a-z.~][\w./-]*(?<![/.])(?:\s+[^\s=:({│├└→].*)?|[A-Z_]+=\S* .+|[A-Z][a-z]+-[A-Z].*")
_PATH = r"`?(?P<path>[\w.*@-][\w.*@{},/-]*)`?"
_SCOPES = (
    re.compile(rf"(?i)(?:(?:rules |only |working |files )?(?:in|for|under|inside|within) )?{_PATH}(?: only)?:?"),
    re.compile(rf"(?i)[\w &-]+ \((?:in )?{_PATH}(?: only)?\):?"),
)
_PLAINLY_A_PATH = re.compile(r".*/|.*\*.*[./].*|(?:src|apps?|packages|libs?|tests?|docs|services|crates|cmd|pkg)/.+")
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{]*\})")


class Statement(NamedTuple):
    text: str
    line: int  # from 1, in the text as it was given
    paths: list[str]


class Skipped(NamedTuple):
    text: str
    line: int
    reason: str  # completes "It is ..."


class InstructionFile(NamedTuple):
    rules: list[Statement]
    skipped: list[Skipped]


class _Stanza(NamedTuple):
    line: int
    lines: list[str]


class _Context(NamedTuple):
    """What stands above a block."""

    headings: tuple[str, ...] = ()
    lead_ins: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()

    def under_heading(self, title: str) -> _Context:
        title = re.sub(r"^\d+[.)] ", "", title)
        return self._scoped(title) or self._replace(headings=(*self.headings, title))

    def under_lead_in(self, words: str) -> _Context:
        return self._scoped(words) or self._replace(lead_ins=(*self.lead_ins, words))

    def _scoped(self, title: str) -> _Context | None:
        """The context narrowed to the title's glob, if that lies inside its scope: globs can't say "both"."""
        glob = _scope_of(title)
        if glob and all(glob.startswith(outer.removesuffix("**")) for outer in self.paths):
            return self._replace(paths=(glob,))
        return None

    def rule(self, text: str, line: int) -> Statement:
        """The text with as much of its context as it needs."""
        headings = [title for title in self.headings if not _EMPTY_TITLE.fullmatch(title)]
        lead_ins = [words for words in self.lead_ins if not _EMPTY_TITLE.fullmatch(words)]
        if _stands_alone(text):
            lead_ins = [words for words in lead_ins if not _BROAD_TOPIC.fullmatch(words)]
        needs_topic = not _stands_alone(": ".join([*lead_ins, text]))
        topics = headings[-1:] if needs_topic else []
        binding = [
            title for title in headings if title in topics or _ACTIVITY.match(title) or markdown.binds(title, text)
        ]
        # "Never:" adds nothing to "Never push".
        said = [words for words in lead_ins if len(words.split()) > 1 or not text.startswith(words.rstrip(":： "))]
        leads = [lead.rstrip(":：. ") for lead in binding + said]
        return Statement(": ".join([*leads, text]), line, list(self.paths))


_Part = Statement | Skipped


def read(text: str) -> InstructionFile:
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).replace("\u00a0", " ")
    header, body = front_matter.loose(text)
    # What is left out keeps its lines, so that the rest keeps its numbers.
    own = _without_managed_block("\n" * (text.count("\n") - body.count("\n")) + body)
    parts = list(_document(own, _Context(paths=_paths_of(header))))
    return InstructionFile(
        rules=[part for part in parts if isinstance(part, Statement)],
        skipped=[part for part in parts if isinstance(part, Skipped)],
    )


def _without_managed_block(text: str) -> str:
    if _BEGIN not in text:
        return text
    code, lines, is_inside = markdown.code_ranges(text), text.split("\n"), False
    for number, line in enumerate(lines):
        is_marker = line.strip() in (_BEGIN, _END) and not any(number in span for span in code)
        if is_marker:
            is_inside = line.strip() == _BEGIN
        if is_marker or is_inside:
            lines[number] = ""
    return "\n".join(lines)


def _paths_of(header: dict[str, object]) -> tuple[str, ...]:
    """The globs that limit a whole file, if any do."""
    if header.get("alwaysApply") == "true":
        return ()
    given = header.get("paths") or header.get("globs") or header.get("applyTo") or ""
    globs = given if isinstance(given, list) else _COMMA_OUTSIDE_BRACES.split(str(given).strip("[]"))
    unquoted = [str(glob).strip(" \"'") for glob in globs]
    return tuple(glob for glob in unquoted if glob not in ("", "**/*", "*", "**"))


def _scope_of(title: str) -> str | None:
    """The glob of "packages/web only" or "In `src/api/`". "CI/CD" and "Never edit `dist/`" have none."""
    match = next(filter(None, (scope.fullmatch(title) for scope in _SCOPES)), None)
    if not match:
        return None
    path = match["path"]
    if not (_PLAINLY_A_PATH.fullmatch(path) or ("/" in path and f"`{path}`" in title and path[0] != "@")):
        return None
    names_files = "*" in path or re.search(r"\w\.\w+$", path)
    return path if names_files else f"{path.rstrip('/')}/**"


def _document(text: str, whole_file: _Context) -> Iterator[_Part]:
    open_sections = {"h0": whole_file}
    for (heading, nodes), (following, _) in pairwise(chain(_sections(text), [(None, [])])):
        context = whole_file
        if heading:
            title = markdown.words(heading)
            open_sections = {tag: outer for tag, outer in open_sections.items() if tag < heading.tag}
            outer = open_sections[max(open_sections)]
            is_empty = not nodes and not (following and following.tag > heading.tag)
            if _is_rule_by_itself(title, is_empty):
                yield outer.rule(title, _line(heading))
                context = outer if title.endswith(".") else outer.under_heading(title)
            elif is_empty:
                yield Skipped(title, _line(heading), "a heading with nothing under it")
            else:
                context = outer.under_heading(title)
            # A document's title says nothing about its subsections, unless it is a scope.
            open_sections[heading.tag] = context._replace(headings=()) if heading.tag == "h1" else context
        yield from _blocks(nodes, context)


def _sections(text: str) -> Iterator[tuple[Node | None, list[Node]]]:
    heading: Node | None = None
    nodes: list[Node] = []
    for node in markdown.blocks(text):
        if node.type == "heading":
            yield heading, nodes
            heading, nodes = node, []
        elif node.type != "hr":
            nodes.append(node)
    yield heading, nodes


def _is_rule_by_itself(title: str, is_empty: bool) -> bool:
    if len(title.split()) < 3 or title.endswith(":") or _POINTING.search(title):
        return False
    return _instructs(title) if is_empty else _first_word(title) in ("always", "never", "don't", "prefer")


def _blocks(nodes: Iterable[Node], context: _Context) -> Iterator[_Part]:
    lead_in: Statement | None = None
    for node, following in pairwise([*nodes, None]):
        assert node is not None
        if node.type == "paragraph":
            passages = _passages(node)
            lead_in = passages.pop() if following and _introduces(passages[-1].text, following) else None
            yield from (_prose(passage, context) for passage in passages)
            continue
        yield from _block(node, lead_in, context)
        lead_in = None


def _block(node: Node, lead_in: Statement | None, context: _Context) -> Iterator[_Part]:
    if node.type in _CODE:
        yield from _code(node, lead_in, context)
        return
    if lead_in and _is_completed_by(lead_in.text, node):
        yield context.rule(f"{lead_in.text} {_flattened(node)}", lead_in.line)
        return
    if lead_in:
        *earlier, last = english.sentences(lead_in.text) or [""]
        if earlier:
            yield _prose(lead_in._replace(text=" ".join(earlier)), context)
        context = context.under_lead_in(last)
    if node.type.endswith("_list"):
        yield from _list(node, context)
    elif node.type == "table":
        yield from _table(node, context)
    elif node.type == "blockquote":
        yield from _blocks(node.children, context)
    elif node.type == "heading":
        yield _prose(Statement(markdown.words(node), _line(node), []), context)
    elif node.type == "html_block":
        yield from _markup(node, context)


def _is_completed_by(lead_in: str, node: Node) -> bool:
    """Whether a short list only finishes a sentence, as after "Every pull request must have:"."""
    if not node.type.endswith("_list") or len(lead_in.split()) < _CLAUSE_WORDS or _POINTING.search(lead_in):
        return False
    items = [_flattened(item) for item in node.children]
    is_short = sum(map(len, items)) <= _SHORT_LIST_CHARACTERS and not any(map(_is_too_big_to_take_in, node.walk()))
    return is_short and not any(map(_instructs, items))


def _introduces(words: str, following: Node) -> bool:
    if following.type in _CODE:
        return True
    is_title = len(words.split()) <= 4 and not words.endswith((".", "!", "。")) and not _LINK_OR_TASK.fullmatch(words)
    return following.type != "paragraph" and (markdown.is_label(words) or is_title)


def _passages(paragraph: Node) -> list[Statement]:
    """A paragraph as one statement, or as several if it is written a rule to a line."""
    passages: list[Statement] = []
    for number, line in enumerate(paragraph.children[0].content.split("\n"), _line(paragraph)):
        words = markdown.unemphasised(line)
        if passages and not _starts_afresh(words, passages[-1].text):
            passages[-1] = passages[-1]._replace(text=markdown.unemphasised(f"{passages[-1].text} {words}"))
        else:
            passages.append(Statement(words, number, []))
    return passages


def _starts_afresh(line: str, before: str) -> bool:
    is_order = line[:1].isupper() and _first_word(line) in _VERBS and not _POINTING.search(line)
    return is_order and not before.endswith((":", ","))


def _prose(passage: Statement, context: _Context) -> _Part:
    text, line = passage.text, passage.line
    if _LINK_OR_TASK.fullmatch(text):
        return Skipped(text, line, "a label, link or task")
    if text.endswith(":") and (len(text.split()) < 4 or _POINTING.search(english.sentences(text)[-1])):
        return Skipped(text, line, "a lead-in to something that is not a rule")
    if not _instructs(text):
        return Skipped(text, line, "prose that gives no instruction")
    return context.rule(text.rstrip(":"), line)


def _list(node: Node, context: _Context) -> Iterator[_Part]:
    for item in node.children:
        yield from _item(item, context)


def _item(item: Node, context: _Context) -> Iterator[_Part]:
    own = markdown.words(item.children[0]) if item.children else ""
    below = item.children[1:] if own else item.children
    if not own:
        yield from _blocks(below, context)
    elif below and _is_only_a_heading(own, below):
        yield from _blocks(below, context.under_lead_in(own))
    elif below and _is_too_big_to_take_in(below[0]) and own.endswith(":"):
        yield from _blocks(item.children, context)
    elif not below and (own.endswith(":") or _LINK_OR_TASK.fullmatch(own)):
        yield Skipped(own, _line(item), "a label, link or task")
    else:
        yield context.rule(_flattened(item), _line(item))
        yield from (_skipped_block(node) for node in item.walk() if _is_too_big_to_take_in(node))


def _is_only_a_heading(own: str, below: list[Node]) -> bool:
    """Whether the items below are rules of their own, and not the details of this one."""
    if not below[0].type.endswith("_list"):
        return False
    details = [_flattened(item) for item in below[0].children]
    is_long = sum(map(len, details)) > _SHORT_LIST_CHARACTERS
    if markdown.is_label(own):
        return is_long or not _instructs(own) or markdown.binds(own, "")
    return not _stands_alone(own) and (is_long or all(map(_instructs, details)))


def _flattened(node: Node) -> str:
    """An item with all that is below it, on one line."""
    if _is_too_big_to_take_in(node):
        return ""
    if node.type in _CODE:
        return _quoted(_code_lines(node))
    if node.type in ("paragraph", "heading"):
        return markdown.words(node)
    *earlier, last = [text for child in node.children if (text := _flattened(child))] or [""]
    return "".join(f"{text} " if text.endswith(":") else f"{text.rstrip('.')}; " for text in earlier) + last.rstrip(":")


def _is_too_big_to_take_in(node: Node) -> bool:
    return node.type in ("table", "html_block") or (node.type in _CODE and len(_code_lines(node)) > _SHORT_CODE_LINES)


def _skipped_block(node: Node) -> Skipped:
    text = " ".join(inner.content for inner in node.walk() if not inner.children and not inner.is_nested)
    return Skipped(" ".join(text.split()), _line(node), "an example or a listing")


def _code(node: Node, lead_in: Statement | None, context: _Context) -> Iterator[_Part]:
    lines = _code_lines(node)
    is_shell = _is_shell(node)
    is_commented = is_shell and any(re.search(r"(?:^|\s)# ", line) for line in lines)
    is_short = 0 < len(lines) <= _SHORT_CODE_LINES
    if lead_in and is_short and not (is_commented and len(lines) > 1) and (is_shell or _instructs(lead_in.text)):
        yield context.rule(f"{lead_in.text.rstrip(':：. ')}: {_quoted(lines)}", lead_in.line)
    elif is_shell:
        if lead_in and markdown.is_label(lead_in.text):
            context = context.under_lead_in(lead_in.text)
        elif lead_in:
            yield _prose(lead_in, context)
        yield from _commands(node, context)
    else:
        if lead_in:
            yield _prose(lead_in, context)
        yield _skipped_block(node)


def _code_lines(node: Node) -> list[str]:
    joined = re.sub(r"\s*\\\n\s*", " ", node.content)
    return [line.strip().removeprefix("$ ") for line in joined.split("\n") if line.strip()]


def _is_shell(node: Node) -> bool:
    language = node.info.strip().lower()
    commands = [line for line in _code_lines(node) if not line.startswith("#")]
    return language in _SHELLS and bool(commands) and bool(language or all(map(_COMMAND.fullmatch, commands)))


def _quoted(lines: list[str]) -> str:
    return ", ".join(f"`` {line} ``" if "`" in line else f"`{' '.join(line.split())}`" for line in lines)


def _commands(node: Node, context: _Context) -> Iterator[_Part]:
    """The rules in a block of commands. A comment gives the purpose of the command beside it, or of those below it."""
    for stanza in _stanzas(node):
        above = " ".join(line.lstrip("# ") for line in stanza.lines if line.startswith("#"))
        commands = [re.split(r"\s+# +", line, maxsplit=1) for line in stanza.lines if not line.startswith("#")]
        inner = context._replace(lead_ins=(*context.lead_ins, above))
        if not commands:
            yield _prose(Statement(above, stanza.line, []), context)
        elif all(len(command) == 2 for command in commands):
            for line, (command, purpose) in enumerate(commands, stanza.line + len(stanza.lines) - len(commands)):
                yield inner.rule(f"{purpose.rstrip('.:')}: {_quoted([command])}", line)
        else:
            steps = [" ".join([_quoted([command]), *(f"({note})" for note in notes)]) for command, *notes in commands]
            yield inner.rule(", ".join(steps), stanza.line)


def _stanzas(node: Node) -> Iterator[_Stanza]:
    """Each run of comments, with the commands that follow it."""
    first = _line(node) + (node.type == "fence")
    for run in re.finditer(r"(?m)^(?=.*\S)(?:[ \t]*#.*\n?)*(?:[ \t]*[^#\s].*\n?)*", node.content):
        lines = re.sub(r"\s*\\\n\s*", " ", run[0]).strip().split("\n")
        yield _Stanza(first + node.content.count("\n", 0, run.start()), [ln.strip().removeprefix("$ ") for ln in lines])


def _table(node: Node, context: _Context) -> Iterator[_Part]:
    header, *rows = [row for part in node.children for row in part.children]
    columns = _cells(header)
    holds_rules = _RULE_COLUMN.search(" ".join([*columns, *context.headings[-1:], *context.lead_ins]))
    for row in rows:
        cells = _cells(row)
        text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in zip(columns, cells, strict=True) if cell)
        if text and (holds_rules or _OBLIGING.search(" ".join(cells))):
            yield context.rule(text, _line(row))
        else:
            yield Skipped(text, _line(row), "a row of a reference table")


def _cells(row: Node) -> list[str]:
    return [markdown.unemphasised(cell.children[0].content) for cell in row.children]


def _markup(node: Node, context: _Context) -> Iterator[_Part]:
    """Reads the rules inside tags such as <important>, which hide them from the parser. Other markup is skipped."""
    if node.content.lstrip().startswith("<!--"):
        yield Skipped(" ".join(node.content.split()), _line(node), "a comment")
        return
    inside = re.sub(r"(?m)^[ \t]*</?[\w-]+>|</[\w-]+>[ \t]*$", "", node.content)
    if inside == node.content:
        yield Skipped(" ".join(node.content.split()), _line(node), "markup")
        return
    for part in _blocks(markdown.blocks(inside), context):
        yield part._replace(line=part.line + _line(node) - 1)


def _line(node: Node) -> int:
    return node.map[0] + 1 if node.map else 1


def _first_word(text: str) -> str:
    word = re.match(r"[^\w`]*([A-Za-z'’]+)(?: |$)", text)
    return word[1].lower().replace("’", "'") if word else ""


def _instructs(text: str) -> bool:
    """Whether it obliges, or has a clause that opens with an imperative."""
    clauses = [clause for clause in english.clauses(text) if " " in clause]
    return bool(_OBLIGING.search(text)) or any(_first_word(clause) in _VERBS for clause in clauses)


def _stands_alone(text: str) -> bool:
    """Whether it is an order with its object, or a full sentence. "One per file" is neither."""
    opening = text.partition(": ")[0].split()
    if (_first_word(text) in _VERBS or _SHAPED_AS_ORDER.match(text)) and len(opening) >= 3:
        return not _POINTING.search(" ".join(opening[:3]))
    is_sentence = text[:1].isupper() and (text.endswith(".") or bool(_OBLIGING.search(text)))
    return is_sentence and len(opening) >= _SENTENCE_WORDS and not _POINTING.match(text)
