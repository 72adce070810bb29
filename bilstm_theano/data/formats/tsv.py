"""Cells between tabs, in which a quote is text."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from bilstm_theano.data.examples import mostly, split_tags
from bilstm_theano.data.formats import csv
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.header import has_usual_names
from bilstm_theano.data.tables.table import Row, Table, table_of_cells
from bilstm_theano.data.tagging.spelling import span_types

_QUOTED_CELL = re.compile(r'(?<![^\t])"[^"]*(?:""[^"]*)*"(?![^\t])')


def recognises(file: DataFile) -> bool:
    if not file.mostly_has("\t") or file.wanted.target != "tags":
        return file.mostly_has("\t")
    # Tags with no header, no quotes and a token on each line are the format `columns`.
    cells = [line.split("\t") for line in file.filled]
    sentences = mostly(sum(" " in cell.strip() for cell in row) >= 2 for row in cells)
    tags = [split_tags(row[-1]) for row in cells]
    sentences |= mostly(len(row) > 1 for row in tags) and bool(span_types([*chain(*tags)]))
    all_quoted = file.mostly_has(r'^"[^\t]+"\t"')
    return sentences or all_quoted or has_usual_names(cells[0], file.wanted)


def read(file: DataFile) -> Table:
    return csv.read(file) if is_quoted(file.sample) else table_of_cells(file, "TSV", rows(file))


def rows(file: DataFile) -> Iterator[Row]:
    return enumerate((line.replace("\0", " ").split("\t") for line in file.lines), 1)


def is_quoted(lines: Sequence[str]) -> bool:
    """Whether the whole file is quoted, as spreadsheets and R do it."""
    cells = "\t".join(lines)
    quoted, rest = _QUOTED_CELL.findall(cells), _QUOTED_CELL.sub("", cells)
    if not quoted or '"' in rest:
        return False
    if any('""' in cell[1:-1] for cell in quoted) or not any(map(str.isalpha, rest)):
        return True
    plain_widths = {line.count("\t") for line in lines if line.strip()}
    return len(plain_widths) > 1 and csv.agreement(lines, "\t") == 1
