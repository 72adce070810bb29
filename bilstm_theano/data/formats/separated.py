"""Cells between the marks that --separator gives."""

from collections.abc import Iterator

from bilstm_theano.data.formats import csv, tsv
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.table import Row, Table, table_of_cells


def recognises(file: DataFile) -> bool:
    return bool(_separator(file)) and any(_separator(file) in line for line in file.filled)


def read(file: DataFile) -> Table:
    if not recognises(file):
        raise file.error("give the marks between its cells as --separator")
    if _separator(file) == "\t":
        return tsv.read(file)
    return table_of_cells(file, f"cells between {_separator(file)!r}", rows(file))


def rows(file: DataFile) -> Iterator[Row]:
    separator = _separator(file)
    if len(separator) == 1 and separator not in ' "':  # One mark comes with CSV's quoting.
        return csv.rows(file.name, file.lines, separator)
    return enumerate((line.split(separator) for line in file.lines), 1)


def _separator(file: DataFile) -> str:
    return (file.options.separator or "").replace("\\t", "\t")
