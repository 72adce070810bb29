"""Files with an example in each row: CSV, TSV, JSON Lines, fastText and two fields on a line."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from bilstm_theano.data.choose import is_header
from bilstm_theano.data.examples import commonest, fault, mostly, peek, report_skipped, shorten
from bilstm_theano.data.limits import MAX_LINE_LENGTH
from bilstm_theano.data.options import ReadOptions
from bilstm_theano.errors import UserError

Row = tuple[int, list[Any]]  # the line where it starts, and its cells; none in an empty row

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_QUOTED = re.compile('"(?:[^"]|"")*"')
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_MOST_TITLE_ROWS = 10


class Table(NamedTuple):
    format: str
    names: list[str]  # none without a header
    rows: Iterable[Row]  # all of one width, apart from empty ones


def best_delimiter(lines: Sequence[str]) -> tuple[str, float]:
    """The delimiter that gives most rows one width, and the share of rows that have that width."""

    def agreement(delimiter: str) -> float:
        try:
            widths = [len(row) for row in csv.reader(lines[:500], delimiter=delimiter) if any(row)]
        except csv.Error:
            return 0
        width = commonest(width for width in widths if width > 1)
        return widths.count(width) / max(len(widths), 1)

    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    # On a tie the rarer mark wins: texts and decimal numbers hold commas too.
    shares = {delimiter: agreement(delimiter) for delimiter in "\t;,|"}
    best = max(shares, key=shares.__getitem__)
    return best, shares[best]


def read_csv(name: str, lines: Iterable[str], task: str, options: ReadOptions) -> Table:
    sample, lines = peek(lines)
    delimiter, _ = best_delimiter(sample)

    def rows() -> Iterator[Row]:
        texts = (line.rstrip(" ") + "\n" for line in lines)
        reader = csv.reader(texts, delimiter=delimiter, strict=True, skipinitialspace=True)
        number = 1
        try:
            for cells in reader:
                yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            cause = f'broken CSV quoting ({error}); write a quote inside a quoted text as ""'
            raise fault(name, number, cause) from None

    return _with_header(name, f"CSV with {_DELIMITERS[delimiter]}", rows(), task, options)


def read_tsv(name: str, lines: Iterable[str], task: str, options: ReadOptions) -> Table:
    sample, lines = peek(lines)
    # A quote is text, unless the whole file is quoted as spreadsheets and R do it.
    cells = [cell for line in sample for cell in line.split("\t") if cell]
    with_quotes = [cell for cell in cells if '"' in cell]
    quoted = all(map(_QUOTED.fullmatch, with_quotes)) and (
        any('""' in cell for cell in with_quotes)
        or all('"' in cell or not re.search(r"[^\d.-]", cell) for cell in cells)
    )

    def unquote(cell: str) -> str:
        return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell

    reader = csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    rows = (list(map(unquote, row)) for row in reader) if quoted and with_quotes else reader
    return _with_header(name, "TSV", enumerate(rows, 1), task, options)


def read_two_fields(name: str, lines: Iterable[str], task: str, options: ReadOptions) -> Table:
    """A label or a word, a space, and the rest of the line; or two fields around |||."""
    sample, lines = peek(lines)
    label_column = options.input_column if task == "generate" else options.target_column
    label_last = task != "seq2seq" and str(label_column) == "2"
    bars = mostly("|||" in line for line in sample if line.strip())

    def split(line: str) -> list[str]:
        if bars:
            return line.split("|||")
        return line.rsplit(maxsplit=1) if label_last else line.split(maxsplit=1)

    layout = "fields around |||" if bars else "two fields on each line"
    return _with_header(name, layout, enumerate(map(split, lines), 1), task, options)


def read_fasttext(name: str, lines: Iterable[str]) -> Table:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(lines, 1):
            labels = _FASTTEXT_LABEL.findall(line)
            if len(labels) == 1:
                yield number, [labels[0], _FASTTEXT_LABEL.sub("", line).strip()]
            elif line.strip():
                raise fault(name, number, f"{len(labels)} __label__ marks; an example needs one")

    return Table("fastText", ["label", "text"], rows())


def read_jsonl(name: str, lines: Iterable[str]) -> Table:
    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
                if "\\ud" in line.lower():  # Half an emoji could be neither printed nor saved.
                    json.dumps(record, ensure_ascii=False).encode()
            except (ValueError, RecursionError) as error:
                cause = f"broken JSON ({getattr(error, 'msg', error)})"
                raise fault(name, number, f"{cause}; each line must be one whole object") from None
            if not isinstance(record, dict):
                raise fault(name, number, 'each line must be one object, such as {"text": ...}')
            yield number, record

    return table_of_records("JSON Lines", records())


def table_of_records(layout: str, records: Iterable[tuple[int, Any]]) -> Table:
    """A table whose columns are the keys of numbered dictionaries."""
    sample, records = peek(records)
    keys = list(dict.fromkeys(key for _, record in sample for key in record))
    rows = ((number, [record.get(key) for key in keys]) for number, record in records)
    return Table(layout, list(map(str, keys)), rows)


def _with_header(
    name: str, layout: str, raw_rows: Iterable[Row], task: str, options: ReadOptions
) -> Table:
    """Find the header, skip any title above it, and hold the other rows to one width."""
    sample, rows = peek((number, _trimmed(cells)) for number, cells in raw_rows)
    filled = [row for row in sample if row[1]]
    width = commonest(len(cells) for _, cells in filled if len(cells) > 1)
    if not width:
        cause = f"read as {layout}, it has one column and two are needed; check --format and --task"
        raise UserError(f"{name}: {cause if filled else 'there are no examples in it'}")

    names: list[str] = []
    for position, (number, cells) in enumerate(filled[:_MOST_TITLE_ROWS]):
        if sum(map(bool, cells)) < 2 or len(cells) < width or cells[0].startswith("# "):
            continue
        later = [row for _, row in filled[position + 1 :] if len(row) >= width]
        if is_header(cells, later, task, options):
            names = cells
            report_skipped(name, "a title above the header", [n for n, _ in filled[:position]])
            rows = islice(rows, sample.index((number, cells)) + 1, None)
        break
    return Table(layout, names, _fitted(name, layout, rows, names, len(names) or width))


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip(" \t\n") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _fitted(
    name: str, layout: str, rows: Iterable[Row], names: list[str], width: int
) -> Iterator[Row]:
    repeated = []
    for number, cells in rows:
        if len(cells) > width:
            raise fault(
                name,
                number,
                f"{len(cells)} columns where other rows have {width}, read as {layout}: "
                f"{shorten(cells[-1])!r} is left over. In CSV, put quotes around a text that "
                "holds the delimiter; for another layout, give --format",
            )
        if names and cells == names:  # Files were joined with cat.
            repeated.append(number)
        else:
            yield number, cells and cells + [""] * (width - len(cells))
    report_skipped(name, "a repeated header", repeated)
