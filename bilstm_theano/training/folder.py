"""The folder of a run: who may write it, and what it holds."""

import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, SoftFileLease, Timeout

from bilstm_theano.errors import UserError
from bilstm_theano.model import saving
from bilstm_theano.model.files import (
    finish_replacing,
    read_arrays,
    read_json,
    remove,
    replacing_together,
    write_arrays,
    write_json,
)
from bilstm_theano.model.model import Model
from bilstm_theano.model.run_files import CHECKPOINT, FILES, HISTORY, RECORD, REPORTS
from bilstm_theano.training.progress import Progress

_LEASE_SECONDS = 20


class RunFolder:
    def __init__(self, path: str | Path):
        self.path = Path(path)
        self._model_id = ""
        self._unsaved: tuple[Mapping[str, Any], Model] | None = None  # until it has weights

    def __str__(self) -> str:
        return str(self.path)

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def is_used(self) -> bool:
        return any(map(self.has, FILES))

    @contextmanager
    def locked(self) -> Iterator[None]:
        if self.path.is_file():
            raise UserError(f"--out must name a folder, but {self} is a file")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = self._acquire()
        except Timeout:
            raise UserError(f"another run is writing {self}; choose another --out") from None
        with lock:
            finish_replacing(self.path)
            yield

    def _acquire(self) -> AbstractContextManager[Any]:
        """The system's lock ends with its process. Where there is none, a lease runs out."""
        try:
            return FileLock(self.path / ".lock", fallback_to_soft=False).acquire(timeout=0)
        except Timeout:
            raise
        except OSError:  # as on some clusters' file systems
            lease = SoftFileLease(self.path / ".lease", lease_duration=_LEASE_SECONDS)
            return lease.acquire(timeout=1.5 * _LEASE_SECONDS)

    def begin(self, record: Mapping[str, Any], model: Model, progress: Progress) -> None:
        """Go on from `progress`, or start a run. An earlier model stays until this one is saved."""
        if progress.step or not self.has(saving.WEIGHTS):
            for name in REPORTS if progress.step else FILES:
                remove(self.path / name)
            write_json(self.path / RECORD, record)
        if progress.step:
            self._model_id = read_json(self.path / saving.DESCRIPTION)["id"]
            self._save_history(progress)
        else:
            self._unsaved = record, model

    def save_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        saving.save_weights(self.path, weights, self._model_id)

    def save_checkpoint(
        self,
        state: Mapping[str, np.ndarray],
        progress: Progress,
        weights: Mapping[str, np.ndarray] | None,
    ) -> None:
        """`weights` are the model's, if they changed. A run's first checkpoint has them."""
        notes = {"progress": asdict(progress)}
        if self._unsaved and weights:
            record, model = self._unsaved
            with replacing_together(self.path, removing=FILES) as drafts:
                write_json(drafts / RECORD, record)
                self._model_id = saving.save_description(drafts, model.task, model.reading)
                saving.save_weights(drafts, weights, self._model_id)
                write_arrays(drafts / CHECKPOINT, state, notes)
            self._unsaved = None
        else:
            if weights:  # the model goes first: dying between the two only repeats this epoch
                self.save_weights(weights)
            write_arrays(self.path / CHECKPOINT, state, notes)
        self._save_history(progress)

    def load_checkpoint(self, state: Mapping[str, np.ndarray]) -> Progress:
        """Fill the arrays of `state`."""
        path = self.path / CHECKPOINT
        arrays, notes = read_arrays(path, state)
        for name, array in state.items():
            array[...] = arrays.pop(name)
        try:
            return Progress(**notes["progress"])
        except (KeyError, TypeError):
            raise UserError(f"{path} is not a checkpoint that this version can resume") from None

    def _save_history(self, progress: Progress) -> None:
        """Written in place, so that `tail -f` follows it. The checkpoint has the same lines."""
        path = self.path / HISTORY
        with suppress(PermissionError):  # a reader on Windows; the next checkpoint catches up
            path.touch()
            with path.open("r+b") as file:
                file.write("".join(json.dumps(line) + "\n" for line in progress.history).encode())
                file.truncate()
