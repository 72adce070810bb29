"""Plain text that runs on from line to line: a file, or a folder's files in order of name."""

from collections.abc import Iterable
from itertools import chain

from bilstm_theano.data.examples import Example, Source, shorten
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.text.decoding import read_lines


def recognises(file: DataFile) -> bool:
    return file.wanted.inputs == "running"


def read(file: DataFile) -> Source:
    if not recognises(file):
        raise file.error(f"running text has no pairs, which --task {file.wanted.task} needs")
    paths = [*file.entries.values()] if file.path.is_dir() else [file.path, *file.beside]
    lines = chain.from_iterable(read_lines(path, file.options.encoding) for path in paths)
    names = f", from {shorten(', '.join(path.name for path in paths), 100)}"
    return running_lines(lines, names if len(paths) > 1 else "")


def running_lines(lines: Iterable[str], origin: str = "") -> Source:
    examples = (Example(number, line, None) for number, line in enumerate(lines, 1))
    return Source(f"running text{origin}", examples)
