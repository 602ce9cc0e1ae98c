"""The shape that docs/architecture.md describes."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

from support import ROOT

LAYERS = (
    "__main__ cli hooks mcp web install clients sharing audit upkeep learn guards recall diary patterns rules "
    "store core text light_typing"
).split()
# Each tier's file format stands alone, so that the store can read the files with it.
FORMATS = ("diary.entry", "diary.bullets", "patterns.patterns_file", "rules.rules_file")
FOLDERS_OF_WHOLE_PRODUCT_TESTS = ("invariants", "real_clients", "scripts")
PACKAGE = ROOT / "claude_memory"
SOURCES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path.read_text("utf-8")
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"
}
TREES = {name: ast.parse(source) for name, source in SOURCES.items()}


def imports_of(module):
    """Wherever they stand, also in functions and for type checking."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("claude_memory"):
            parent = node.module.split(".")[1:]
            for name in node.names:
                choices = (".".join([*parent, name.name]), ".".join(parent))
                yield from [choice for choice in choices if choice in SOURCES][:1]


def depth(module):
    return LAYERS.index("store") + 0.5 if module in FORMATS else LAYERS.index(module.partition(".")[0])


def test_imports_point_down():
    assert [(module, used) for module in SOURCES for used in imports_of(module) if depth(used) < depth(module)] == []


def test_imports_form_no_circle():
    order = TopologicalSorter({module: set(imports_of(module)) for module in SOURCES}).static_order()
    assert set(order) == SOURCES.keys()


def test_no_two_classes_share_a_name():
    classes = (node for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, count in Counter(one.name.lstrip("_") for one in classes).items() if count > 1] == []


def test_light_typing_comes_with_lazy_annotations():
    light = [source for source in SOURCES.values() if "claude_memory.light_typing import" in source]
    assert light
    assert all("from __future__ import annotations" in source for source in light)


def holding(expression, but_in):
    return [name for name, source in SOURCES.items() if not name.startswith(but_in) and re.search(expression, source)]


def test_sql_lives_in_the_index():
    sql = r"\b(?:SELECT .*FROM|INSERT INTO|DELETE FROM|PRAGMA|json_extract|ORDER BY)\b|\.(?:rows|execute)\("
    assert holding(sql, but_in="store.index") == []


def test_only_clients_know_payloads_and_variables():
    names = r'"(?:tool_name|tool_input|tool_response|stop_hook_active|MultiEdit|CLAUDE_CODE_\w+|CLAUDECODE)"'
    assert holding(names, but_in="clients") == []


def test_the_modules_that_comments_and_docs_name_exist():
    pages = [(ROOT / "docs" / name).read_text("utf-8") for name in ("architecture.md", "contributing.md")]
    packages = "|".join([*LAYERS, "tests"])
    named = set(re.findall(rf"(?<![\w/])(?:{packages})/[\w/]+\.py\b", "\n".join([*SOURCES.values(), *pages])))
    assert named
    assert [path for path in named if not (PACKAGE / path).exists() and not (ROOT / path).exists()] == []


def test_each_test_file_is_named_for_its_module():
    tests = ROOT / "tests"
    unmatched = []
    for path in tests.glob("*/**/test_*.py"):
        folder = path.parent.relative_to(tests).as_posix()
        if folder in FOLDERS_OF_WHOLE_PRODUCT_TESTS:
            continue
        # A folder named mcp would hide the library of that name.
        package = PACKAGE / folder.replace("mcp_server", "mcp")
        name = path.stem.removeprefix("test_")
        if not (package / f"{name}.py").exists() and name != package.name:
            unmatched.append(path)
    assert unmatched == []
