"""The store as a whole: its lock, journal, changes, history and session state."""
