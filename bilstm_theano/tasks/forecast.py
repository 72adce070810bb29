"""The next rows of a table of numbers, from its past."""

from typing import Any

from bilstm_theano.data.builtin.demos import TOWN
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.heads.future import Future
from bilstm_theano.inputs.past import Past
from bilstm_theano.tasks.defaults import Sizes
from bilstm_theano.tasks.task import Task


class Forecast(Task):
    wanted = Wanted("forecast", "series", "future")
    input_kinds = (Past,)
    head_kind = Future
    demo, demo_epochs = TOWN, 8

    @classmethod
    def sizes(cls, train: Corpus) -> Sizes:
        return Sizes(
            hidden=64, embedding=32, layers=1, dropout=0.3, word_dropout=0.0, label_smoothing=0.0,
            lr=0.002, batch_size=32, epochs=20, patience=4, symbols=600_000, average=1.0,
        )  # fmt: skip

    @classmethod
    def choices(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        return {"bidirectional": False, "peephole": False}  # which costs time, and gains nothing
