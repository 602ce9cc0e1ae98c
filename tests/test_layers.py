"""Imports point down the list in docs/architecture.md."""

import re

from support import ROOT

LAYERS = (
    "__main__ entry cli hooks mcp web install exchange team audit learn diary guards recall patterns rules "
    "search store claude_code core models text standing bundled_files clock limits errors __version__"
).split()


def test_imports_point_down():
    upward = []
    for path in (ROOT / "claude_memory").rglob("*.py"):
        own = path.relative_to(ROOT / "claude_memory").parts[0].removesuffix(".py")
        # Imports for the type checker alone never run.
        source = re.sub(r"if TYPE_CHECKING:\n(?:(?: .*)?\n)*", "", path.read_text(encoding="utf-8"))
        for package, names in re.findall(r"from claude_memory(?:\.(\w+)[\w.]*)? import (.*)", source):
            upward += [
                (path.name, name)
                for name in ([package] if package else names.split(", "))
                if LAYERS.index(name) < LAYERS.index(own)
            ]
    assert not upward
