"""brat's standoff files: each text in a .txt, with its entities in the .ann beside it."""

import re
from collections.abc import Iterator
from pathlib import Path

from bilstm_theano.data.examples import Example, Source, fault
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tagging.entities import Entity
from bilstm_theano.data.tagging.offsets import located
from bilstm_theano.data.text.decoding import read_lines
from bilstm_theano.errors import UserError

_ENTITY = re.compile(r"T\S*\s+(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\s(.*))?")


def recognises(file: DataFile) -> bool:
    return bool(_annotation_files(file))


def read(file: DataFile) -> Source:
    def examples() -> Iterator[Example]:
        for number, path in enumerate(_annotation_files(file), 1):
            text = "\n".join(read_lines(path.with_suffix(".txt"), file.options.encoding))
            entities = list(_entities(path, file.options.encoding))
            try:
                yield Example(number, text, located(text, entities))
            except UserError as error:
                raise UserError(f"{path}: {error}") from None

    return Source("brat", examples(), "document")


def _annotation_files(file: DataFile) -> list[Path]:
    if file.entries:
        return sorted(path for path in file.path.rglob("*.ann") if not path.name.startswith("."))
    is_one = file.suffix in (".ann", ".txt") and file.wanted.target == "tags"
    return [path] if is_one and (path := file.path.with_suffix(".ann")).is_file() else []


def _entities(path: Path, encoding: str | None) -> Iterator[Entity]:
    """Each fragment of a broken span is an entity. Relations, events and notes are none."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.startswith("T"):
            if not (found := _ENTITY.fullmatch(line)):
                raise fault(path, number, "expected an entity, as in T1⇥PER 0 4⇥Mira")
            rest = found[3] or ""  # the fragments' texts, with a space between them
            *earlier, last = (tuple(map(int, each.split())) for each in found[2].split(";"))
            for start, end in earlier:
                yield Entity(start, end, found[1], rest[: end - start])
                rest = rest[end - start + 1 :]
            yield Entity(last[0], last[1], found[1], rest)
