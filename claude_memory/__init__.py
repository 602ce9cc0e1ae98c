"""Tell Claude once: file-based, three-tier memory for Claude Code."""

__version__ = "0.4.0"

ALIASES = {"list": "list-patterns", "search": "query", "remember": "add-pattern", "share": "promote"}
