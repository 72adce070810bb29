"""The rows of a table as they were, with answers added."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from bilstm_theano.model.answering import Entry, as_json, as_line

# A spreadsheet would run these as formulas. A plain number is harmless.
_FORMULA = re.compile(r'(?![-+]?[\d.]+\Z)[\s"]*[-+=@＝＋－＠]')
_NEEDS_QUOTES = re.compile('[",;|\t\r\n]')


@dataclass(frozen=True)
class ObjectTable:
    """JSON Lines. An entry's row is its object, and its line where it had one."""

    entries: Iterator[Entry]
    keys: set[str]  # of the first objects

    def as_objects(self) -> "ObjectTable":
        return self

    def line(self, entry: Entry, fields: dict[str, Any]) -> str:
        record, text = entry.row
        taken = self.keys | record.keys()
        if fields.get("text") == entry.input == record.get("text") and "output" not in fields:
            del fields["text"]  # it is there already
        added = as_json({_free(key, taken): value for key, value in fields.items()})
        # Written again, 1.10 would become 1.1.
        return f"{(text or as_json(record))[:-1]}{', ' if record else ''}{added[1:]}"


@dataclass(frozen=True)
class CellTable:
    """CSV or TSV. An entry's row is its cells, and their text."""

    entries: Iterator[Entry]
    names: list[str]  # numbers where there is no header
    header: str | None
    delimiter: str
    is_quoted: bool

    def heading(self, added: Iterable[str]) -> str:
        names = (_free(name, self.names) for name in added)
        return "" if self.header is None else self.delimiter.join([self.header, *names]) + "\n"

    def line(self, entry: Entry, added: Iterable[object]) -> str:
        cells, text = entry.row
        lacking = [""] * (len(self.names) - max(len(cells), 1))
        return self.delimiter.join([text, *lacking, *(as_cell(x, self.is_quoted) for x in added)])

    def as_objects(self) -> ObjectTable:
        keys: list[str] = []
        for name in self.names:
            keys.append(_free(name, keys, "_"))
        rows = (x._replace(row=(dict(zip(keys, x.row[0], strict=False)), "")) for x in self.entries)
        return ObjectTable(rows, set(keys))


def as_cell(value: object, is_quoted: bool) -> str:
    text = "" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)
    if _FORMULA.match(text) or (not is_quoted and text.startswith('"')):
        text = f"'{text}"
    return quoted(text) if is_quoted else as_line(text).replace("\t", " ")


def quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text


def _free(name: str, taken: Collection[str], prefix: str = "predicted_") -> str:
    return _free(prefix + name, taken, prefix) if name in taken else name
