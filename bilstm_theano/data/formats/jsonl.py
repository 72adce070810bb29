"""JSON: an object on each line, or one list of them."""

import json
import re
from typing import Any

from bilstm_theano.data.examples import fault
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.table import Table, table_of_records


def recognises(file: DataFile) -> bool:
    return file.suffix in (".jsonl", ".ndjson", ".json") or file.mostly_has(r'^\[?\{\s*"')


def read(file: DataFile) -> Table:
    if re.match(r"\[\s*\{", "".join(file.filled[:2])):
        records = enumerate(_decode(file.name, 1, "\n".join(file.lines)), 1)
        return table_of_records(file, "a JSON list", records, "example")
    filled = ((number, line) for number, line in enumerate(file.lines, 1) if line.strip())
    decoded = ((number, _decode(file.name, number, line)) for number, line in filled)
    return table_of_records(file, "JSON Lines", decoded, "line")


def _decode(name: str, first_line: int, text: str) -> Any:
    try:
        value = json.loads(text)
        if "\\ud" in text.lower():  # Half an emoji could be neither printed nor saved.
            json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = f"broken JSON ({getattr(error, 'msg', error)})"
        raise fault(name, line, f"{cause}; write one object a line, or one list of them") from None
    return value
