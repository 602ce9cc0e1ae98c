"""Parses a hand-written CLAUDE.md, AGENTS.md or Cursor file into rules that can each be read without their context.

Whatever is neither a rule nor a rule's context is listed as skipped, so that the user can see a wrong guess.
A "lead-in" is the text that introduces a list, table or code block, such as "Before committing:".
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING, NamedTuple

from claude_memory.text import english, front_matter, markdown

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode as Node

_BLOCK_BEGIN = "<!-- claude-memory:begin -->"
_BLOCK_END = "<!-- claude-memory:end -->"
# The most that is inlined into the text of one rule.
_MAX_INLINE_CODE_LINES = 4
_MAX_INLINE_LIST_CHARACTERS = 400
_MIN_CLAUSE_WORDS = 5
_MIN_SENTENCE_WORDS = 8
_CODE_NODE_TYPES = ("fence", "code_block")
_SHELL_LANGUAGES = ("", "bash", "sh", "shell", "zsh", "console", "powershell", "pwsh", "cmd", "bat", "fish")
_IMPERATIVE_VERBS = frozenset(
    """add aim always apply ask assume avoid be build bump call catch check choose clean commit configure confirm
    consider consult create declare define delete describe do document don't edit enable ensure explain export extract
    favor favour fix focus follow format generate give handle implement import include install keep leave let limit
    lint log maintain make mark match minimize mock move name never only open organize pass pin place please prefer
    prefix preserve prioritize provide push put raise read refer regenerate register remember remove rename replace
    reply report respect respond return reuse review run see separate set skip split start stay stick stop store
    strive test throw treat try update use utilize validate verify wait wrap write""".split()
)
# No list holds every verb, but the next word gives an imperative away: "Warm the cache", "Back up first".
_LIKELY_IMPERATIVE = re.compile(
    r"(?!With|From|After|Before|Under|Inside)[A-Z][a-z]{3,}(?<!s)(?<!ed)(?<!ing) (?:the|an?|up) "
)
_OBLIGATION = re.compile(
    r"(?i)\b(?:must|should|shall|never|always|do not|don['’]t|needs? to|ha(?:ve|s) to|required|mandatory|forbidden"
    r"|not allowed|prefer(?:red)?|avoid|make sure|we (?:use|follow)|instead of)\b|必须|禁止|不要|必ず|반드시|금지"
)
# A word that refers to something outside its sentence.
_REFERRING_WORD = re.compile(r"(?i)\b(?:this|these|that|those|it|them|following|below|above|example)\b")
# A title that names no topic: "General rules", "Please follow these guidelines".
_GENERIC_TITLE = re.compile(
    r"(?i)(?:\W|\d|\b(?:claude|agents?|md|my|our|the|general|key|core|important|critical|project|other|additional"
    r"|rules?|notes?|guidelines|instructions|principles|preferences|follow|these|following|please|and)\b)*"
)
_BROAD_TOPIC = re.compile(r"(?i)(?:cod(?:e|ing) )?(?:style|conventions|standards|best practices|workflow):?")
# A title that says when its rules apply: "Adding a migration", "How to release".
_ACTIVITY_TITLE = re.compile(r"(?i)(?:(?:add|creat|writ|updat|mak|chang|releas|work)ing|how to|to) \w")
_LINK_OR_TASK = re.compile(
    r"\[[^\]]*\]\([^)]*\)(?: [—-] .*)?"  # [Title](url) - summary
    r"|@\S+"  # @docs/imported.md
    r"|\W*"  # no words at all
    r"|\[[ xX]\] .*"  # [ ] a task
)
_RULE_TABLE_WORD = re.compile(
    r"(?i)\b(?:commands?|scripts?|rules?|conventions?|naming|do|don't|use|avoid|instead|when)\b"
)
_COMMAND_LINE = re.compile(
    r"[a-z.~][\w./-]*(?<![/.])(?:\s+[^\s=:({│├└→].*)?"  # npm test, but not an assignment or a folder tree
    r"|[A-Z_]+=\S* .+"  # CI=1 npm test
    r"|[A-Z][a-z]+-[A-Z].*"  # Get-ChildItem
)
_PATH = r"`?(?P<path>[\w.*@-][\w.*@{},/-]*)`?"
_TITLES_WITH_A_PATH = (
    # "In `src/api/`:" or "packages/web only"
    re.compile(rf"(?i)(?:(?:rules |only |working |files )?(?:in|for|under|inside|within) )?{_PATH}(?: only)?:?"),
    # "Frontend (apps/web)"
    re.compile(rf"(?i)[\w &-]+ \((?:in )?{_PATH}(?: only)?\):?"),
)
# "web/", "*.py" or "src/api", but not "CI/CD".
_PLAINLY_A_PATH = re.compile(r".*/|.*\*.*[./].*|(?:src|apps?|packages|libs?|tests?|docs|services|crates|cmd|pkg)/.+")
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{]*\})")
_LINE_CONTINUATION = r"\s*\\\n\s*"
# Any comment lines of a shell script, and the commands after them up to the next comment or blank line.
_COMMENTS_THEN_COMMANDS = r"(?m)^(?=.*\S)(?:[ \t]*#.*\n?)*(?:[ \t]*[^#\s].*\n?)*"
# An opening or closing tag that starts a line, or a closing tag that ends one.
_TAG_AT_LINE_EDGE = r"(?m)^[ \t]*</?[\w-]+>|</[\w-]+>[ \t]*$"


class Statement(NamedTuple):
    """A rule, or a passage that may become one."""

    text: str
    line: int  # from 1, in the text as it was given
    paths: list[str]  # the globs that limit it, if any


class Skipped(NamedTuple):
    text: str
    line: int
    reason: str  # completes "It is ..."


class InstructionFile(NamedTuple):
    rules: list[Statement]
    skipped: list[Skipped]


_RuleOrSkipped = Statement | Skipped


class _CommandGroup(NamedTuple):
    """Consecutive lines of a shell code block: any comments, and then the commands that they describe."""

    line: int
    comments: list[str]
    commands: list[str]


class _BlockContext(NamedTuple):
    """The headings and lead-ins above a Markdown block, and the path globs that limit its rules."""

    headings: tuple[str, ...] = ()
    lead_ins: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()

    def with_heading(self, title: str) -> _BlockContext:
        """Return the context below a heading. A heading that names a path limits the paths, and is not kept as text."""
        title = re.sub(r"^\d+[.)] ", "", title)
        return self._narrowed_to_path_in(title) or self._replace(headings=(*self.headings, title))

    def with_lead_in(self, lead_in: str) -> _BlockContext:
        """Return the context below a lead-in. A lead-in that names a path limits the paths, and is not kept as text."""
        return self._narrowed_to_path_in(lead_in) or self._replace(lead_ins=(*self.lead_ins, lead_in))

    def _narrowed_to_path_in(self, title: str) -> _BlockContext | None:
        """Return this context limited to the path that a title names, or None if it names no path inside this one's.

        A path outside is ignored because a list of globs can't require that a file match two of them.
        """
        glob = _parse_glob_from_title(title)
        if glob and all(glob.startswith(outer.removesuffix("**")) for outer in self.paths):
            return self._replace(paths=(glob,))
        return None

    def make_rule(self, text: str, line: int) -> Statement:
        """Return a rule whose text is prefixed with the headings and lead-ins that it needs to be understood alone."""
        headings = [title for title in self.headings if not _GENERIC_TITLE.fullmatch(title)]
        lead_ins = [lead_in for lead_in in self.lead_ins if not _GENERIC_TITLE.fullmatch(lead_in)]
        if _is_self_contained(text):
            lead_ins = [lead_in for lead_in in lead_ins if not _BROAD_TOPIC.fullmatch(lead_in)]
        needs_topic = not _is_self_contained(": ".join([*lead_ins, text]))

        prefixes = []
        for title in headings:
            is_topic = needs_topic and title == headings[-1]
            if is_topic or _ACTIVITY_TITLE.match(title) or markdown.negates_or_limits(title, text):
                prefixes.append(title)
        for lead_in in lead_ins:
            # "Never:" adds nothing to "Never push".
            repeats_first_word = len(lead_in.split()) <= 1 and text.startswith(lead_in.rstrip(":： "))
            if not repeats_first_word:
                prefixes.append(lead_in)

        trimmed_prefixes = [prefix.rstrip(":：. ") for prefix in prefixes]
        return Statement(": ".join([*trimmed_prefixes, text]), line, list(self.paths))


def parse_instruction_file(text: str) -> InstructionFile:
    """Parse an instruction file, such as CLAUDE.md, into its hand-written rules and the parts that were skipped."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).replace("\u00a0", " ")
    header, body = front_matter.parse_leniently(text)

    # Blank lines stand in for the header and the managed block, so that line numbers stay right.
    header_line_count = text.count("\n") - body.count("\n")
    handwritten = _blank_out_managed_block("\n" * header_line_count + body)

    file_context = _BlockContext(paths=_globs_from_front_matter(header))
    parts = list(_parse_document(handwritten, file_context))
    return InstructionFile(
        rules=[part for part in parts if isinstance(part, Statement)],
        skipped=[part for part in parts if isinstance(part, Skipped)],
    )


def _blank_out_managed_block(text: str) -> str:
    """Replace each line of the block that claude-memory writes with an empty line. Markers in code are ignored."""
    if _BLOCK_BEGIN not in text:
        return text

    code_ranges = markdown.code_block_line_ranges(text)
    lines = text.split("\n")
    is_inside_block = False
    for number, line in enumerate(lines):
        if line.strip() in (_BLOCK_BEGIN, _BLOCK_END) and not any(number in code for code in code_ranges):
            is_inside_block = line.strip() == _BLOCK_BEGIN
            lines[number] = ""
        elif is_inside_block:
            lines[number] = ""
    return "\n".join(lines)


def _globs_from_front_matter(header: front_matter.FrontMatter) -> tuple[str, ...]:
    """Return the path globs to which a file's front matter limits all its rules. Empty means that there is no limit."""
    if header.get("alwaysApply") == "true":
        return ()

    # Claude Code, Cursor and Copilot each have their own name for the field.
    globs = header.get("paths") or header.get("globs") or header.get("applyTo")
    if not globs:
        return ()
    if not isinstance(globs, list):
        globs = _COMMA_OUTSIDE_BRACES.split(str(globs).strip("[]"))

    unquoted = [str(glob).strip(" \"'") for glob in globs]
    return tuple(glob for glob in unquoted if glob not in ("", "**/*", "*", "**"))


def _parse_glob_from_title(title: str) -> str | None:
    """Return the glob for a title such as "packages/web only" or "In `src/api/`", or None for any other title.

    "CI/CD" and "Never edit `dist/`" give None.
    """
    for title_form in _TITLES_WITH_A_PATH:
        match = title_form.fullmatch(title)
        if match:
            break
    else:
        return None

    path = match["path"]
    # A name such as `@scope/name` is an npm package.
    is_path_in_backticks = "/" in path and f"`{path}`" in title and not path.startswith("@")
    if not _PLAINLY_A_PATH.fullmatch(path) and not is_path_in_backticks:
        return None

    names_files = "*" in path or re.search(r"\w\.\w+$", path)
    if names_files:
        return path
    return f"{path.rstrip('/')}/**"


def _parse_document(text: str, file_context: _BlockContext) -> Iterator[_RuleOrSkipped]:
    """Yield the rules and skipped parts of a Markdown text, giving each section the context of its headings."""
    # The sections that enclose the current heading, by its tag. "h1" to "h6" sort by depth, and "h0" is the file.
    contexts_by_tag = {"h0": file_context}
    sections = chain(_split_into_sections(text), [(None, [])])
    for (heading, blocks), (next_heading, _) in pairwise(sections):
        if not heading:
            yield from _parse_blocks(blocks, file_context)
            continue

        contexts_by_tag = {tag: context for tag, context in contexts_by_tag.items() if tag < heading.tag}
        parent_context = contexts_by_tag[max(contexts_by_tag)]
        title = markdown.node_text(heading)
        has_subsection = next_heading is not None and next_heading.tag > heading.tag
        is_empty = not blocks and not has_subsection

        section_context = parent_context.with_heading(title)
        if _is_heading_a_rule(title, has_empty_section=is_empty):
            yield parent_context.make_rule(title, _line_number(heading))
            if title.endswith("."):
                section_context = parent_context
        elif is_empty:
            yield Skipped(title, _line_number(heading), "a heading with nothing under it")

        if heading.tag == "h1":
            # A document's title says nothing about its subsections, unless it names a path.
            contexts_by_tag[heading.tag] = section_context._replace(headings=())
        else:
            contexts_by_tag[heading.tag] = section_context
        yield from _parse_blocks(blocks, section_context)


def _split_into_sections(text: str) -> Iterator[tuple[Node | None, list[Node]]]:
    """Yield each Markdown heading with the blocks up to the next heading. The blocks before the first have None."""
    heading: Node | None = None
    blocks: list[Node] = []
    for node in markdown.parse_blocks(text):
        if node.type == "heading":
            yield heading, blocks
            heading = node
            blocks = []
        elif node.type != "hr":
            blocks.append(node)
    yield heading, blocks


def _is_heading_a_rule(title: str, *, has_empty_section: bool) -> bool:
    """True if a heading is itself an instruction, such as "Never push to main", and not just a topic."""
    if len(title.split()) < 3 or title.endswith(":") or _REFERRING_WORD.search(title):
        return False
    if has_empty_section:
        return _gives_instruction(title)
    return _first_word(title) in ("always", "never", "don't", "prefer")


def _parse_blocks(blocks: Iterable[Node], context: _BlockContext) -> Iterator[_RuleOrSkipped]:
    """Yield the rules and skipped parts of sibling blocks. A paragraph's end may be the lead-in to the next block."""
    lead_in: Statement | None = None
    for block, next_block in pairwise([*blocks, None]):
        assert block is not None
        if block.type != "paragraph":
            yield from _parse_non_paragraph(block, lead_in, context)
            lead_in = None
            continue

        passages = _split_paragraph(block)
        lead_in = None
        if next_block and _introduces_block(passages[-1].text, next_block):
            lead_in = passages.pop()
        for passage in passages:
            yield _parse_prose(passage, context)


def _parse_non_paragraph(block: Node, lead_in: Statement | None, context: _BlockContext) -> Iterator[_RuleOrSkipped]:
    """Yield the rules and skipped parts of one code block, list, table, quote or HTML block, and of its lead-in."""
    if block.type in _CODE_NODE_TYPES:
        yield from _parse_code_block(block, lead_in, context)
        return
    if lead_in and _is_list_that_finishes_sentence(block, lead_in.text):
        yield context.make_rule(f"{lead_in.text} {_flatten_to_line(block)}", lead_in.line)
        return

    if lead_in:
        # Only the last sentence introduces the block.
        *earlier_sentences, last_sentence = english.split_sentences(lead_in.text) or [""]
        if earlier_sentences:
            yield _parse_prose(lead_in._replace(text=" ".join(earlier_sentences)), context)
        context = context.with_lead_in(last_sentence)

    if markdown.is_list(block):
        for item in block.children:
            yield from _parse_list_item(item, context)
    elif block.type == "table":
        yield from _parse_table(block, context)
    elif block.type == "blockquote":
        yield from _parse_blocks(block.children, context)
    elif block.type == "heading":
        yield _parse_prose(Statement(markdown.node_text(block), _line_number(block), []), context)
    elif block.type == "html_block":
        yield from _parse_html_block(block, context)


def _is_list_that_finishes_sentence(block: Node, lead_in: str) -> bool:
    """True if a block is a short list that only finishes its lead-in, as after "Every pull request must have:"."""
    if not markdown.is_list(block) or len(lead_in.split()) < _MIN_CLAUSE_WORDS or _REFERRING_WORD.search(lead_in):
        return False

    item_texts = [_flatten_to_line(item) for item in block.children]
    if sum(map(len, item_texts)) > _MAX_INLINE_LIST_CHARACTERS or any(map(_is_too_big_to_inline, block.walk())):
        return False
    return not any(map(_gives_instruction, item_texts))


def _introduces_block(text: str, next_block: Node) -> bool:
    """True if a passage is the lead-in to the block after it: any text before code, or a label or a short title."""
    if next_block.type in _CODE_NODE_TYPES:
        return True
    if next_block.type == "paragraph":
        return False
    if markdown.is_lead_in(text):
        return True
    return len(text.split()) <= 4 and not text.endswith((".", "!", "。")) and not _LINK_OR_TASK.fullmatch(text)


def _split_paragraph(paragraph: Node) -> list[Statement]:
    """Return a paragraph as one passage, or as several if it is written with one instruction on each line."""
    passages: list[Statement] = []
    for number, raw_line in enumerate(paragraph.children[0].content.split("\n"), _line_number(paragraph)):
        line = markdown.strip_bold(raw_line)
        if not passages or _starts_new_instruction(line, passages[-1].text):
            passages.append(Statement(line, number, []))
        else:
            # Bold text may span the line break.
            joined_text = markdown.strip_bold(f"{passages[-1].text} {line}")
            passages[-1] = passages[-1]._replace(text=joined_text)
    return passages


def _starts_new_instruction(line: str, previous_text: str) -> bool:
    """True if a line opens with a capitalised imperative, and neither continues nor refers to the text before it."""
    if previous_text.endswith((":", ",")):
        return False
    return line[:1].isupper() and _first_word(line) in _IMPERATIVE_VERBS and not _REFERRING_WORD.search(line)


def _parse_prose(passage: Statement, context: _BlockContext) -> _RuleOrSkipped:
    """Return a passage of prose as a rule if it gives an instruction, or else as skipped, with the reason."""
    text = passage.text
    if _LINK_OR_TASK.fullmatch(text):
        return Skipped(text, passage.line, "a label, link or task")
    if text.endswith(":"):
        if len(text.split()) < 4 or _REFERRING_WORD.search(english.split_sentences(text)[-1]):
            return Skipped(text, passage.line, "a lead-in to something that is not a rule")
    if not _gives_instruction(text):
        return Skipped(text, passage.line, "prose that gives no instruction")
    return context.make_rule(text.rstrip(":"), passage.line)


def _parse_list_item(item: Node, context: _BlockContext) -> Iterator[_RuleOrSkipped]:
    """Yield the rules and skipped parts of a list item. Usually the item, with all that is nested in it, is a rule."""
    text = markdown.item_text(item)
    if not text:
        yield from _parse_blocks(item.children, context)
        return

    nested_blocks = item.children[1:]
    if nested_blocks and _is_title_of_sublist(text, nested_blocks[0]):
        yield from _parse_blocks(nested_blocks, context.with_lead_in(text))
    elif nested_blocks and _is_too_big_to_inline(nested_blocks[0]) and text.endswith(":"):
        yield from _parse_blocks(item.children, context)
    elif not nested_blocks and _is_label_link_or_task(text):
        yield Skipped(text, _line_number(item), "a label, link or task")
    else:
        yield context.make_rule(_flatten_to_line(item), _line_number(item))
        for node in item.walk():
            if _is_too_big_to_inline(node):
                yield _skip_as_example(node)


def _is_label_link_or_task(text: str) -> bool:
    """True if a text ends with a colon, or is only a link, an @import or a checkbox item."""
    return text.endswith(":") or bool(_LINK_OR_TASK.fullmatch(text))


def _is_title_of_sublist(item_text: str, nested_block: Node) -> bool:
    """True if a list item only introduces a nested list of separate rules, and is not one rule with details."""
    if not markdown.is_list(nested_block):
        return False

    nested_texts = [_flatten_to_line(item) for item in nested_block.children]
    is_long = sum(map(len, nested_texts)) > _MAX_INLINE_LIST_CHARACTERS
    if markdown.is_lead_in(item_text):
        return is_long or not _gives_instruction(item_text) or markdown.negates_or_limits(item_text, "")
    if _is_self_contained(item_text):
        return False
    return is_long or all(map(_gives_instruction, nested_texts))


def _flatten_to_line(node: Node) -> str:
    """Return a Markdown node and all that is nested in it as one line, without tables, HTML or long code."""
    if _is_too_big_to_inline(node):
        return ""
    if node.type in _CODE_NODE_TYPES:
        return _format_as_code_spans(_code_lines(node))
    if node.type in ("paragraph", "heading"):
        return markdown.node_text(node)

    child_texts = [text for text in map(_flatten_to_line, node.children) if text]
    if not child_texts:
        return ""
    line = ""
    for text in child_texts[:-1]:
        if text.endswith(":"):
            line += f"{text} "
        else:
            line += f"{text.rstrip('.')}; "
    return line + child_texts[-1].rstrip(":")


def _is_too_big_to_inline(node: Node) -> bool:
    """True for a table, an HTML block or a long code block, none of which fits into a one-line rule."""
    if node.type in _CODE_NODE_TYPES:
        return len(_code_lines(node)) > _MAX_INLINE_CODE_LINES
    return node.type in ("table", "html_block")


def _skip_as_example(block: Node) -> Skipped:
    """Return the record that reports a block as skipped for being an example or a listing."""
    text = " ".join(node.content for node in block.walk() if not node.children and not node.is_nested)
    return Skipped(" ".join(text.split()), _line_number(block), "an example or a listing")


def _parse_code_block(code: Node, lead_in: Statement | None, context: _BlockContext) -> Iterator[_RuleOrSkipped]:
    """Yield the rules in a code block and its lead-in.

    Short code joins its lead-in as one rule. Other shell commands become rules of their own. Other code is skipped.
    """
    lines = _code_lines(code)
    is_shell = _is_shell_code(code)
    is_commented_script = is_shell and len(lines) > 1 and any(re.search(r"(?:^|\s)# ", line) for line in lines)
    can_be_inlined = 0 < len(lines) <= _MAX_INLINE_CODE_LINES and not is_commented_script

    if lead_in:
        is_part_of_instruction = is_shell or _gives_instruction(lead_in.text)
        if can_be_inlined and is_part_of_instruction:
            yield context.make_rule(f"{lead_in.text.rstrip(':：. ')}: {_format_as_code_spans(lines)}", lead_in.line)
            return
        if is_shell and markdown.is_lead_in(lead_in.text):
            context = context.with_lead_in(lead_in.text)
        else:
            yield _parse_prose(lead_in, context)

    if is_shell:
        for group in _split_into_command_groups(code):
            yield from _parse_command_group(group, context)
    else:
        yield _skip_as_example(code)


def _code_lines(code: Node) -> list[str]:
    """Return the non-blank lines of a code block, with continued lines joined and any `$ ` prompt removed."""
    joined = re.sub(_LINE_CONTINUATION, " ", code.content)
    return [line.strip().removeprefix("$ ") for line in joined.split("\n") if line.strip()]


def _is_shell_code(code: Node) -> bool:
    """True if a code block has commands: it is marked as a shell, or is unmarked and each line looks like a command."""
    language = code.info.strip().lower()
    commands = [line for line in _code_lines(code) if not line.startswith("#")]
    if language not in _SHELL_LANGUAGES or not commands:
        return False
    return bool(language) or all(map(_COMMAND_LINE.fullmatch, commands))


def _format_as_code_spans(lines: list[str]) -> str:
    """Wrap each line in Markdown backticks, and join them with commas."""
    spans = []
    for line in lines:
        if "`" in line:
            spans.append(f"`` {line} ``")
        else:
            spans.append(f"`{' '.join(line.split())}`")
    return ", ".join(spans)


def _split_into_command_groups(code: Node) -> Iterator[_CommandGroup]:
    """Split a shell code block into groups, each a run of comment lines and the commands that follow them."""
    first_line = _line_number(code)
    if code.type == "fence":
        first_line += 1

    for match in re.finditer(_COMMENTS_THEN_COMMANDS, code.content):
        joined = re.sub(_LINE_CONTINUATION, " ", match[0]).strip()
        lines = [line.strip().removeprefix("$ ") for line in joined.split("\n")]
        yield _CommandGroup(
            line=first_line + code.content.count("\n", 0, match.start()),
            comments=[line.lstrip("# ") for line in lines if line.startswith("#")],
            commands=[line for line in lines if not line.startswith("#")],
        )


def _parse_command_group(group: _CommandGroup, context: _BlockContext) -> Iterator[_RuleOrSkipped]:
    """Yield one rule for a group of shell commands, or a rule for each command if each has a comment beside it."""
    comment_above = " ".join(group.comments)
    if not group.commands:
        yield _parse_prose(Statement(comment_above, group.line, []), context)
        return

    group_context = context._replace(lead_ins=(*context.lead_ins, comment_above))
    # Each is [command], or [command, the comment beside it].
    split_lines = [re.split(r"\s+# +", line, maxsplit=1) for line in group.commands]
    if all(len(parts) == 2 for parts in split_lines):
        for line, (command, purpose) in enumerate(split_lines, group.line + len(group.comments)):
            yield group_context.make_rule(f"{purpose.rstrip('.:')}: {_format_as_code_spans([command])}", line)
        return

    steps = []
    for command, *comment_beside in split_lines:
        step = _format_as_code_spans([command])
        if comment_beside:
            step += f" ({comment_beside[0]})"
        steps.append(step)
    yield group_context.make_rule(", ".join(steps), group.line)


def _parse_table(table: Node, context: _BlockContext) -> Iterator[_RuleOrSkipped]:
    """Yield each row of a table as a rule, or as skipped if neither the row nor the table's titles suggest a rule."""
    rows: list[Node] = []
    for head_or_body in table.children:
        rows += head_or_body.children
    column_names = _cell_texts(rows[0])
    titles = " ".join([*column_names, *context.headings[-1:], *context.lead_ins])
    is_table_of_rules = _RULE_TABLE_WORD.search(titles)

    for row in rows[1:]:
        cells = _cell_texts(row)
        text = _format_table_row(column_names, cells)
        is_rule = is_table_of_rules or _OBLIGATION.search(" ".join(cells))
        if text and is_rule:
            yield context.make_rule(text, _line_number(row))
        else:
            yield Skipped(text, _line_number(row), "a row of a reference table")


def _cell_texts(row: Node) -> list[str]:
    return [markdown.strip_bold(cell.children[0].content) for cell in row.children]


def _format_table_row(column_names: list[str], cells: list[str]) -> str:
    """Return a table row as "Column: cell; Column: cell", without its empty cells."""
    parts = []
    for column_name, cell in zip(column_names, cells, strict=True):
        if cell and column_name:
            parts.append(f"{column_name}: {cell}")
        elif cell:
            parts.append(cell)
    return "; ".join(parts)


def _parse_html_block(block: Node, context: _BlockContext) -> Iterator[_RuleOrSkipped]:
    """Yield the rules inside tags such as <important>, which hide them from the Markdown parser. Skip other HTML."""
    if block.content.lstrip().startswith("<!--"):
        yield Skipped(" ".join(block.content.split()), _line_number(block), "a comment")
        return

    without_tags = re.sub(_TAG_AT_LINE_EDGE, "", block.content)
    if without_tags == block.content:
        yield Skipped(" ".join(block.content.split()), _line_number(block), "markup")
        return

    for part in _parse_blocks(markdown.parse_blocks(without_tags), context):
        yield part._replace(line=part.line + _line_number(block) - 1)


def _line_number(node: Node) -> int:
    """Return the line, counted from 1, on which a Markdown node starts."""
    if not node.map:
        return 1
    return node.map[0] + 1


def _first_word(text: str) -> str:
    """Return the first word in lower case, or "" if the text opens with code or anything else but a plain word."""
    match = re.match(r"[^\w`]*([A-Za-z'’]+)(?: |$)", text)
    if not match:
        return ""
    return match[1].lower().replace("’", "'")


def _gives_instruction(text: str) -> bool:
    """True if a text has a word such as "must" or "never", or a clause that opens with an imperative."""
    if _OBLIGATION.search(text):
        return True
    return any(" " in clause and _first_word(clause) in _IMPERATIVE_VERBS for clause in english.split_clauses(text))


def _is_self_contained(text: str) -> bool:
    """True if a text is an imperative with its object, or a full sentence. "One per file" is neither."""
    opening_words = text.partition(": ")[0].split()
    is_imperative = _first_word(text) in _IMPERATIVE_VERBS or _LIKELY_IMPERATIVE.match(text)
    if is_imperative and len(opening_words) >= 3:
        return not _REFERRING_WORD.search(" ".join(opening_words[:3]))

    if not text[:1].isupper() or len(opening_words) < _MIN_SENTENCE_WORDS or _REFERRING_WORD.match(text):
        return False
    return text.endswith(".") or bool(_OBLIGATION.search(text))
