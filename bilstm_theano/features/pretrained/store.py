"""Texts' states on disk, so that each is computed once and only a batch is ever in memory."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from bilstm_theano.errors import UserError

_WAIT = 600  # seconds, for another run that is writing
Text = Sequence[str]


class Store:
    """An SQLite file of float16 (T, size) arrays, each under a hash of its text."""

    def __init__(self, path: Path, size: int):
        self.path, self.size = path, size

    def lacks(self, texts: Iterable[Text]) -> list[bool]:
        return [row is None for row in self._select("1", texts)]

    def get(self, texts: Sequence[Text]) -> list[np.ndarray | None]:
        rows = self._select("states", texts)
        return [row and np.frombuffer(row[0], np.float16).reshape(-1, self.size) for row in rows]

    def put(self, texts: Sequence[Text], states: Sequence[np.ndarray]) -> None:
        rows = ((_key(text), each.tobytes()) for text, each in zip(texts, states, strict=True))
        with self._opened() as database:
            database.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", rows)

    def _select(self, column: str, texts: Iterable[Text]) -> list:
        if not self.path.exists():
            return [None for _ in texts]
        with self._opened() as database:
            query = f"SELECT {column} FROM texts WHERE key = ?"
            return [database.execute(query, [_key(text)]).fetchone() for text in texts]

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """Anew each time, which suits threads, other runs, and a file that has been deleted."""
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)  # states reveal their texts
            with closing(sqlite3.connect(self.path, _WAIT)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS texts (key PRIMARY KEY, states)")
                yield database
        except (sqlite3.Error, OSError) as error:
            raise UserError(
                f"cannot use the cache {self.path}: {error}. Delete it, or set BILSTM_THEANO_CACHE "
                "to another folder"
            ) from None


def _key(text: Text) -> bytes:
    return hashlib.blake2b(json.dumps(text).encode(), digest_size=16).digest()
