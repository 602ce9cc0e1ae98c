"""Reads other tools' SQLite databases, for `import`."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing

from claude_memory.core.json_data import JsonObject


def read_tables(path: str, table_names: list[str]) -> dict[str, list[JsonObject]]:
    """Return the rows of each named table that an SQLite file has, with each row as a dict.

    A temporary copy is read, since in WAL mode even a read-only connection leaves files beside the original.
    """
    with tempfile.TemporaryDirectory() as folder:
        copy_path = os.path.join(folder, "copy")
        for suffix in ("", "-wal"):
            if os.path.exists(path + suffix):
                shutil.copyfile(path + suffix, copy_path + suffix)

        with closing(sqlite3.connect(copy_path)) as db:
            db.row_factory = sqlite3.Row
            existing_tables = {row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
            rows_by_table = {}
            for name in table_names:
                if name in existing_tables:
                    rows_by_table[name] = [dict(row) for row in db.execute(f"SELECT * FROM {name}")]
            return rows_by_table
