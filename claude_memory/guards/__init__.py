"""Checks on what Claude is about to do."""
