"""A folder with a file for each class and a text on each line, or a folder for each class."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from bilstm_theano.data.examples import Example, Source, peek, shorten
from bilstm_theano.data.reading import DataFile, Reading, visible
from bilstm_theano.data.text.decoding import plain_suffix, read_lines
from bilstm_theano.terminal import note

_NOT_DATA = re.compile(
    r"(readme|licen[sc]e)(\..*)?|thumbs\.db|desktop\.ini|__macosx|~\$.*|.*~|.*\.bak", re.IGNORECASE
)
_SPLIT_NAMES = {"train", "trainset", "dev", "devset", "valid", "val", "test", "testset"}
_TABLE_SUFFIX = re.compile(r"\.([ct]sv|jsonl?|conllu|np[yz]|parquet|xlsx)")


def recognises(file: DataFile) -> bool:
    """Whether a folder's entries are classes, rather than a data set's splits or tables."""
    entries = _classes(file, folders_only=False)
    # One class among several may well be called train_ticket.
    splits = [_SPLIT_NAMES.intersection(re.split("[._-]", name.lower())) for name in entries]
    holds_splits = len(set().union(*splits)) > 1 or 2 * sum(map(bool, splits)) >= len(entries)
    holds_tables = any(_TABLE_SUFFIX.fullmatch(plain_suffix(path)) for path in entries.values())
    is_grouped = not holds_splits and (_has_folders(file) or not holds_tables)
    return is_grouped and file.wanted.label_side is not None


def read(file: DataFile) -> Source:
    entries = _classes(file, _has_folders(file))
    if skipped := [name for name in file.entries if name not in entries]:
        note(f"{file.name}: skipped {shorten(', '.join(skipped), 150)}")
    stems = [name if path.is_dir() else Path(name).stem for name, path in entries.items()]
    labels = stems if len(set(stems)) == len(stems) else list(entries)  # reviews.pos, reviews.neg
    gap = "\n" if file.wanted.target == "outputs" else " "
    texts = [_texts(path, file.options.encoding, gap) for path in entries.values()]
    return class_examples(dict(zip(labels, texts, strict=True)), file)


def class_examples(classes: Mapping[Any, Iterable[Any]], reading: Reading) -> Source:
    pairs = ((text, label) for label, texts in classes.items() for text in texts)
    examples = (
        Example(number, *(pair if reading.wanted.label_side else pair[::-1]))
        for number, pair in enumerate(pairs, 1)
    )
    return Source("texts grouped by class", examples, "example")


def _has_folders(file: DataFile) -> bool:
    return len(_classes(file, folders_only=True)) > 1


def _classes(file: DataFile, folders_only: bool) -> dict[str, Path]:
    data = {name: path for name, path in file.entries.items() if not _NOT_DATA.fullmatch(name)}
    return {name: path for name, path in data.items() if path.is_dir() or not folders_only}


def _texts(path: Path, encoding: str | None, gap: str) -> Iterator[str]:
    texts: Iterator[str]
    if path.is_dir():
        files = [file for file in visible(path) if not _NOT_DATA.fullmatch(file.name)]
        texts = (gap.join(read_lines(file, encoding)) for file in files)
    else:
        texts = filter(str.strip, read_lines(path, encoding))
    first, texts = peek(texts, 1)
    if not first:
        note(f"{path}: skipped, since it is empty")
    yield from texts
