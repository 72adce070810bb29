"""N→N: a tag for each token or frame, and the sentence's intent where the data has one."""

from typing import Any

from bilstm_theano.data.builtin.demos import FLIGHTS
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.text.cutting import is_unspaced
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.heads.label import Intent, Label
from bilstm_theano.heads.tags import Tags, tag_scheme
from bilstm_theano.inputs.columns import TextWithColumns
from bilstm_theano.inputs.frames import FrameSequence
from bilstm_theano.inputs.text import Text
from bilstm_theano.tasks.defaults import TEXT_CHOICES, Sizes, corpus_size
from bilstm_theano.tasks.task import Task

_TOKENS_A_UNIT, _MOST_WORD_DROPOUT, _MOST_CHARACTER_DROPOUT = 12_000, 5, 15


class Tag(Task):
    wanted = Wanted("tag", "sequence", "tags")
    input_kinds = (TextWithColumns, Text, FrameSequence)
    demo, demo_epochs = FLIGHTS, 5

    @classmethod
    def head_kinds(cls, options: ModelOptions) -> tuple[type[Tags], *tuple[type[Intent], ...]]:
        return (Tags, Intent) if options.intent else (Tags,)

    @classmethod
    def sizes(cls, train: Corpus) -> Sizes:
        return Sizes(
            hidden=128, embedding=100, layers=1, dropout=0.4, word_dropout=1.0, label_smoothing=0.0,
            lr=0.004, batch_size=32, epochs=28, patience=6, symbols=7_000_000,
        )  # fmt: skip

    @classmethod
    def choices(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        assert train.tags is not None
        chosen: dict[str, Any] = {"crf": tag_scheme(train.tags) != "plain"}
        if train.labels is not None and options.intent is not False:
            chosen |= {"intent": True, **Label.choices(train)}
        if train.tokens is not None:
            has_words, plain = train.style.inputs != "characters", options.chars is False
            chosen |= TEXT_CHOICES | {
                "chars": has_words,
                "normalize": not plain,  # without its characters, only the word shows its case
                "bigrams": not (plain or has_words) and is_unspaced("".join(train.tokens.symbols)),
            }
            # The more text, the more to learn from spelling and context. Segmenters gain nothing.
            if not (plain or train.style.segmentation):
                most = _MOST_WORD_DROPOUT if has_words else _MOST_CHARACTER_DROPOUT
                chosen["word_dropout"] = float(min(1 + corpus_size(train) // _TOKENS_A_UNIT, most))
        return chosen
