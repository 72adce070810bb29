"""What a run was made from (run.json), and whether another can go on from it."""

import os
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from bilstm_theano import __version__
from bilstm_theano.compiler.runtime.threads import thread_count
from bilstm_theano.data.read import is_file_list, paths_of
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.errors import UserError
from bilstm_theano.features.model_options import PRETRAINED
from bilstm_theano.features.pretrained.hub import is_hub_name
from bilstm_theano.model.files import read_json
from bilstm_theano.options import flag, option_names
from bilstm_theano.training.folder import CHECKPOINT, HISTORY, RECORD, RunFolder
from bilstm_theano.training.train_options import SPLIT_NAMES, RunOptions

RunRecord = dict[str, Any]

_LIBRARIES = ("aesara", "llvmlite", "numpy", "safetensors")
_ABOUT_THE_RUN = set(option_names(RunOptions))
# What the reader is told matters only through the data's hashes.
_MAY_CHANGE = {"epochs", "patience", *SPLIT_NAMES, *option_names(ReadOptions)}
_PATHS = {*PRETRAINED, "init_from", *SPLIT_NAMES}


def make_record(
    given: Mapping[str, Any], settled: Mapping[str, Any], hashes: Mapping[str, Any], n_ranks: int
) -> RunRecord:
    """`given` is what the user said, and `settled` what each option became."""
    libraries = {name: version(name) for name in _LIBRARIES}
    return {
        "given": _recordable(given),
        "options": dict(settled),
        "data": dict(hashes),
        "versions": {
            "bilstm-theano": __version__,
            "python": platform.python_version(),
            **libraries,
        },
        "machine": {"system": platform.system(), "processor": platform.machine()},
        "threads": thread_count(),
        "ranks": n_ranks,
    }


def earlier_record(folder: RunFolder, run: RunOptions) -> RunRecord | None:
    """The record of the run to resume, if any. A run that nobody asked to replace is refused."""
    if run.overwrite or not folder.is_used():
        return None
    if not run.resume:
        raise UserError(
            f"{folder} holds an earlier run. Give --resume to go on with it, --overwrite to "
            "replace it, or another --out"
        )
    if not folder.has(RECORD) or (folder.has(HISTORY) and not folder.has(CHECKPOINT)):
        missing = CHECKPOINT if folder.has(RECORD) else RECORD
        raise UserError(
            f"{folder} cannot be resumed: it has no {missing}. To train its model further, give "
            f"--init-from {folder} and another --out"
        )
    record = read_json(folder.path / RECORD)
    if not all(isinstance(record.get(key), dict) for key in ("given", "options", "data")):
        raise UserError(f"{folder.path / RECORD} is damaged")
    return migrated(record)


def migrated(record: RunRecord) -> RunRecord:
    """With what earlier versions did, where they did not record it."""
    record["options"] = {"precision": "float32", "stratified": False} | record["options"]
    if "verbatim" not in record["options"]:  # Before format 3, all data was read so.
        record["given"] |= {"verbatim": True, "join_lines": True}
    return record


def check_same_options(record: RunRecord, given: Mapping[str, Any]) -> None:
    was = record["options"] | record["given"]
    _refuse(
        [
            f"{flag(name)} was {was.get(name)} and is now {value}"
            for name, value in _recordable(given).items()
            if name not in _MAY_CHANGE and value != was.get(name)
        ]
    )


def check_same_data(record: RunRecord, hashes: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """The test set plays no part in training, so it may change."""
    if record["data"].get("train") != hashes["train"] and not {"train", "dataset"} & set(given):
        raise UserError("cannot resume: this run's data was given in memory, so give it again")
    _refuse(
        [
            f"the {name} data is not the same (it had {was.get('examples')} examples and has "
            f"{hashes[name]['examples']}; their hashes differ)"
            for name in ("train", "dev")
            if (was := record["data"].get(name, {})) != hashes[name]
        ]
    )


def _refuse(differences: list[str]) -> None:
    if differences:
        raise UserError(
            f"cannot resume: {'; '.join(differences)}. Start a new run with another --out, or "
            "fine-tune this one with --init-from"
        )


def _absolute(source: str | os.PathLike[str]) -> str:
    return ",".join(str(path.resolve()) for path in paths_of(source))


def _recordable(given: Mapping[str, Any]) -> dict[str, Any]:
    """Paths become absolute, to serve from any folder. Data in memory is left out."""
    recordable: dict[str, Any] = {}
    for name, value in given.items():
        if name in PRETRAINED and isinstance(value, str) and is_hub_name(value):
            recordable[name] = value
        elif name in _PATHS and isinstance(value, str | os.PathLike):
            recordable[name] = _absolute(value)
        elif name in _PATHS and is_file_list(value):
            recordable[name] = list(map(_absolute, value))
        elif name not in _PATHS | _ABOUT_THE_RUN:
            recordable[name] = value
    return recordable
