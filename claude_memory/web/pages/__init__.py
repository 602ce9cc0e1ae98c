"""A module for each page. Importing one adds its routes to the site."""

from claude_memory.web.pages import acting, history, overview, patterns, review, sessions

__all__ = ["acting", "history", "overview", "patterns", "review", "sessions"]
