"""Texts' states on disk, so that each is computed once and only a batch is ever in memory."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from bilstm_theano.data.corpus import Sequences
from bilstm_theano.errors import Unavailable

MOST_BYTES = 10 * 10**9
_WAIT = 600  # seconds, for another run that is writing
_FAULTS = sqlite3.Error, OSError
Text = Sequence[str]


class Store:
    """An SQLite file of float16 (T, size) arrays, each under its encoder and its text's hash."""

    def __init__(self, path: Path, encoder: str, size: int):
        self.path, self.encoder, self.size = path, encoder, size

    def lacks(self, texts: Sequence[Text] | Sequences) -> list[bool]:
        return [row is None for row in self._select("1", texts)]

    def get(self, texts: Sequence[Text]) -> list[np.ndarray | None]:
        rows = self._select("states", texts)
        return [row and np.frombuffer(row[0], np.float16).reshape(-1, self.size) for row in rows]

    def put(self, texts: Sequence[Text], states: Sequence[np.ndarray]) -> None:
        rows = zip(map(self._key, texts), map(np.ndarray.tobytes, states), strict=True)
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)  # states reveal their texts
            with self._opened() as database:
                database.execute("PRAGMA auto_vacuum = FULL")  # so that the file can shrink
                database.execute("CREATE TABLE IF NOT EXISTS texts (key PRIMARY KEY, states)")
                database.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", rows)
        except _FAULTS as error:
            raise Unavailable(
                f"cannot write the cache in {self.path.parent} ({error}); "
                "BILSTM_THEANO_CACHE chooses another folder"
            ) from None

    def trim(self) -> None:
        """Drop the oldest texts, of whichever encoder, until the rest are within the limit."""
        newer = "SELECT rowid AS id, sum(length(states)) OVER (ORDER BY rowid DESC) AS n FROM texts"
        oldest = f"SELECT id FROM ({newer}) WHERE n > {MOST_BYTES}"
        with suppress(*_FAULTS):
            if self.path.stat().st_size > MOST_BYTES:
                with self._opened() as database:
                    database.execute(f"DELETE FROM texts WHERE rowid IN ({oldest})")

    def _key(self, text: Text) -> str:
        return self.encoder + hashlib.blake2b(json.dumps(text).encode(), digest_size=16).hexdigest()

    def _select(self, column: str, texts: Sequence[Text] | Sequences) -> list:
        """A file that is missing or cannot be read has no texts."""
        query = f"SELECT {column} FROM texts WHERE key = ?"
        with suppress(*_FAULTS):
            if self.path.exists():
                with self._opened() as database:
                    return [database.execute(query, [self._key(t)]).fetchone() for t in texts]
        return [None] * len(texts)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """Anew each time, which suits threads, other runs, and a file that has been deleted."""
        try:
            with closing(sqlite3.connect(self.path, timeout=_WAIT)) as database, database:
                yield database
        except sqlite3.DatabaseError as error:
            if type(error) is sqlite3.DatabaseError:  # damage; a lock or a full disk is a subclass
                self.path.unlink(missing_ok=True)
            raise
