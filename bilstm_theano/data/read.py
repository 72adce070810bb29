"""Reading a corpus from whatever the user has."""

import os
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from bilstm_theano.data.build import Input, build_corpus
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.examples import Source
from bilstm_theano.data.formats.registry import FORMATS
from bilstm_theano.data.memory import read_memory
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.reading import DataFile, Reading
from bilstm_theano.data.tables.table import Table
from bilstm_theano.data.tables.to_examples import examples_of
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.data.wanted import Wanted


def read_corpus(
    source: Any, wanted: Wanted, options: ReadOptions | None = None, like: TextStyle | None = None
) -> Corpus:
    """Read a file, a folder, parallel files ("a,b"), a list of those, or data in memory.

    For dev and test data, `like` is the training data's style, so that text is cut alike.
    """
    return build_corpus(open_inputs(source, wanted, options or ReadOptions(), like))


def open_inputs(
    source: Any, wanted: Wanted, options: ReadOptions, like: TextStyle | None = None
) -> list[Input]:
    """A stream of examples for each file that `source` names."""
    is_several = isinstance(source, list) and all(isinstance(s, str | PathLike) for s in source)
    if not (is_several and any(os.path.exists(_paths(each)[0]) for each in source)):  # noqa: PTH110
        source = [source]
    inputs: list[Input] = []
    for each in source:
        reading = Reading("data in memory", wanted, options, like)
        if paths := _paths(each):
            name = ",".join(map(str, paths))
            reading = DataFile(name, wanted, options, like, paths[0], tuple(paths[1:]))
        found = read_file(reading) if isinstance(reading, DataFile) else read_memory(each, reading)
        if isinstance(found, Table):
            first = inputs[0][1] if inputs else None
            found = examples_of(
                found,
                reading,
                like.condition_columns if like else first.condition_columns if first else (),
            )
        if options.feature_columns and not found.has_features:
            raise reading.error("--feature-columns needs tagged tokens with further columns")
        inputs.append((reading, found))
    return inputs


def read_file(file: DataFile) -> Source | Table:
    """The file's examples or rows, by the format that was given or the first that knows it."""
    told, wanted = file.options.format, file.wanted
    if told in ("csv", "tsv") and file.options.separator:
        told = "separated"
    for name, format in FORMATS.items():
        module = import_module(f"bilstm_theano.data.formats.{name.replace('-', '_')}")
        if name == told if told and format.is_text else module.recognises(file):
            if wanted.target not in format.targets:
                cause = (
                    f"the format {name} has no {wanted.target}, which --task {wanted.task} needs"
                )
                raise file.error(f"{cause}; give another --task or --format")
            return module.read(file)
    if not file.filled:
        raise file.error("there are no examples in it")
    raise file.error(
        f"it is in no format that holds {' and '.join(wanted.sides)}; give --format, or another "
        f"--task than {wanted.task}"
    )


def _paths(source: Any) -> list[Path]:
    if isinstance(source, str | PathLike):
        whole = Path(source)
        return [whole] if whole.exists() else list(map(Path, str(source).split(",")))
    if isinstance(source, tuple) and all(isinstance(item, str | PathLike) for item in source):
        return list(map(Path, source))
    return []
