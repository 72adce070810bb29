"""A saved model: a folder with its description as JSON and its weights as safetensors."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bilstm_theano import __version__
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.errors import UserError
from bilstm_theano.model.files import read_arrays, read_json, write_arrays, write_json
from bilstm_theano.options import build, check_choice
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.tasks.base import Task
from bilstm_theano.tasks.registry import TASKS

FORMAT_VERSION = 2
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"
# The reading options that decide what the model learnt, and so hold for its evaluation too.
_KEPT = ("input_column", "target_column", "label_part")


def get_weights(task: Task) -> dict[str, np.ndarray]:
    return {name: param.get_value(borrow=True) for name, param in task.params.items()}


def set_weights(task: Task, weights: Mapping[str, np.ndarray]) -> None:
    """The task uses these very arrays, and so sees later changes to them."""
    for name, param in task.params.items():
        param.set_value(weights[name], borrow=True)


def frozen(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Read-only weights are packed for the kernels once, not on every call."""
    for array in weights.values():
        array.setflags(write=False)
    return weights


def save_description(folder: Path, task: Task, reading: ReadOptions) -> str:
    """Returns the id that ties weights to this description."""
    description = {"reading": {name: getattr(reading, name) for name in _KEPT}, **task.describe()}
    model_id = hashlib.sha256(json.dumps(description).encode()).hexdigest()[:16]
    header = {"format_version": FORMAT_VERSION, "written_by": f"bilstm-theano {__version__}"}
    write_json(folder / DESCRIPTION, {**header, "id": model_id, **description})
    return model_id


def save_weights(folder: Path, weights: Mapping[str, np.ndarray], model_id: str) -> None:
    write_arrays(folder / WEIGHTS, weights, {"id": model_id})


def load_saved(folder: Path, cell: Cell | None = None) -> tuple[Task, ReadOptions]:
    """Nothing in the folder is run, and nothing in it reaches a kernel unchecked."""
    path = folder / DESCRIPTION
    if not path.is_file():
        cause = f"it has no {DESCRIPTION}" if folder.is_dir() else "there is no such folder"
        raise UserError(f"{folder} is not a saved model: {cause}")
    saved = read_json(path)
    version = saved.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, which is newer than the {FORMAT_VERSION} that "
            f"bilstm-theano {__version__} reads: upgrade the package"
        )
    if version not in (1, FORMAT_VERSION) or not isinstance(saved.get("reading"), dict):
        raise UserError(f"{path} is not a model of bilstm-theano, or is damaged")
    if version == 1 and isinstance(saved.get("options"), dict):
        saved["options"]["copy"] = False
    try:
        check_choice("task", saved.get("task"), TASKS)
        task = TASKS[saved["task"]].restore(saved, cell)
        reading = build(ReadOptions, {name: saved["reading"].get(name) for name in _KEPT})
    except UserError as error:
        raise UserError(f"{path}: {error}") from None

    shapes = {name: array.shape for name, array in get_weights(task).items()}
    weights, notes = read_arrays(folder / WEIGHTS, shapes)
    if "id" in notes and notes["id"] != saved.get("id"):
        raise UserError(f"{folder / WEIGHTS} does not match {path}: it is another model's")
    set_weights(task, frozen(weights))
    return task, reading
