"""Checked-in rules: checks, review and merging."""
