"""Keeps one store on several machines, through a git remote of the user's. syncing.py is the entry point.

A sync is a three-way merge of snapshots. "Ours" is this machine's store, "theirs" is the remote, and the "base" is what
the two last had in common. A "document" is a diary entry or a reflection report.
"""
