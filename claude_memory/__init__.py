"""Tell Claude once: file-based, three-tier memory for Claude Code."""

__version__ = "0.3.0"
