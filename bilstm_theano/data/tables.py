"""Files with an example in each row: CSV, TSV, and two fields on a line."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from bilstm_theano.data.choose import is_header, starts_with_prose
from bilstm_theano.data.examples import commonest, fault, mostly, peek, report_skipped, shorten
from bilstm_theano.data.limits import MAX_LINE_LENGTH
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.errors import UserError

Row = tuple[int, list[Any]]  # the line where it starts, and its cells; none in an empty row

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_QUOTED_CELL = re.compile(r'(?<![^\t])"[^"]*(?:""[^"]*)*"(?![^\t])')
_DECIMAL_COMMA = re.compile(r"^([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)$")
_MOST_TITLE_ROWS = 10


class Table(NamedTuple):
    format: str
    names: list[str]  # none without a header
    rows: Iterable[Row]  # all of one width, apart from empty ones
    unit: str = "line"  # what a row's number counts


def _parse(lines: Iterable[str], delimiter: str, quoting: Any, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    # The parser needs line ends for a quoted line break, and before Python 3.11 refuses NUL.
    ended = (line.replace("\0", " ").rstrip(" ") + "\n" for line in lines)
    return csv.reader(
        ended, delimiter=delimiter, quoting=quoting, strict=strict, skipinitialspace=True
    )


def _agreement(lines: Sequence[str], delimiter: str) -> float:
    try:
        widths = [len(row) for row in _parse(lines[:500], delimiter, csv.QUOTE_MINIMAL) if any(row)]
    except csv.Error:
        return 0
    return widths.count(commonest(width for width in widths if width > 1)) / max(len(widths), 1)


def best_delimiter(lines: Sequence[str]) -> tuple[str, float]:
    """The delimiter that gives most rows one width, and the share of rows that have that width."""
    # On a tie the rarer mark wins: texts and decimal numbers hold commas too.
    shares = {delimiter: _agreement(lines, delimiter) for delimiter in "\t;,|"}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] else ",", shares[best]


def read_csv(name: str, lines: Iterable[str], task: str, options: ReadOptions) -> Table:
    sample, lines = peek(lines)
    delimiter, _ = best_delimiter(sample)

    def rows() -> Iterator[Row]:
        reader = _parse(lines, delimiter, csv.QUOTE_MINIMAL, strict=True)
        number = 1
        try:
            for cells in reader:
                if delimiter == ";" and task == "generate":  # the one task that reads numbers
                    cells = [_DECIMAL_COMMA.sub(r"\1.\2", cell) for cell in cells]
                yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            cause = f'broken CSV quoting ({error}); write a quote inside a quoted text as ""'
            raise fault(name, number, cause) from None

    return _with_header(name, f"CSV with {_DELIMITERS[delimiter]}", rows(), task, options)


def read_tsv(name: str, lines: Iterable[str], task: str, options: ReadOptions) -> Table:
    sample, lines = peek(lines)
    if _is_quoted(sample):
        return read_csv(name, lines, task, options)
    return _with_header(
        name, "TSV", enumerate(_parse(lines, "\t", csv.QUOTE_NONE), 1), task, options
    )


def _is_quoted(lines: Sequence[str]) -> bool:
    """In TSV a quote is text, unless the whole file is quoted as spreadsheets and R do it."""
    cells = "\t".join(lines)
    quoted = _QUOTED_CELL.findall(cells)
    rest = _QUOTED_CELL.sub("", cells)
    if not quoted or '"' in rest:
        return False
    if any('""' in cell[1:-1] for cell in quoted) or not any(map(str.isalpha, rest)):
        return True
    plain_widths = {len(row) for row in _parse(lines, "\t", csv.QUOTE_NONE) if any(row)}
    return len(plain_widths) > 1 and _agreement(lines, "\t") == 1


def read_two_fields(name: str, lines: Iterable[str], task: str, options: ReadOptions) -> Table:
    """A label or a word, a space, and the rest of the line; or two fields around |||."""
    sample, lines = peek(lines)
    filled = list(filter(str.strip, sample))
    if mostly("|||" in line for line in filled):
        rows = (line.split("|||") for line in lines)
        return _with_header(name, "fields around |||", enumerate(rows, 1), task, options)

    names = ["source", "target"] if task == "seq2seq" else ["label", "text"]
    starts = {line.split(maxsplit=1)[0] for line in filled}
    if task == "seq2seq" and not options.format and len(starts) < 0.6 * len(filled):
        raise UserError(
            f"{name}: its lines do not look like pairs. Put a tab between input and output, name "
            "two files as INPUTS,OUTPUTS, or give --format lines if the first word is the input"
        )
    told = options.format or options.input_column or options.target_column
    if task != "seq2seq" and not told and starts_with_prose(filled):
        last = "--target-column" if task == "classify" else "--input-column"
        raise UserError(
            f"{name}: its lines start with ordinary words, not labels. Give {last} 2 if the last "
            "word is the label, --format csv if a mark sets it off, or --format lines if it really "
            "is the first word"
        )
    split = str.split
    text_column, label_column = str(options.input_column), str(options.target_column)
    if task == "generate":
        text_column, label_column = label_column, text_column
    if task != "seq2seq" and (text_column == "1" or label_column == "2"):
        split, names = str.rsplit, names[::-1]
    rows = (split(line, None, 1) for line in lines)
    table = _with_header(name, "two fields on each line", enumerate(rows, 1), task, options)
    return table._replace(names=table.names or names)


def _with_header(
    name: str, layout: str, raw_rows: Iterable[Row], task: str, options: ReadOptions
) -> Table:
    """Find the header, skip any title above it, and hold the other rows to one width."""
    sample, rows = peek((number, _trimmed(cells)) for number, cells in raw_rows)
    filled = [row for row in sample if row[1]]
    width = commonest(len(cells) for _, cells in filled if any(cells[1:]))
    if not width:
        cause = f"read as {layout}, it has one column and two are needed; check --format and --task"
        raise UserError(f"{name}: {cause if filled else 'there are no examples in it'}")

    names: list[str] = []
    for position, (number, cells) in enumerate(filled[:_MOST_TITLE_ROWS]):
        if sum(map(bool, cells)) < 2 or len(cells) < width or cells[0].startswith("# "):
            continue
        later = [row for _, row in filled[position + 1 :] if len(row) >= width]
        names_columns = is_header(cells, later, task, options)
        if names_columns is None:
            cause = f"cannot tell whether {shorten(', '.join(cells))!r} names the columns"
            raise fault(name, number, f"{cause} or is an example; give --header or --no-header")
        if names_columns:
            names = cells
            report_skipped(name, "a title above the header", [n for n, _ in filled[:position]])
            rows = islice(rows, sample.index((number, cells)) + 1, None)
        break
    fitted = _fitted(name, layout, rows, names, len(names) or width)
    return Table(f"{layout} under a header" if names else layout, names, fitted)


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip(" \t\n") for cell in cells]
    while len(cells) > 2 and not cells[-1]:
        cells.pop()
    return cells if any(cells) else []


def _fitted(
    name: str, layout: str, rows: Iterable[Row], names: list[str], width: int
) -> Iterator[Row]:
    repeated = []
    for number, cells in rows:
        if len(cells) > width or len(cells) == 1:
            raise fault(
                name,
                number,
                f"other rows have {width} columns and this has {len(cells)}, ending in "
                f"{shorten(cells[-1])!r} (read as {layout}). A text that holds the delimiter or "
                "a line break needs quotes and --format csv",
            )
        if names and cells == names:  # Files were joined with cat.
            repeated.append(number)
        else:
            yield number, cells and cells + [""] * (width - len(cells))
    report_skipped(name, "a repeated header", repeated)
