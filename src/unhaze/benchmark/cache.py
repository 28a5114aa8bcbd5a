"""Finished work, kept in the report's folder under a hash of all that went into it."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from unhaze.core.errors import OutputError

FILE_NAME = ".finished.sqlite"


class Cache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        # This still survives a kill, and nothing here is worth waiting on the disk for.
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, value TEXT)")

    def get(self, key: str) -> Any:
        row = self._database.execute("SELECT value FROM work WHERE key = ?", [key]).fetchone()
        return row and json.loads(row[0])

    def put(self, key: str, value: Any) -> None:
        self._database.execute("REPLACE INTO work VALUES (?, ?)", [key, json.dumps(value)])


@contextmanager
def open_cache(folder: Path) -> Iterator[Cache]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(folder / FILE_NAME, isolation_level=None)) as database:
            yield Cache(database)
    except sqlite3.Error as error:
        raise OutputError(f"{folder / FILE_NAME}: {error}; it is safe to delete") from error
