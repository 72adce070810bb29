"""fastText: `__label__pos a fine film`, with a mark for each label."""

import re

from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.table import Table

_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def recognises(file: DataFile) -> bool:
    return file.mostly_has("__label__")


def read(file: DataFile) -> Table:
    def cells(line: str) -> list[object]:
        labels = _LABEL.findall(line)
        is_condition = len(labels) == 1 and file.wanted.target != "labels"
        return [labels[0] if is_condition else labels or None, _LABEL.sub("", line).strip()]

    rows = ((number, cells(line)) for number, line in enumerate(file.lines, 1) if line.strip())
    return Table("fastText", ["label", "text"], rows)
