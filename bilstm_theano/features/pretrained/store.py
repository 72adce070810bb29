"""Texts' states on disk, so that each is computed once and only a batch is ever in memory."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from bilstm_theano.errors import UserError

MOST_BYTES = 10 * 10**9
_WAIT = 600  # seconds, for another run that is writing
Text = Sequence[str]


class Store:
    """An SQLite file of float16 (T, size) arrays, each under its encoder and its text's hash."""

    def __init__(self, path: Path, encoder: str, size: int):
        self.path, self.encoder, self.size = path, encoder, size

    def lacks(self, texts: Iterable[Text]) -> list[bool]:
        return [row is None for row in self._select("1", texts)]

    def get(self, texts: Sequence[Text]) -> list[np.ndarray | None]:
        rows = self._select("states", texts)
        return [row and np.frombuffer(row[0], np.float16).reshape(-1, self.size) for row in rows]

    def put(self, texts: Sequence[Text], states: Sequence[np.ndarray]) -> None:
        rows = zip(map(self._key, texts), map(np.ndarray.tobytes, states), strict=True)
        with self._opened() as database:
            database.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", rows)

    def trim(self) -> None:
        """Drop the oldest texts, of whichever encoder, until the rest are within the limit."""
        newer = "SELECT rowid AS id, sum(length(states)) OVER (ORDER BY rowid DESC) AS n FROM texts"
        with self._opened() as database:
            if self.path.stat().st_size > MOST_BYTES:
                oldest = f"SELECT id FROM ({newer}) WHERE n > {MOST_BYTES}"
                database.execute(f"DELETE FROM texts WHERE rowid IN ({oldest})")

    def _key(self, text: Text) -> str:
        return self.encoder + hashlib.blake2b(json.dumps(text).encode(), digest_size=16).hexdigest()

    def _select(self, column: str, texts: Iterable[Text]) -> list:
        if not self.path.exists():
            return [None for _ in texts]
        with self._opened() as database:
            query = f"SELECT {column} FROM texts WHERE key = ?"
            return [database.execute(query, [self._key(text)]).fetchone() for text in texts]

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """Anew each time, which suits threads, other runs, and a file that has been deleted."""
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)  # states reveal their texts
            with closing(sqlite3.connect(self.path, _WAIT)) as database, database:
                if not self.path.stat().st_size:
                    database.execute("PRAGMA auto_vacuum = FULL")  # so that the file can shrink
                database.execute("CREATE TABLE IF NOT EXISTS texts (key PRIMARY KEY, states)")
                yield database
        except (sqlite3.Error, OSError) as error:
            raise UserError(
                f"cannot use the cache {self.path}: {error}. Delete it, or set BILSTM_THEANO_CACHE "
                "to another folder"
            ) from None
