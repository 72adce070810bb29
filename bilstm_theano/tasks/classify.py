"""N→1: a label, or several, for each text or sequence of feature vectors."""

from typing import Any

from bilstm_theano.data.builtin.demos import REVIEWS
from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.schema import Schema
from bilstm_theano.heads.label import Label
from bilstm_theano.heads.label_set import LabelSet
from bilstm_theano.inputs.frames import FrameSequence
from bilstm_theano.inputs.input import Input
from bilstm_theano.inputs.text import Text
from bilstm_theano.tasks.defaults import TEXT_CHOICES, Sizes, corpus_size
from bilstm_theano.tasks.task import Task

_SHORT_TEXT = 15  # symbols; attention pools shorter texts better than max does, and long ones worse
_SHORT_SERIES = 50  # frames; in a longer one, a mean would drown a brief event
_FEW_SERIES = 400  # come in small batches, whose steps are noisy
_CAPITALISED = 0.02  # of the words, in a text that has not been put in lower case


class Classify(Task):
    wanted = Wanted("classify", "sequence", "labels")
    input_kinds = (Text, FrameSequence)
    demo, demo_epochs = REVIEWS, 6

    @classmethod
    def head_kinds(cls, options: ModelOptions) -> tuple[type[Label]]:
        return (Label,)

    def __init__(self, reads: type[Input], options: ModelOptions, style: TextStyle, schema: Schema):
        super().__init__(reads, options, style, schema)
        if style.multi_label:  # which learns the same schema
            self.head = self.heads[0] = LabelSet(options, style, schema)

    @classmethod
    def sizes(cls, train: Corpus) -> Sizes:
        for_text = Sizes(
            hidden=128, embedding=100, layers=1, dropout=0.5, word_dropout=2.0, label_smoothing=0.1,
            lr=0.004, batch_size=32, epochs=20, patience=6, symbols=8_000_000,
        )  # fmt: skip
        lr = 0.003 if len(train) < _FEW_SERIES else 0.006
        return for_text if train.tokens else for_text._replace(hidden=64, lr=lr, epochs=40)

    @classmethod
    def choices(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        chosen = Label.choices(train)
        if train.tokens is not None:
            chosen |= TEXT_CHOICES | {
                "pooling": "attention" if corpus_size(train) < _SHORT_TEXT * len(train) else "max",
                "normalize": True,
                # Words are looked up in lower case, so only their spelling shows their capitals.
                "chars": train.style.inputs != "characters" and _has_capitals(train.tokens),
            }
        elif corpus_size(train) < _SHORT_SERIES * len(train):
            chosen["pooling"] = "mean"
        return chosen


def _has_capitals(tokens: Sequences) -> bool:
    capitalised = [word != word.lower() for word in tokens.symbols]
    return bool(tokens.counts()[capitalised].sum() > _CAPITALISED * len(tokens.ids))
