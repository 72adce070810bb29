"""A pronouncing dictionary as CMU writes it: `;;;` comments, `read(2)` variants and `#` remarks."""

import re

from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.table import Table

_VARIANT = re.compile(r"(?<=\S)\(\d+\)$")


def recognises(file: DataFile) -> bool:
    if file.wanted.inputs != "text" or file.options.verbatim:
        return False
    words = [line.split()[0] for line in file.filled]
    has_marks = any(word.startswith(";;;") or _VARIANT.search(word) for word in words)
    is_named = file.suffix == ".dict" and not file.mostly_has("\t")
    return (has_marks or is_named) and file.mostly_has(r"^;;;|^[^\s,]++\s++[^\t,]++$")


def read(file: DataFile) -> Table:
    def cells(line: str) -> list[str]:
        word, sounds = [*line.split(None, 1), ""][:2]
        return [_VARIANT.sub("", word), re.split(r"\s#", sounds)[0].strip()]

    lines = enumerate(map(str.strip, file.lines), 1)
    rows = ((number, cells(line)) for number, line in lines if line and line[:3] != ";;;")
    return Table("a pronouncing dictionary", ["word", "pronunciation"], rows)
