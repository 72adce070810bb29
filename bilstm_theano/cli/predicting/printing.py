"""The line that `predict` prints for each answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bilstm_theano.cli.predicting.table_writing import CellTable, ObjectTable
from bilstm_theano.heads.head import Record
from bilstm_theano.model.answering import Answerer, Entry, as_json, as_line


@dataclass(frozen=True)
class Printer:
    answerer: Answerer
    table: ObjectTable | CellTable | None
    as_jsonl: bool
    is_ranked: bool  # by confidence, which each line then shows

    def heading(self) -> str:
        return self.table.heading(self._columns) if isinstance(self.table, CellTable) else ""

    def lines(self, answers: Iterable[tuple[Entry, Record]]) -> str:
        return "".join([f"{self._line(*answer)}\n" for answer in answers])

    def _line(self, entry: Entry, record: Record) -> str:
        rank: dict[str, Any] = {"confidence": record.sureness()} if self.is_ranked else {}
        if isinstance(self.table, CellTable):
            return self.table.line(entry, map((record.as_cells() | rank).get, self._columns))
        if self.table is not None:
            return self.table.line(entry, record.as_dict() | rank)
        if self.as_jsonl:
            place = {"line": entry.number} if rank else {}
            return as_json(self.answerer.fields(entry, record) | place | rank)
        if rank:
            given = entry.input.replace("\t", " ") if isinstance(entry.input, str) else entry.number
            return as_line(f"{record.sureness():.4f}\t{given}\t{record.as_text()}")
        if record.has_lines and "\n" in (text := record.as_text()):
            return f"{text}\n"  # a blank line parts it from the next answer
        return as_line(record.as_text())

    @cached_property
    def _columns(self) -> list[str]:
        """Those of an answer to a made-up input, since the first row may be blank."""
        sample = self.answerer.task.input.samples(np.random.default_rng(0))[0]
        (record,) = self.answerer([Entry(1, sample)])
        return list(record.as_cells() | ({"confidence": None} if self.is_ranked else {}))
