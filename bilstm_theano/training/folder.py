"""The folder of a run: who may write it, and what it holds."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from bilstm_theano.errors import UserError
from bilstm_theano.model import saving
from bilstm_theano.model.files import (
    read_arrays,
    read_json,
    write_arrays,
    write_json,
    write_text,
)
from bilstm_theano.model.model import Model
from bilstm_theano.training.progress import Progress

RECORD, CHECKPOINT, HISTORY = "run.json", "checkpoint.safetensors", "history.jsonl"
CURVES, SCORES = "curves.png", "scores.json"
PREDICTIONS, ERRORS = "test_predictions.jsonl", "test_errors.txt"
COMPARED = "compared.json"  # what `compare` needs of a finished run

_REPORTS = (COMPARED, SCORES, CURVES, PREDICTIONS, ERRORS)
# Removed in this order, so that what a kill leaves is never taken for more than it is.
_FILES = (*_REPORTS, HISTORY, CHECKPOINT, saving.WEIGHTS, saving.DESCRIPTION, RECORD)


class RunFolder:
    def __init__(self, path: str | Path):
        self.path = Path(path)
        self._model_id = ""

    def __str__(self) -> str:
        return str(self.path)

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def is_used(self) -> bool:
        return any(map(self.has, _FILES))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system lets go of the lock when its process dies, so it is never stale."""
        if self.path.is_file():
            raise UserError(f"--out must name a folder, but {self} is a file")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise UserError(f"another run is writing {self}; choose another --out") from None
        with lock:
            yield

    def begin(self, record: Mapping[str, Any], model: Model, progress: Progress) -> None:
        """Clear what an earlier run left, or only its reports if it goes on from `progress`."""
        for name in _REPORTS if progress.step else _FILES:
            (self.path / name).unlink(missing_ok=True)
        write_json(self.path / RECORD, record)
        if progress.step:
            self._model_id = read_json(self.path / saving.DESCRIPTION)["id"]
            self._save_history(progress)
        else:
            self._model_id = saving.save_description(self.path, model.task, model.reading)

    def save_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        saving.save_weights(self.path, weights, self._model_id)

    def save_checkpoint(self, state: Mapping[str, np.ndarray], progress: Progress) -> None:
        write_arrays(self.path / CHECKPOINT, state, {"progress": asdict(progress)})
        self._save_history(progress)

    def load_checkpoint(self, state: Mapping[str, np.ndarray]) -> Progress:
        """Fill the arrays of `state`."""
        path = self.path / CHECKPOINT
        arrays, notes = read_arrays(path, {name: array.shape for name, array in state.items()})
        for name, array in state.items():
            array[...] = arrays.pop(name)
        try:
            return Progress(**notes["progress"])
        except (KeyError, TypeError):
            raise UserError(f"{path} is not a checkpoint that this version can resume") from None

    def _save_history(self, progress: Progress) -> None:
        lines = "".join(json.dumps(line) + "\n" for line in progress.history)
        write_text(self.path / HISTORY, lines)
