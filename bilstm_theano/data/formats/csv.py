"""Cells between commas, semicolons, tabs or bars, quoted where they hold one."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bilstm_theano.data.examples import commonest, fault
from bilstm_theano.data.formats.lines import starts_with_prose
from bilstm_theano.data.limits import MAX_LINE_LENGTH
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.table import Row, Table, table_of_cells

_DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_DECIMAL_COMMA = re.compile(r"^([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)$")


def recognises(file: DataFile) -> bool:
    if file.mostly_has("\t"):
        return False
    # A label and a mark may start texts that hold the mark unquoted.
    marked = file.suffix == ".tsv" or file.mostly_has(r"^[\w:-]+[,;]")
    if file.suffix == ".csv" or (marked and file.wanted.target != "tags"):
        return True
    delimiter = delimiter_of(file.filled)
    # In running text a comma or a semicolon has a space after it.
    is_tight = delimiter != "|" and file.mostly_has(f"{delimiter}[^ ]")
    return is_tight and agreement(file.filled, delimiter) >= 0.8 and not _has_labels(file.filled)


def read(file: DataFile) -> Table:
    delimiter = delimiter_of(file.sample)
    found = rows(file.name, file.lines, delimiter)
    if delimiter == ";" and file.wanted.inputs == "condition":
        found = ((n, [_DECIMAL_COMMA.sub(r"\1.\2", cell) for cell in row]) for n, row in found)
    return table_of_cells(file, f"CSV with {_DELIMITERS[delimiter]}", found)


def rows(name: str, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    reader, number = _parse(lines, delimiter, strict=True), 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        cause = f'broken CSV quoting ({error}); write a quote inside a quoted text as ""'
        raise fault(name, number, cause) from None


def agreement(lines: Sequence[str], delimiter: str) -> float:
    """The share of rows to which this delimiter gives one width."""
    try:
        widths = [len(row) for row in _parse(lines[:500], delimiter, strict=False) if any(row)]
    except csv.Error:
        return 0
    return widths.count(commonest(width for width in widths if width > 1)) / max(len(widths), 1)


def delimiter_of(lines: Sequence[str]) -> str:
    # On a tie the rarer mark wins: texts and decimal numbers hold commas too.
    best = max(_DELIMITERS, key=lambda delimiter: agreement(lines, delimiter))
    return best if agreement(lines, best) else ","


def _parse(lines: Iterable[str], delimiter: str, strict: bool) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    # The parser needs line ends for a quoted line break.
    ended = (line.replace("\0", " ").rstrip(" ") + "\n" for line in lines)
    return csv.reader(ended, delimiter=delimiter, strict=strict, skipinitialspace=True)


def _has_labels(lines: Sequence[str]) -> bool:
    """Whether a few words, each followed by a space, start all the lines."""
    starts = {line.split()[0] for line in lines}
    few = 2 * len(starts) <= len(lines) and all(re.fullmatch(r"[\w:-]+", word) for word in starts)
    return few and not starts_with_prose(lines)
