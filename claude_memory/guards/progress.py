"""Merged into store/session.py."""

from claude_memory.store.session import digest

__all__ = ["digest"]
