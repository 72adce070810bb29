"""N→1 or N→N: numbers for each text or sequence of frames, or for each of its positions."""

from typing import Any

from bilstm_theano.data.builtin.demos import RINGING
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.heads.numbers import Numbers
from bilstm_theano.inputs.frames import FrameSequence
from bilstm_theano.inputs.text import Text
from bilstm_theano.tasks.defaults import TEXT_CHOICES, Sizes
from bilstm_theano.tasks.task import Task


class Regress(Task):
    wanted = Wanted("regress", "sequence", "numbers")
    input_kinds = (Text, FrameSequence)
    head_kind = Numbers
    demo, demo_epochs = RINGING, 10

    @classmethod
    def sizes(cls, train: Corpus) -> Sizes:
        for_text = Sizes(
            hidden=128, embedding=100, layers=1, dropout=0.4, word_dropout=2.0, label_smoothing=0.0,
            lr=0.004, batch_size=32, epochs=20, patience=6, symbols=8_000_000,
        )  # fmt: skip
        # Dropout's noise would be the largest error of a precise measurement.
        for_frames = for_text._replace(hidden=64, dropout=0.0, epochs=40, patience=8)
        return for_text if train.tokens else for_frames

    @classmethod
    def choices(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        return TEXT_CHOICES | {"normalize": True} if train.tokens else {"pooling": "attention"}
