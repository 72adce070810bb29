"""A trained model, as `bt.train` and `bt.load` return it."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Unpack

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.examples import shorten
from bilstm_theano.data.read_options import ReadKeywords, ReadOptions
from bilstm_theano.errors import UserError
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.model import saving
from bilstm_theano.model.description import describe, restore
from bilstm_theano.model.files import current
from bilstm_theano.model.inspection import ModelDebugFunction
from bilstm_theano.model.predictor import Predictor
from bilstm_theano.options import build, check_names, flag
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.finding import own_cell
from bilstm_theano.tasks.task import Task


class Model(Predictor):
    """`task` holds the network: its weights are `task.params`."""

    def __init__(self, task: Task, reading: ReadOptions):
        super().__init__(task, reading)
        self.history: list[dict[str, Any]] = []  # from `train`: the lines of history.jsonl

    def __repr__(self) -> str:
        options, cell = self.task.options, self.task.network.layers[0].cell.name
        directions = "bidirectional " if self.task.network.layers[0].bidirectional else ""
        return (
            f"<{self.task.name} model: {directions}{cell}, {options.layers} x {options.hidden} "
            f"units, {self.n_parameters:,} parameters>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled as it is saved, and compiled again where it is used."""
        description, arrays = describe(self.task, self.reading), saving.get_arrays(self.task)
        return _unpickled, (description, arrays, self.task.cell), {"history": self.history}

    @property
    def n_parameters(self) -> int:
        return sum(array.size for array in saving.get_weights(self.task).values())

    def evaluate(
        self, data: Any, *, strict: bool = False, **read_options: Unpack[ReadKeywords]
    ) -> Scores:
        """Score labelled data: a path, or anything else that `train` takes.

        strict: leave out the spans of ill-formed tag sequences, as seqeval's strict mode does.
        """
        return self.task.evaluate(self.read(data, **read_options), strict=strict)

    def read(self, data: Any, **read_options: Unpack[ReadKeywords]) -> Corpus:
        """Labelled data, with the columns and the cut of the training data."""
        from bilstm_theano.data.read import read_corpus

        check_names(read_options, asdict(self.reading))
        reading = build(ReadOptions, asdict(self.reading) | read_options)
        try:
            return read_corpus(data, self.task.wanted, reading, self.task.style)
        except UserError as error:
            kept = [
                f"{flag(name)} {value}"
                for name, value in asdict(self.reading).items()
                if name not in read_options and value and not isinstance(value, bool)
            ]
            if not kept:
                raise
            raise UserError(
                f"{error}\nThe model keeps {shorten(', '.join(kept), 120)} from its training; "
                "an option that you give takes the place of its own."
            ) from None

    def debug_function(
        self,
        *,
        names: str | Sequence[str] | None = None,
        values: bool = False,
        gradients: bool = False,
    ) -> ModelDebugFunction:
        """A function of a list of inputs that prints, and returns, every named intermediate."""
        return ModelDebugFunction(self.task, names, values, gradients)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the folder that `bt.load` reads. A model in it is replaced whole or not at all."""
        path = Path(folder)
        if not overwrite and current(path / saving.DESCRIPTION).exists():
            raise UserError(f"{path} already holds a model; pass overwrite=True to replace it")
        saving.save_model(path, self.task, self.reading)


def load(
    folder: str | Path, cell: Cell | str | None = None, *, precision: str | None = None
) -> Model:
    """The model in a run's folder. One that was trained with your own cell needs it again.

    cell: a `Cell`, or its file and name, as "cells.py:mingru".
    precision: "float32" or the faster "int16", in place of the one that it was saved with.
    """
    if (own := own_cell(cell)) is None and cell is not None:
        raise UserError(f"a saved model knows its built-in cell: leave --cell {cell} out")
    task, reading = saving.load_saved(Path(folder), own)
    return Model(task.run_in(precision) if precision else task, reading)


def _unpickled(description: dict[str, Any], arrays: dict[str, Any], cell: Cell | None) -> Model:
    model = Model(*restore(description, cell))
    saving.set_arrays(model.task, arrays)
    return model
