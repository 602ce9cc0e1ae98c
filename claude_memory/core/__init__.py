"""The record types, the logic that decides which rules are in force, and helpers for files, projects and time."""
