"""Reading a corpus from whatever the user has."""

from importlib import import_module
from os import PathLike
from os.path import exists
from pathlib import Path
from typing import Any

from bilstm_theano.data.building.builder import Opened, build_corpus
from bilstm_theano.data.converting import settled
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.examples import Source
from bilstm_theano.data.formats.memory import read_memory
from bilstm_theano.data.formats.registry import FORMATS
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.reading import DataFile, Reading
from bilstm_theano.data.series.long_recordings import windowed
from bilstm_theano.data.series.number_table import NumberTable, read_numbers
from bilstm_theano.data.series.recordings import examples_of_numbers
from bilstm_theano.data.series.timeline import series_of_table
from bilstm_theano.data.tables.table import Table
from bilstm_theano.data.tables.to_examples import examples_of
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.errors import UserError


def read_corpus(
    source: Any, wanted: Wanted, options: ReadOptions | None = None, like: TextStyle | None = None
) -> Corpus:
    """Read a file, a folder, parallel files ("a,b"), a list of those, or data in memory.

    For dev and test data, `like` is the training data's style, so that text is cut alike.
    """
    return build_corpus(open_inputs(source, wanted, options or ReadOptions(), like))


def open_inputs(
    source: Any, wanted: Wanted, options: ReadOptions, like: TextStyle | None = None
) -> list[Opened]:
    """A stream of examples for each file that `source` names."""
    if options.horizon and wanted.inputs != "series":
        raise UserError(f"--horizon is for forecast, not {wanted.task}")
    inputs: list[Opened] = []
    order = like.condition_columns if like else ()
    for each in source if is_file_list(source) else [source]:
        reading = Reading("data in memory", wanted, options, like)
        if paths := paths_of(each):
            name = ",".join(map(str, paths))
            reading = DataFile(name, wanted, options, like, paths[0], tuple(paths[1:]))
        found: Source | Table | NumberTable
        found = read_file(reading) if isinstance(reading, DataFile) else read_memory(each, reading)
        if isinstance(found, Table):
            found, reading = settled(found, reading, is_first=not inputs)
        if isinstance(found, Table) and reading.may_be_numbers:
            found = read_numbers(found, reading)
        if isinstance(found, NumberTable):
            found = (series_of_table if wanted.inputs == "series" else examples_of_numbers)(found)
        elif isinstance(found, Table):
            found = examples_of(found, reading, order)
            order = order or found.condition_columns
        if reading.options.feature_columns and not found.has_features:
            raise reading.error("--feature-columns needs tagged tokens with further columns")
        inputs.append((reading, windowed(found, reading)))
    return inputs


def read_file(file: DataFile) -> Source | Table:
    """The file's examples or rows, by the format that was given or the first that knows it."""
    told, wanted = file.options.format, file.wanted
    if file.is_json and file.like:  # The format that a model keeps is its training file's.
        told = None
    if told in ("csv", "tsv") and file.options.separator:
        told = "separated"
    for name, format in FORMATS.items():
        module = import_module(f"bilstm_theano.data.formats.{name.replace('-', '_')}")
        if name == told if told and format.is_text else module.recognises(file):
            if wanted.target not in format.targets:
                raise file.error(
                    f"the format {name} has no {wanted.target}, which --task {wanted.task} needs; "
                    "give another --task or --format"
                )
            return module.read(file)
    if not file.filled:
        raise file.error("there are no examples in it")
    raise file.error(
        f"it is in no format that holds {' and '.join(wanted.sides)}; give --format, or another "
        f"--task than {wanted.task}"
    )


def is_file_list(source: Any) -> bool:
    return isinstance(source, list) and bool(source) and all(map(_is_path, source))


def _is_path(item: Any) -> bool:
    """Whether an item of a list names a file, rather than being a text that lacks its label."""
    if not isinstance(item, str):
        return isinstance(item, PathLike)
    is_there = exists(item)  # noqa: PTH110  (Path.exists fails on a long text)
    return is_there or (item.isascii() and " " not in item and ("." in item or "/" in item))


def paths_of(source: Any) -> list[Path]:
    """One file or folder, or parallel files; none for data in memory."""
    if isinstance(source, str | PathLike):
        whole = Path(source)
        return [whole] if whole.exists() else list(map(Path, str(source).split(",")))
    if isinstance(source, tuple) and all(isinstance(item, str | PathLike) for item in source):
        return list(map(Path, source))
    return []
