"""How the options left open are settled. They depend on the data's size and script, and no more."""

from dataclasses import fields, replace
from typing import Any, NamedTuple

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.errors import UserError
from bilstm_theano.features.model_options import PRETRAINED, ModelOptions
from bilstm_theano.features.pretrained.hub import names_model
from bilstm_theano.inputs.past import COLUMNS_A_STEP
from bilstm_theano.options import flag


class Sizes(NamedTuple):
    """The defaults that every task has."""

    hidden: int
    embedding: int
    layers: int
    dropout: float
    word_dropout: float
    label_smoothing: float
    lr: float
    batch_size: int
    epochs: int
    patience: int
    symbols: int  # a large corpus gets fewer epochs, so that a run reads about this many in all
    average: float = 2.0
    weight_decay: float = 0.0
    lr_patience: int = 3


# What any task that reads text can use.
TEXT_CHOICES = dict.fromkeys(PRETRAINED) | {"normalize": False, "chars": False, "bigrams": False}

# Unless its own embeddings are often hidden, a network neglects the pretrained vectors.
_WORD_DROPOUT_BESIDE_VECTORS = 40.0

_FEWEST_EPOCHS, _MOST_EPOCHS, _FEWEST_UPDATES = 5, 150, 1200
# A small corpus gets smaller batches, and then more epochs, to reach this many updates an epoch.
_UPDATES_PER_EPOCH = 50
_SMALLEST_BATCH = 8
# Only short examples need more than the usual batch to keep the kernels busy.
_USUAL_BATCH, _SYMBOLS_PER_BATCH = 32, 2000


def settle(options: ModelOptions, sizes: Sizes, choices: dict[str, Any]) -> ModelOptions:
    """The options with none left open, refusing those that the task or data cannot use."""
    defaults = sizes._asdict() | {"pooling": "max", "bidirectional": True, "peephole": True}
    defaults |= dict.fromkeys(PRETRAINED) | choices
    # A decoder, though, must tell exactly which word it reads.
    if options.vectors and names_model(options.vectors) and "copy" not in choices:
        defaults["word_dropout"] = _WORD_DROPOUT_BESIDE_VECTORS
    if options.dropout == 0:
        defaults["word_dropout"] = 0.0
    left_open: dict[str, Any] = {}
    for option in fields(options):
        name, need = option.name, option.metadata["needs"]
        if need and getattr(options, name) and name not in choices:
            raise UserError(f"{flag(name)} needs {need}")
        if getattr(options, name) is None:
            left_open[name] = defaults.get(name, False)
    return replace(options, **left_open)


def training_defaults(sizes: Sizes, train: Corpus) -> dict[str, Any]:
    """Training options that suit this much data."""
    n_symbols, patience = max(corpus_size(train), 1), sizes.patience
    epochs = min(sizes.epochs, max(round(sizes.symbols / n_symbols), _FEWEST_EPOCHS))
    suited = max(len(train) // _UPDATES_PER_EPOCH, _SMALLEST_BATCH)
    filling = max(_SYMBOLS_PER_BATCH * len(train) // n_symbols, _USUAL_BATCH)
    batch_size = min(sizes.batch_size, suited, filling)
    epochs = max(epochs, _FEWEST_UPDATES // max(len(train) // batch_size, _UPDATES_PER_EPOCH))
    is_small = len(train) < _UPDATES_PER_EPOCH * _SMALLEST_BATCH
    if is_small:
        epochs, patience = 2 * epochs, 3 * patience
    suited_to_size = {"batch_size": batch_size, "patience": patience, "epochs": epochs}
    if is_small and train.frames is not None:
        # A few series are learnt slowly, and their dev set is too small to say when to give up.
        needed = _FEWEST_UPDATES // -(-len(train) // batch_size)
        epochs = min(needed, _MOST_EPOCHS, max(sizes.symbols // n_symbols, _FEWEST_EPOCHS))
        suited_to_size |= dict.fromkeys(["epochs", "patience", "lr_patience"], epochs)
    return {
        "lr": sizes.lr,
        "lr_patience": sizes.lr_patience,
        "average": sizes.average,
        "weight_decay": sizes.weight_decay,
        **suited_to_size,
    }


def corpus_size(train: Corpus) -> int:
    if train.future is not None:  # windows of one column
        return len(train) * min(train.future.values.shape[1], COLUMNS_A_STEP)
    parts = (train.tokens, train.frames, train.outputs)
    return sum(int(part.offsets[-1]) for part in parts if part is not None)
