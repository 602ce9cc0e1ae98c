"""Works out a rules file's targets: the files, such as CLAUDE.md, that get a block, and the rules for each."""

import contextlib
import json
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple, cast

from claude_memory.core import decay, files, holding, places, projects
from claude_memory.core.errors import Unusable
from claude_memory.core.holding import Place, StoredRecords
from claude_memory.core.memory import as_string_list
from claude_memory.core.models import Pattern, Rule
from claude_memory.core.places import RuleLocation
from claude_memory.rules import block, render, target_headers
from claude_memory.rules.rules_file import RulesFile
from claude_memory.text import globs, statements

_CLAUDE_RULES_FOLDER = ".claude/rules"
_CURSOR_RULES_FOLDER = ".cursor/rules"
RULE_FOLDERS = _CLAUDE_RULES_FOLDER, _CURSOR_RULES_FOLDER
WELL_KNOWN_FILES = ("AGENTS.md", "GEMINI.md", ".github/copilot-instructions.md")
_TARGETS_WITHOUT_EXTENSION = (".cursorrules", ".windsurfrules", ".clinerules")
_GENERATED_FILE_PREFIX = "claude-memory"
_AGENTS_IMPORT = "@AGENTS.md\n\n<!-- markdownlint-disable-file MD041 -->\n"
_GIT_SYMLINK_MODE = "120000"


class Target(NamedTuple):
    """A file that gets a block, and the rules that go in that block."""

    path: str
    rules: list[Rule]
    opening: str = ""  # what a new file starts with
    is_generated: bool = False  # this program named and created the file, so it is deleted once it is empty
    imports_rules: bool = False  # its rules are in a file that it imports, so it still needs its opening


def rules_eligible_for_block(file: RulesFile) -> dict[str, Rule]:
    """Return the rules that may go in a block: all of a checked-in file's, but only the global ones of the user's.

    The user's rules for one project are delivered by hooks, since the user's CLAUDE.md is loaded in every project.
    """
    return {rule_id: rule for rule_id, rule in file.rules.items() if file.root or "project" not in rule}


def ids_in_block(file: RulesFile) -> list[str]:
    """Return, in order, the ids of the rules that belong in the block according to the rules file alone."""
    return render.ids_that_fit_in_block(exclude_exception_paths(file, rules_eligible_for_block(file)), file.settings)


def exclude_exception_paths(file: RulesFile, rules: dict[str, Rule]) -> dict[str, Rule]:
    """Return the rules as a block shows them: each excludes the paths where another is a permanent exception to it.

    A block must not depend on the day, so an exception that can end is only listed beside the rule.
    """
    exception_ids = [rule_id for rule_id, rule in rules.items() if "exception_to" in rule and not _can_end(rule)]
    if not exception_ids:
        return rules

    wider_ids = []
    for exception_id in exception_ids:
        wider_ids += [rule_id for rule_id in as_string_list(rules[exception_id]["exception_to"]) if rule_id in rules]
    successor_ids = [rule_id for rule_id, rule in rules.items() if "supersedes" in rule]
    records = StoredRecords(
        {}, [(RuleLocation.THIS_REPOSITORY, file.as_patterns([*exception_ids, *wider_ids, *successor_ids]))]
    )

    shown_rules = dict(rules)
    for rule_id, memory in holding.evaluate_rules(records, Place(), date.min).items():
        exclusions = []
        for hole in memory.holes:
            if not globs.negated_globs(hole.paths):
                exclusions += [f"!{glob}" for glob in hole.paths]
        if exclusions and memory.is_delivered:
            shown_rules[rule_id] = rules[rule_id] | {"paths": list(dict.fromkeys([*memory.reach.paths, *exclusions]))}
    return shown_rules


def _can_end(rule: Rule) -> bool:
    """True if a rule will stop holding by itself, because it has a last day or is temporary."""
    return "until" in rule or decay.is_temporary(cast(Pattern, rule))


def find_targets(file: RulesFile, chosen_ids: list[str] | None = None) -> list[Target]:
    """Return every file that a rules file is rendered into, each with its rules.

    A caller that already knows the ids of the rules in the block may pass them.
    """
    shown_rules = exclude_exception_paths(file, rules_eligible_for_block(file))
    if chosen_ids is None:
        chosen_ids = render.ids_that_fit_in_block(shown_rules, file.settings)
    rules = [shown_rules[rule_id] | {"id": rule_id} for rule_id in chosen_ids]

    if file.root is None:
        path = os.path.join(places.config_folder(), "CLAUDE.md")
        return [Target(path, _drop_rules_written_by_hand(rules, path))]
    targets = _repository_targets(file, file.root, rules)
    return _deduplicate_targets(targets, file, file.root)


def _repository_targets(file: RulesFile, root: str, rules: list[Rule]) -> list[Target]:
    """Return a repository's targets: CLAUDE.md, those in its `targets` setting, and former ones to be emptied."""
    names = [name.replace("\\", "/").removeprefix("./").rstrip("/") for name in file.settings.get("targets", ())]
    claude_md_rules = rules
    if _CLAUDE_RULES_FOLDER in names:  # Rules with paths go into that folder instead.
        claude_md_rules = [rule for rule in rules if not _included_paths(rule)]

    targets = [_claude_md_target(root, names, claude_md_rules)]
    for name in names:
        if name in RULE_FOLDERS:
            targets += _targets_in_rule_folder(root, name, rules)
        elif _is_valid_target_file_name(name):
            path = _path_following_git_symlink(root, name)
            targets.append(
                Target(path, _drop_rules_written_by_hand(rules, projects.require_inside_repository(path, root)))
            )
        else:
            raise Unusable(
                f"{file.path}: the target {name!r} must be a Markdown file, "
                f"{_CLAUDE_RULES_FOLDER}/ or {_CURSOR_RULES_FOLDER}/."
            )
    targets += _former_targets(root, names)
    return targets


def _is_valid_target_file_name(name: str) -> bool:
    """True if a name is that of a Markdown file, or of an editor's rules file such as .cursorrules."""
    if name in _TARGETS_WITHOUT_EXTENSION:
        return True
    return name.isprintable() and name.lower().endswith((".md", ".mdc"))


def _deduplicate_targets(targets: list[Target], file: RulesFile, root: str) -> list[Target]:
    """Keep the first target for each real file. Raise Unusable if one links to the rules file or out of `root`."""
    targets_by_real_path: dict[str, Target] = {}
    for target in targets:
        real_path = os.path.realpath(projects.require_inside_repository(target.path, root))
        if real_path == os.path.realpath(file.path):
            raise Unusable(f"{target.path} is a link to the rules file. Remove the link.")
        targets_by_real_path.setdefault(real_path, target)
    return list(targets_by_real_path.values())


def _path_following_git_symlink(root: str, name: str) -> str:
    """Return the path of a repository's file or, if git checked out a symlink there as a plain file, of its target.

    In a clone without symlinks, git writes each link as a file that holds the name of its target.
    """
    path = os.path.join(root, *name.split("/"))
    if os.path.islink(path):
        return path

    data = _read_target_bytes(projects.require_inside_repository(path, root))
    first_line = data.partition(b"\n")[0].strip().decode(errors="replace")
    looks_like_a_file_name = re.fullmatch(r"[^#@<\0]{1,200}\.\w+", first_line)
    if not looks_like_a_file_name:
        return path

    checkout = projects.find_checkout(root)
    if not checkout:
        return path
    index_entry = checkout.git("ls-files", "--stage", "--", name) or ""
    if not index_entry.startswith(_GIT_SYMLINK_MODE):
        return path
    linked_path = os.path.normpath(os.path.join(os.path.dirname(path), first_line))
    return projects.require_inside_repository(linked_path, root)


def _former_targets(root: str, target_names: list[str]) -> Iterator[Target]:
    """Yield a target with no rules for each well-known file that still has a block but is no longer a target."""
    for name in (*WELL_KNOWN_FILES, *RULE_FOLDERS):
        if name in target_names:
            continue
        path = os.path.join(root, *name.split("/"))
        with contextlib.suppress(Unusable):
            if name in RULE_FOLDERS:
                yield from _targets_in_rule_folder(root, name, [])
            elif block.split_at_block(_read_target_bytes(projects.require_inside_repository(path, root)), path):
                yield Target(path, [])


def _claude_md_target(root: str, target_names: list[str], rules: list[Rule]) -> Target:
    """Return the target for a repository's CLAUDE.md, without the rules that it already states or imports."""
    path = _path_following_git_symlink(root, "CLAUDE.md")
    agents_path = _path_following_git_symlink(root, "AGENTS.md")
    real_path = os.path.realpath(projects.require_inside_repository(path, root))

    # A new CLAUDE.md imports AGENTS.md, which Claude Code no longer loads once a CLAUDE.md has content.
    expects_agents_file = os.path.isfile(agents_path) or "AGENTS.md" in target_names
    has_separate_agents_file = expects_agents_file and os.path.realpath(agents_path) != real_path
    opening = ""
    if has_separate_agents_file:
        opening = _AGENTS_IMPORT

    data = _read_target_bytes(path)
    if is_blank_or_only_comments(data):
        text = opening
    else:
        text = data.decode("utf-8-sig", errors="replace")
    imported_names = {os.path.normpath(name) for name in statements.find_imports(text)}

    for name in imported_names.intersection(target_names):
        if os.path.realpath(os.path.join(root, name)) != real_path:
            return Target(path, [], opening, imports_rules=bool(rules))  # The imported target has the block.

    if has_separate_agents_file and "AGENTS.md" in imported_names:
        with contextlib.suppress(Unusable):
            rules = _drop_rules_written_by_hand(rules, projects.require_inside_repository(agents_path, root))
    return Target(path, _drop_rules_written_by_hand(rules, path), opening)


def is_blank_or_only_comments(data: bytes) -> bool:
    """True if a Markdown file holds nothing but white space and HTML comments."""
    text = data.decode("utf-8-sig", errors="replace")
    return not re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text).strip()


def _drop_rules_written_by_hand(rules: list[Rule], path: str) -> list[Rule]:
    """Return the rules that the file does not already state outside its block. A rule with a last day always stays."""
    if not rules:
        return []
    try:
        hand_written = block.remove_block(_read_target_bytes(path), path)
    except Unusable:
        return rules  # Writing the file reports the fault, and `resolve` may yet repair it.

    hand_written_statements = statements.extract_sentences(hand_written.decode("utf-8-sig", errors="replace"))
    return [
        rule for rule in rules if "until" in rule or not statements.states_rule(hand_written_statements, rule["rule"])
    ]


def _read_target_bytes(path: str) -> bytes:
    """Return a target file's bytes, or b"" if it does not exist."""
    return files.read(path, files.MAX_TARGET_BYTES) or b""


def paths_of_target(file: RulesFile, target: Target) -> list[str]:
    """Return the paths that a generated file in a rule folder is for, judged by its name. [] for any other target."""
    if not target.is_generated:
        return []
    stem = os.path.splitext(os.path.basename(target.path))[0]
    for rule in file.original_rules.values():
        paths = _included_paths(rule)
        if paths and _generated_file_stem(paths) == stem:
            return paths
    return []


def _included_paths(rule: Rule) -> list[str]:
    """Return a rule's paths without its exclusions. A header can't exclude, so the rule's own line states those."""
    return globs.positive_globs(rule.get("paths", []))


def _generated_file_stem(paths: Sequence[str]) -> str:
    """Return the name, without its extension, of the generated file for rules with these paths."""
    if not paths:
        return _GENERATED_FILE_PREFIX
    checksum = zlib.crc32(json.dumps(paths).encode())
    return f"{_GENERATED_FILE_PREFIX}-{checksum:08x}"


def _targets_in_rule_folder(root: str, folder_name: str, rules: list[Rule]) -> list[Target]:
    """Return a target in .claude/rules or .cursor/rules for each set of paths, and an empty one for each stale file."""
    folder = projects.require_inside_repository(os.path.join(root, *folder_name.split("/")), root)
    is_cursor = folder_name == _CURSOR_RULES_FOLDER

    rules_by_paths: dict[tuple[str, ...], list[Rule]] = {}
    for rule in rules:
        paths = tuple(_included_paths(rule))
        if paths or is_cursor:  # Claude Code gets the rules without paths from CLAUDE.md.
            rules_by_paths.setdefault(paths, []).append(rule)

    targets_by_path = {}
    for paths, rules_for_paths in rules_by_paths.items():
        if is_cursor:
            path = os.path.join(folder, f"{_generated_file_stem(paths)}.mdc")
            header = target_headers.cursor_header(paths)
        else:
            path = os.path.join(folder, f"{_generated_file_stem(paths)}.md")
            header = target_headers.claude_header(paths)
        targets_by_path[path] = Target(path, rules_for_paths, header, is_generated=True)

    if os.path.isdir(folder):
        for name in sorted(os.listdir(folder)):
            if name.startswith(_GENERATED_FILE_PREFIX) and name.endswith((".md", ".mdc")):
                path = os.path.join(folder, name)
                targets_by_path.setdefault(path, Target(path, [], is_generated=True))
    return list(targets_by_path.values())
