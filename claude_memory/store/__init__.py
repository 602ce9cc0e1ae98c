"""The files on disk: their formats, the lock and the journal."""
