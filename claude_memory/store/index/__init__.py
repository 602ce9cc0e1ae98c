"""The SQLite index, which is derived from the files. All SQL is here."""
