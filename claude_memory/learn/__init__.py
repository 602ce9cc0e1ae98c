"""Turns the user's words into stored patterns: checking quotes, saving lessons, and the pages of /reflect."""
