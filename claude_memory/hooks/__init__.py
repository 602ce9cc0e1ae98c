"""The door for Claude Code's hooks."""
