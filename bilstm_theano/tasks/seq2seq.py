"""N→M: one sequence from another."""

from typing import Any

from bilstm_theano.data.builtin.demos import NUMBERS
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.errors import UserError
from bilstm_theano.features.copying import copied_share
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.heads.outputs import Outputs
from bilstm_theano.inputs.text import Text
from bilstm_theano.tasks.defaults import TEXT_CHOICES, Sizes, corpus_size
from bilstm_theano.tasks.task import Task

_FEW_EXAMPLES, _MANY_EXAMPLES, _MANY_SYMBOLS = 12_000, 50_000, 1_000_000
_WORTH_COPYING = 0.2  # of the output symbols
_LARGEST_ALPHABET = 200  # Letters and sounds are learnt better one by one than by copying.


class Seq2Seq(Task):
    wanted = Wanted("seq2seq", "text", "outputs")
    input_kinds = (Text,)
    demo, demo_epochs = NUMBERS, 8

    @classmethod
    def head_kinds(cls, options: ModelOptions) -> tuple[type[Outputs]]:
        return (Outputs,)

    @classmethod
    def sizes(cls, train: Corpus) -> Sizes:
        usual = Sizes(
            hidden=64, embedding=64, layers=2, dropout=0.15, word_dropout=0.25, label_smoothing=0.1,
            lr=0.006, batch_size=64, epochs=30, patience=6, symbols=14_000_000,
        )  # fmt: skip
        if len(train) > _MANY_EXAMPLES:  # they fill a wider network, and need less dropout
            return usual._replace(
                hidden=96, dropout=0.1, lr=0.005, batch_size=128, symbols=20_000_000
            )
        if corpus_size(train) > _MANY_SYMBOLS:  # sentences, which have many right outputs
            return usual._replace(lr=0.003, label_smoothing=0.0)
        if len(train) > _FEW_EXAMPLES:
            return usual
        # These are soon learnt by heart. Dev then stalls for a while, until the decay has worked.
        decay = min(0.25, 1000 / len(train))  # it acts at every step, and more data has more
        return usual._replace(
            dropout=0.3, weight_decay=decay, average=4.0, epochs=45, patience=12, lr_patience=12
        )

    @classmethod
    def choices(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        assert train.outputs is not None
        share = copied_share(train)
        if options.copy and not share:
            cuts = f"{train.style.outputs} and {train.style.inputs}"
            raise UserError(
                "--copy needs outputs that repeat symbols of their inputs; they are cut into "
                f"{cuts} (--output-symbols, --input-symbols)"
            )
        has_words = len(train.outputs.symbols) > _LARGEST_ALPHABET
        return TEXT_CHOICES | {"copy": has_words and share >= _WORTH_COPYING}
