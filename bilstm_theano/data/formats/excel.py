"""The longest sheet of a workbook: the others are often covers and notes."""

import io
from collections.abc import Iterator

from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.table import Row, Table, table_of_cells
from bilstm_theano.data.text.decoding import open_bytes
from bilstm_theano.errors import needing_extra
from bilstm_theano.terminal import note


def recognises(file: DataFile) -> bool:
    return file.suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read(file: DataFile) -> Table:
    return table_of_cells(file, "a spreadsheet", rows(file))._replace(unit="row")


def rows(file: DataFile) -> Iterator[Row]:
    with needing_extra("excel", f"{file.name}: reading it"):
        import python_calamine as calamine
    with open_bytes(file.path) as stream:
        data = io.BytesIO(stream.read())
    try:
        book = calamine.CalamineWorkbook.from_filelike(data)
        sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
        sheet = max(filter(lambda s: s.start, sheets), key=lambda s: s.height, default=None)
        cells = sheet.to_python() if sheet else []
    except calamine.CalamineError as error:
        raise file.error(f"not a spreadsheet, or damaged ({error})") from None
    if sheet and len(book.sheet_names) > 1:
        note(f"{file.name}: of its {len(book.sheet_names)} sheets, only {sheet.name!r} is read")
    for number, row in enumerate(cells, sheet.start[0] + 1 if sheet and sheet.start else 1):
        # A sheet keeps every number as a float.
        yield number, [str(c).removesuffix(".0") if isinstance(c, float) else str(c) for c in row]
