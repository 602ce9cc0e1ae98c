"""A module for each page. Importing one adds its routes to the site."""

from claude_memory.web.pages import forms, history, overview, patterns, review, sessions

__all__ = ["forms", "history", "overview", "patterns", "review", "sessions"]
