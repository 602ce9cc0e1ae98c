"""Rules that are checked in to a repository: opting in, checks for CI, diffs for review, and git merges."""
