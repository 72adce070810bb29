"""Inputs in one file and targets in the next; then intents, or more references."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from bilstm_theano.data.examples import Example, Source
from bilstm_theano.data.number_arrays import load_arrays
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.text.decoding import plain_suffix, read_lines
from bilstm_theano.errors import UserError


def recognises(file: DataFile) -> bool:
    return bool(file.beside or file.suffix == ".npy" or {"seq.in", "seq.in.txt"} & {*file.entries})


def read(file: DataFile) -> Source:
    paths, target = _paths(file), file.wanted.target
    if len(paths) > {"tags": 3, "labels": 2}.get(target, len(paths)):
        raise file.error(f"--task {file.wanted.task} takes a file of inputs and a file of targets")

    def examples() -> Iterator[Example]:
        streams = [_items(path, file.options.encoding) for path in paths]
        for number, items in enumerate(zip_longest(*streams), 1):
            if all(item is None or (isinstance(item, str) and not item.strip()) for item in items):
                continue
            for path, item in zip(paths, items, strict=True):
                if item is None:
                    raise UserError(
                        f"{path} ends after line {number - 1}, but the files read with it go on"
                    )
            if target == "tags":
                yield Example(number, *items)
            else:  # Further references may be left blank.
                targets = [items[1], *(item for item in items[2:] if str(item).strip())]
                yield from (Example(number, items[0], each) for each in targets)

    return Source(f"parallel files ({', '.join(path.name for path in paths)})", examples())


def _paths(file: DataFile) -> list[Path]:
    if file.beside:
        return [file.path, *file.beside]
    if not file.entries:
        if not (texts := file.path.with_suffix(".txt")).exists():
            raise file.error(
                f"its targets are missing. Put them in {texts.name}, one on each line, "
                f"or name both files as {file.path.name},FILE"
            )
        return [file.path, texts]
    held = {name.removesuffix(".txt"): path for name, path in file.entries.items()}
    names = ["seq.in"]
    if file.wanted.label_side is None:
        names += ["seq.out", "label"] if file.wanted.target == "tags" else ["seq.out"]
    else:
        names.insert(file.wanted.label_side, "label")
    if missing := [name for name in names[:2] if name not in held]:
        raise file.error(f"--task {file.wanted.task} needs the file {missing[0]} beside seq.in")
    return [held[name] for name in names if name in held]


def _items(path: Path, encoding: str | None) -> Iterable[Any]:
    if plain_suffix(path) != ".npy":
        return read_lines(path, encoding)
    array = load_arrays(path)
    if not isinstance(array, np.ndarray) or not array.ndim:
        raise UserError(f"{path}: expected one array, with a row for each example")
    return array
