"""Data spread over several files: parallel lines, or a file or folder for each class."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from bilstm_theano.data.examples import Example, Source, peek, shorten
from bilstm_theano.data.numbers import load_arrays
from bilstm_theano.data.text.lines import plain_suffix, read_lines
from bilstm_theano.errors import UserError
from bilstm_theano.terminal import note

_PARALLEL_NAMES = {
    "tag": ("seq.in", "seq.out", "label"),
    "classify": ("seq.in", "label"),
    "generate": ("label", "seq.in"),
    "seq2seq": ("seq.in", "seq.out"),
}
_NOT_DATA = re.compile(
    r"(readme|licen[sc]e)(\..*)?|thumbs\.db|desktop\.ini|__macosx|~\$.*|.*~|.*\.bak", re.IGNORECASE
)
_SPLIT_NAMES = {"train", "trainset", "dev", "devset", "valid", "val", "test", "testset"}
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".conllu", ".npy", ".npz")


def read_folder(folder: Path, task: str, encoding: str | None) -> Source:
    entries = {path.name.removesuffix(".gz"): path for path in _visible(folder)}
    parallel = {name.removesuffix(".txt"): path for name, path in entries.items()}
    if "seq.in" in parallel:
        names = _PARALLEL_NAMES[task]
        if missing := [name for name in names[:2] if name not in parallel]:
            raise UserError(f"{folder}: --task {task} needs the file {missing[0]} beside seq.in")
        return read_parallel([parallel[name] for name in names if name in parallel], task, encoding)

    if task not in ("classify", "generate") or not _are_classes(entries):
        raise UserError(
            f"{folder}: this folder has neither seq.in nor, for classify and generate, a text file "
            f"for each class. Name the data inside it; it holds {_listing(entries) or 'nothing'}"
        )
    folders = {name: path for name, path in entries.items() if path.is_dir()}
    if 1 < len(folders) < len(entries):
        loose = _listing(name for name in entries if name not in folders)
        note(f"{folder}: skipped the files beside its classes' folders: {loose}")
        entries = folders
    stems = [name if name in folders else Path(name).stem for name in entries]
    labels = stems if len(set(stems)) == len(stems) else list(entries)  # reviews.pos, reviews.neg
    classes = {
        label: _texts(path, encoding) for label, path in zip(labels, entries.values(), strict=True)
    }
    return read_classes(str(folder), classes, task)


def _are_classes(entries: Mapping[str, Path]) -> bool:
    """Whether a folder's entries are classes, rather than a data set's splits or tables."""
    # One class among several may well be called train_ticket.
    splits = [_SPLIT_NAMES.intersection(re.split("[._-]", name.lower())) for name in entries]
    holds_splits = len(set().union(*splits)) > 1 or 2 * sum(map(bool, splits)) >= len(entries)
    holds_tables = any(plain_suffix(path) in _TABLE_SUFFIXES for path in entries.values())
    has_folders = sum(path.is_dir() for path in entries.values()) > 1
    return not holds_splits and (has_folders or not holds_tables)


def _listing(names: Iterable[str]) -> str:
    return shorten(", ".join(names), 150)


def read_classes(name: str, classes: Mapping[Any, Iterable[Any]], task: str) -> Source:
    pairs = ((text, label) for label, texts in classes.items() for text in texts)
    examples = (
        Example(number, *(pair if task == "classify" else pair[::-1]))
        for number, pair in enumerate(pairs, 1)
    )
    return Source(name, "texts grouped by class", examples, unit="example")


def read_parallel(paths: Sequence[Path], task: str, encoding: str | None) -> Source:
    """Inputs in the first file and targets in the second; then intents, or more references."""
    name = ",".join(map(str, paths))
    most = {"tag": 3, "classify": 2}.get(task, len(paths))
    if not 2 <= len(paths) <= most:
        raise UserError(f"{name}: --task {task} takes a file of inputs and a file of targets")

    def examples() -> Iterator[Example]:
        streams = [_items(path, encoding) for path in paths]
        for number, items in enumerate(zip_longest(*streams), 1):
            if all(item is None or (isinstance(item, str) and not item.strip()) for item in items):
                continue
            for path, item in zip(paths, items, strict=True):
                if item is None:
                    raise UserError(
                        f"{path} ends after line {number - 1}, but the files read with it go on"
                    )
            if task == "tag":
                yield Example(number, *items)
            else:  # Further references may be left blank.
                targets = [items[1], *(item for item in items[2:] if str(item).strip())]
                yield from (Example(number, items[0], target) for target in targets)

    if len({path.parent for path in paths}) == 1:
        name = str(paths[0].parent / f"{{{','.join(path.name for path in paths)}}}")
    return Source(name, "parallel files", examples())


def _items(path: Path, encoding: str | None) -> Iterable[Any]:
    if plain_suffix(path) != ".npy":
        return read_lines(path, encoding)
    array = load_arrays(path)
    if not isinstance(array, np.ndarray) or not array.ndim:
        raise UserError(f"{path}: expected one array, with a row for each example")
    return array


def _texts(path: Path, encoding: str | None) -> Iterator[str]:
    """A class's file has a text on each line; its folder has a text in each file."""
    if path.is_dir():
        texts: Iterator[str] = (" ".join(read_lines(file, encoding)) for file in _visible(path))
    else:
        texts = filter(str.strip, read_lines(path, encoding))
    first, texts = peek(texts, 1)
    if not first:
        note(f"{path}: skipped, since it is empty")
    yield from texts


def _visible(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    except OSError as error:
        raise UserError(f"{folder}: cannot be read: {error.strerror}") from error
    shown = [path for path in paths if not path.name.startswith(".")]
    if skipped := [path.name for path in shown if _NOT_DATA.fullmatch(path.name)]:
        note(f"{folder}: skipped {_listing(skipped)}")
    return [path for path in shown if path.name not in skipped]
