"""Tables for `predict`: which column is the input, and each row as it was written."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bilstm_theano.cli.predicting.table_writing import CellTable, ObjectTable, as_cell
from bilstm_theano.data.examples import fault, peek, shorten
from bilstm_theano.data.formats import csv, excel, jsonl, parquet, tsv
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.column_choice import asked
from bilstm_theano.data.tables.header import is_header, plain_name, usual_names
from bilstm_theano.data.tables.table import at_path
from bilstm_theano.data.text.decoding import open_bytes, read_lines
from bilstm_theano.errors import UserError
from bilstm_theano.model.answering import Entry

_CELLS, _MOST_TITLE_ROWS = (".csv", ".tsv"), 10

WrittenRow = tuple[int, list[str], str]  # its first line's number, its cells and its text


def read_table(
    file: DataFile, trained_on: str | None, n_sampled: int
) -> ObjectTable | CellTable | None:
    """None for a file of one input on each line. Its layout is told from `n_sampled` lines."""
    if parquet.recognises(file):
        records = enumerate(parquet.records(file), 1)
        return _objects(file, ((number, record, "") for number, record in records), trained_on)
    if excel.recognises(file):
        rows = ((n, row, ",".join(as_cell(x, True) for x in row)) for n, row in excel.rows(file))
        return _cells(file, rows, ",", True, trained_on, n_sampled)
    if not (file.options.input_column or file.is_json or file.suffix in _CELLS):
        return None
    sample, lines = peek(read_lines(file.path, file.options.encoding, file.is_json), n_sampled)
    filled = list(filter(None, map(str.strip, sample)))
    if not filled:
        return None
    if file.suffix not in _CELLS and re.fullmatch(r"\ufeff?\{.*\}", filled[0]):
        return _objects(file, _json_lines(file.name, lines), trained_on, n_sampled)
    if file.is_json:
        return _objects(file, ((n, x, "") for n, x in jsonl.records(file)[0]), trained_on)
    is_tsv = file.suffix == ".tsv" and ("\t" in filled[0] or csv.agreement(sample, ",") < 1)
    delimiter = "\t" if is_tsv else csv.delimiter_of(sample)
    if delimiter == "\t" and not tsv.is_quoted(sample):
        split = ((number, line.split("\t"), line) for number, line in enumerate(lines, 1))
        return _cells(file, split, delimiter, False, trained_on, n_sampled)
    return _cells(
        file, _csv_rows(file.name, lines, delimiter), delimiter, True, trained_on, n_sampled
    )


def _objects(
    file: DataFile,
    records: Iterable[tuple[int, Any, str]],
    trained_on: str | None,
    n_sampled: int = 100,
) -> ObjectTable:
    def checked() -> Iterator[tuple[int, dict[str, Any], str]]:
        for number, record, text in records:
            if not isinstance(record, dict):
                raise fault(file.name, number, 'expected an object, as {"text": ...}')
            yield number, record, text

    sample, rows = peek(checked(), n_sampled)
    keys = list(dict.fromkeys(key for _, record, _ in sample for key in record))
    wishes = [file.options.input_column or "", trained_on or ""]
    paths = [x for x in wishes if any(at_path(x, record) is not None for _, record, _ in sample)]
    names = [*keys, *paths]
    chosen = [names[i] for i in _input_columns(file, names, trained_on)]
    if not chosen:
        raise _no_column(file, keys)
    entries = (
        Entry(n, _input([row[x] if x in row else at_path(x, row) for x in chosen]), (row, text))
        for n, row, text in rows
    )
    return ObjectTable(entries, set(keys))


def _cells(
    file: DataFile,
    raw: Iterable[WrittenRow],
    delimiter: str,
    is_quoted: bool,
    trained_on: str | None,
    n_sampled: int,
) -> CellTable | None:
    sample, rows = peek(raw, n_sampled)
    widths = [len(cells) for _, cells, _ in sample if any(cells)]
    n_above = _header_end(file, sample, trained_on) if sample else 0
    first = sample[max(n_above - 1, 0)][1] if sample else []
    width = len(first) if n_above else max(widths, default=1)
    names = first if n_above else [str(i + 1) for i in range(width)]
    if not (chosen := _input_columns(file, names, trained_on)):
        is_table = len(set(widths)) == 1 < widths[0] and file.wanted.inputs != "condition"
        if is_table or n_above or file.suffix not in _CELLS:
            raise _no_column(file, first)
        return None
    above = "\n".join(next(rows)[2] for _ in range(n_above)) if n_above else None
    above = above and _byte_order_mark(file) + above

    def entries() -> Iterator[Entry]:
        for number, cells, text in rows:
            if len(cells) > width:
                cause = f"other rows have {width} columns and this has {len(cells)}"
                raise fault(
                    file.name, number, f"{cause}; a text that holds {delimiter!r} needs quotes"
                )
            yield Entry(number, " ".join(cells[i] for i in chosen if i < len(cells)), (cells, text))

    return CellTable(entries(), names, above, delimiter, is_quoted)


def _byte_order_mark(file: DataFile) -> str:
    """Excel needs one to open UTF-8, so a file that has one keeps it."""
    if not file.path.is_file():
        return ""
    with open_bytes(file.path) as stream:
        return "\ufeff" if stream.read(3) == BOM_UTF8 else ""


def _header_end(file: DataFile, sample: list[WrittenRow], trained_on: str | None) -> int:
    """How many rows the header takes, with any title above it."""
    if file.options.header is False:
        return 0
    rows = [set(map(plain_name, cells)) - {""} for _, cells, _ in sample[:_MOST_TITLE_ROWS]]
    wide = next((i for i, row in enumerate(rows) if len(row) > 1), 0)  # a title fills one cell
    wanted, usual = set(map(plain_name, file.options.column_names())), _usual(file, trained_on)
    named = [i for i, row in enumerate(rows) if row & wanted]
    named += [i for i in (wide, 0) if rows[i].intersection(usual)]
    if named:
        return named[0] + 1
    (number, first, _), *later = sample[wide:]
    has_header = wanted or (
        file.options.input_column and is_header(file, number, first, [row[1] for row in later])
    )
    return wide + 1 if has_header else 0


def _usual(file: DataFile, trained_on: str | None) -> list[str]:
    """The input's likely names. A column's number in training says nothing of another file."""
    own = [plain_name(trained_on)] if trained_on and not plain_name(trained_on).isdigit() else []
    return [
        *own,
        *([] if file.wanted.inputs == "condition" else ["text"]),
        *usual_names(file.wanted)[0],
    ]


def _input_columns(file: DataFile, names: list[str], trained_on: str | None) -> list[int]:
    if file.options.input_column:
        return asked(file, "input_column", names, len(names))
    plain = list(map(plain_name, names))
    trained = [*(file.like.condition_columns if file.like else ())] or (trained_on or "").split(",")
    if all(x in plain and not x.isdigit() and x for x in map(plain_name, trained)):
        return [plain.index(plain_name(name)) for name in trained]
    return [plain.index(name) for name in _usual(file, trained_on) if name in plain][:1]


def _no_column(file: DataFile, names: Sequence[str]) -> UserError:
    listed = shorten(", ".join(names), 120)
    return file.error(f"cannot tell which column is the input ({listed}); give --input-column")


def _input(values: list[Any]) -> Any:
    """A list is tokens, or numbers."""
    if isinstance(values[0], list) and len(values) == 1:
        return values[0]
    return " ".join("" if value is None else str(value) for value in values)


def _json_lines(name: str, lines: Iterable[str]) -> Iterator[tuple[int, Any, str]]:
    for number, line in enumerate(lines, 1):
        if text := line.lstrip("\ufeff").strip():
            yield number, jsonl.decode(name, number, text), text


def _csv_rows(name: str, lines: Iterable[str], delimiter: str) -> Iterator[WrittenRow]:
    read: list[str] = []

    def kept(line: str) -> str:
        read.append(line)
        return line

    for number, cells in csv.rows(name, map(kept, lines), delimiter):
        yield number, cells, "\n".join(read)
        read.clear()
