"""The shape that docs/architecture.md describes."""

import re

from support import ROOT

LAYERS = (
    "__main__ cli hooks mcp web install sync exchange team audit upkeep learn recall guards diary patterns rules "
    "search changes index store claude_code core shell text __version__"
).split()
SOURCES = {path: path.read_text(encoding="utf-8") for path in (ROOT / "claude_memory").rglob("*.py")}


def package_of(path):
    return path.relative_to(ROOT / "claude_memory").parts[0].removesuffix(".py")


def test_imports_point_down():
    upward = [
        (path.name, name)
        for path, source in SOURCES.items()
        for package, names in re.findall(r"from claude_memory(?:\.(\w+)[\w.]*)? import (.*)", source)
        for name in ([package] if package else names.split(", "))
        if LAYERS.index(name) < LAYERS.index(package_of(path))
    ]
    assert upward == []


def test_sql_lives_in_the_index():
    sql = re.compile(r"\b(?:SELECT .*FROM|INSERT INTO|DELETE FROM|PRAGMA|json_extract|ORDER BY)\b|\.(?:rows|execute)\(")
    assert [path.name for path, source in SOURCES.items() if package_of(path) != "index" and sql.search(source)] == []
