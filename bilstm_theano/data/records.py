"""Files whose examples name their own parts: JSON Lines, a JSON list, and fastText."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bilstm_theano.data.examples import fault, peek
from bilstm_theano.data.tables import Row, Table

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def read_fasttext(name: str, lines: Iterable[str]) -> Table:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(lines, 1):
            labels = _FASTTEXT_LABEL.findall(line)
            if len(labels) == 1:
                yield number, [labels[0], _FASTTEXT_LABEL.sub("", line).strip()]
            elif line.strip():
                raise fault(name, number, f"{len(labels)} __label__ marks; an example needs one")

    return Table("fastText", ["label", "text"], rows())


def read_json(name: str, lines: Iterable[str]) -> Table:
    sample, lines = peek(lines)
    if re.match(r"\s*\[\s*\{", "".join(sample[:20])):
        records = enumerate(_decode(name, 1, "\n".join(lines)), 1)
        return table_of_records(name, "a JSON list", records, "example")
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    decoded = ((number, _decode(name, number, line)) for number, line in filled)
    return table_of_records(name, "JSON Lines", decoded, "line")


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


def table_of_records(
    name: str, layout: str, records: Iterable[tuple[int, Any]], unit: str
) -> Table:
    """A table whose columns are the keys of numbered dictionaries."""

    def checked() -> Iterator[tuple[int, Mapping[Any, Any]]]:
        for number, record in records:
            if not isinstance(record, Mapping):
                raise fault(name, number, 'expected an object, such as {"text": ...}', unit)
            yield number, record

    sample, stream = peek(checked())
    keys = list(dict.fromkeys(key for _, record in sample for key in record))
    rows = ((number, [record.get(key) for key in keys]) for number, record in stream)
    return Table(layout, list(map(str, keys)), rows, unit)
