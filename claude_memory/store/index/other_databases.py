"""Reads other tools' databases."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from typing import Any


def tables(path: str, wanted: list[str]) -> dict[str, list[dict[str, Any]]]:
    """The rows of the wanted tables. Reads a copy, since even a read-only connection leaves files in WAL mode."""
    with tempfile.TemporaryDirectory() as folder:
        copy = os.path.join(folder, "copy")
        for suffix in ("", "-wal"):
            if os.path.exists(path + suffix):
                shutil.copyfile(path + suffix, copy + suffix)
        with closing(sqlite3.connect(copy)) as db:
            db.row_factory = sqlite3.Row
            present = {row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
            return {
                name: [dict(row) for row in db.execute(f"SELECT * FROM {name}")] for name in wanted if name in present
            }
