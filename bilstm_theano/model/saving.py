"""A saved model: a folder with its description as JSON and its weights as safetensors."""

import filecmp
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bilstm_theano.compiler.runtime import memory
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.errors import UserError
from bilstm_theano.model.description import describe, restore
from bilstm_theano.model.files import (
    current,
    read_arrays,
    read_json,
    replacing_together,
    write_arrays,
    write_json,
)
from bilstm_theano.model.run_files import DESCRIPTION, FILES, RECORD, WEIGHTS
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.tasks.task import Task

_LARGE = 2**15  # numbers in an array, from which half the bytes are worth a rounding


def get_weights(task: Task) -> dict[str, np.ndarray]:
    return {name: param.get_value(borrow=True) for name, param in task.params.items()}


def set_weights(task: Task, weights: Mapping[str, np.ndarray]) -> None:
    """The task uses these very arrays, and so sees later changes to them."""
    for name, param in task.params.items():
        param.set_value(weights[name], borrow=True)


def frozen(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Copies that cannot change, which kernels pack once and not on every call."""
    return {name: memory.frozen(array) for name, array in weights.items()}


def rounded(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Frozen, with large arrays rounded to what float16 holds: they are saved in half the bytes."""
    return {name: memory.frozen(_halved(x), x.dtype) for name, x in weights.items()}


def _halved(array: np.ndarray) -> np.ndarray:
    is_large = array.dtype == np.float32 and array.size >= _LARGE
    fits = is_large and max(array.max(), -array.min()) <= np.finfo(np.float16).max
    return array.astype(np.float16) if fits else array


def get_arrays(task: Task) -> dict[str, np.ndarray]:
    """All that a model saves beside its description."""
    return get_weights(task) | task.counted | task.chosen


def set_arrays(task: Task, arrays: dict[str, np.ndarray]) -> None:
    for name, array in (task.counted | task.chosen).items():
        array[...] = arrays.get(name, array)
    set_weights(task, frozen(arrays))


def save_model(folder: Path, task: Task, reading: ReadOptions) -> None:
    """A run's checkpoint and reports go when its model does, or a resume would mix the two."""
    stale: list[str] = []  # read once the drafts are written
    with replacing_together(folder, removing=stale) as drafts:
        save_weights(drafts, get_arrays(task), save_description(drafts, task, reading))
        same, _, _ = filecmp.cmpfiles(folder, drafts, [WEIGHTS], shallow=False)
        if not same and (folder / RECORD).exists():
            stale += FILES


def save_description(folder: Path, task: Task, reading: ReadOptions) -> str:
    """Returns the id that ties weights to this description."""
    description = describe(task, reading)
    write_json(folder / DESCRIPTION, description)
    return str(description["id"])


def save_weights(folder: Path, weights: Mapping[str, np.ndarray], model_id: str) -> None:
    """Nothing is lost: an array is saved as float16 only if that holds it exactly."""
    halves = ((name, _halved(array)) for name, array in weights.items())
    exact = {name: half for name, half in halves if np.array_equal(half, weights[name])}
    write_arrays(folder / WEIGHTS, {**weights, **exact}, {"id": model_id})


def has_own_cell(folder: Path) -> bool:
    path = current(folder / DESCRIPTION)
    return path.is_file() and read_json(path).get("own_cell") is not None


def load_saved(folder: Path, cell: Cell | None = None) -> tuple[Task, ReadOptions]:
    """Nothing in the folder is run, and nothing in it reaches a kernel unchecked."""
    path, weights_path = current(folder / DESCRIPTION), current(folder / WEIGHTS)
    if not path.is_file():
        cause = f"it has no {DESCRIPTION}" if folder.is_dir() else "there is no such folder"
        raise UserError(f"{folder} is not a saved model: {cause}")
    saved = read_json(path)
    try:
        task, reading = restore(saved, cell)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    arrays, notes = read_arrays(weights_path, get_arrays(task), optional=task.chosen)
    if "id" in notes and notes["id"] != saved["id"]:
        raise UserError(f"{weights_path} does not match {path}: it is another model's")
    set_arrays(task, arrays)
    return task, reading
