"""Reading a corpus from whatever the user has."""

from os import PathLike
from pathlib import Path
from typing import Any

from bilstm_theano.data import records, tables
from bilstm_theano.data.build import build_corpus
from bilstm_theano.data.columns import read_columns
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.detect import detect_format
from bilstm_theano.data.examples import Source, peek
from bilstm_theano.data.folders import read_folder, read_parallel
from bilstm_theano.data.memory import read_memory
from bilstm_theano.data.numbers import load_arrays, read_features
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.rows import read_rows
from bilstm_theano.data.running import read_segmented, read_slashed
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.data.text.lines import plain_suffix, read_lines
from bilstm_theano.data.treebank import read_conllu
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.errors import UserError

_TAGGING_FORMATS = ("columns", "conllu", "segmented", "slashed")


def read_corpus(
    source: Any, wanted: Wanted, options: ReadOptions | None = None, like: TextStyle | None = None
) -> Corpus:
    """Read a file, a folder, parallel files ("a,b") or data in memory.

    For dev and test data, `like` is the training data's style, so that text is cut alike.
    """
    task, options = wanted.task, options or ReadOptions()
    target_first = like.target_first if like else None
    paths = _paths(source)
    if not paths:
        examples = read_memory(source, task, options, target_first)
    elif len(paths) > 1:
        examples = read_parallel(paths, task, options.encoding)
    elif paths[0].is_dir():
        examples = read_folder(paths[0], task, options.encoding)
    elif plain_suffix(paths[0]) in (".npy", ".npz"):
        examples = _read_array_file(paths[0], task, options)
    else:
        examples = _read_text_file(paths[0], task, options, target_first)
    return build_corpus(examples, task, options, like)


def _paths(source: Any) -> list[Path]:
    if isinstance(source, str | PathLike):
        whole = Path(source)
        return [whole] if whole.exists() else list(map(Path, str(source).split(",")))
    if isinstance(source, tuple) and all(isinstance(item, str | PathLike) for item in source):
        return list(map(Path, source))
    return []


def _read_array_file(path: Path, task: str, options: ReadOptions) -> Source:
    if plain_suffix(path) == ".npy":
        texts = path.with_suffix(".txt")
        if not texts.exists():
            raise UserError(
                f"{path}: its targets are missing. Put them in {texts.name}, one on each line, "
                f"or name both files as {path.name},FILE"
            )
        return read_parallel([path, texts], task, options.encoding)
    arrays = load_arrays(path)
    return read_features(arrays if isinstance(arrays, dict) else {"x": arrays}, task, str(path))


def _read_text_file(
    path: Path, task: str, options: ReadOptions, target_first: bool | None
) -> Source:
    name = str(path)
    sample, lines = peek(read_lines(path, options.encoding))
    layout = options.format or detect_format(sample, plain_suffix(path), task)
    if layout in _TAGGING_FORMATS and task != "tag":
        raise UserError(f"{name}: the format {layout} is for --task tag, not --task {task}")
    if layout in ("fasttext", "lines") and task == "tag":
        raise UserError(f"{name}: the format {layout} has no tags; try --task classify")
    match layout:
        case "columns":
            return read_columns(name, lines, options, target_first)
        case "conllu":
            return read_conllu(name, lines, options)
        case "segmented":
            return read_segmented(name, lines)
        case "slashed":
            return read_slashed(name, lines)
        case "csv":
            table = tables.read_csv(name, lines, task, options)
        case "tsv":
            table = tables.read_tsv(name, lines, task, options)
        case "jsonl":
            table = records.read_json(name, lines)
        case "fasttext":
            table = records.read_fasttext(name, lines)
        case "lines":
            table = tables.read_two_fields(name, lines, task, options)
        case _:
            raise UserError(f"--format {layout} is unknown")
    return read_rows(name, table, task, options, target_first)
