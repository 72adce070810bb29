"""What the options left open become. They depend on the data's size and script, and no more."""

from dataclasses import replace
from typing import Any

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.tokenize import is_unspaced
from bilstm_theano.errors import UserError
from bilstm_theano.metrics.spans import detect_scheme
from bilstm_theano.options import flag
from bilstm_theano.tasks.options import ModelOptions

_SIZES = ("hidden", "embedding", "layers", "dropout", "word_dropout", "label_smoothing")
_MODEL = {
    "tag": (128, 100, 1, 0.4, 1.0, 0.0),
    "classify": (128, 100, 1, 0.5, 1.0, 0.1),
    "generate": (256, 64, 1, 0.2, 0.0, 0.0),
    "seq2seq": (128, 128, 2, 0.25, 0.25, 0.1),
}
_TRAINING = {
    "tag": {"lr": 0.004, "batch_size": 32, "epochs": 30, "patience": 6},
    "classify": {"lr": 0.002, "batch_size": 32, "epochs": 15, "patience": 4},
    "generate": {"lr": 0.004, "batch_size": 64, "epochs": 30, "patience": 4},
    "seq2seq": {"lr": 0.002, "batch_size": 64, "epochs": 30, "patience": 6},
}
# A small corpus gets smaller batches, and then more epochs, to reach this many updates an epoch.
_UPDATES_PER_EPOCH = 50
_SMALLEST_BATCH = 8
_SENTENCES_SAMPLED = 2000
# Every n-gram of a batch holds a score for every label.
_MOST_NGRAM_LABELS = 200


def tag_scheme(train: Corpus) -> str:
    """How the tags mark spans, or "plain"."""
    if train.tags is None:
        return "plain"
    scheme = detect_scheme(train.tags.symbols)
    if scheme != "BIO":
        return scheme
    # Only sentences can tell IOB1 from BIO.
    rows = range(0, len(train), 1 + len(train) // _SENTENCES_SAMPLED)
    return "IOB1" if detect_scheme([train.tags[row] for row in rows]) == "IOB1" else scheme


def settle(task: str, options: ModelOptions, train: Corpus) -> ModelOptions:
    """The options with none left open, refusing those that this task or data cannot use."""
    has_text = train.tokens is not None
    symbols = [] if train.tokens is None else train.tokens.symbols
    n_labels = 0 if train.labels is None else len(train.labels.symbols)
    has_words = has_text and train.style.inputs != "characters"
    has_label = task == "classify" or (task == "tag" and train.labels is not None)
    needs = {
        "vectors": (has_text, "text as input"),
        "normalize": (has_text, "text as input"),
        "chars": (has_text, "text as input"),
        "bigrams": (has_text, "text as input"),
        "crf": (task == "tag", "--task tag"),
        "intent": (task == "tag" and has_label, "--task tag and a label for each sentence"),
        "ngrams": (has_text and has_label, "text with a label"),
    }
    for name, (possible, need) in needs.items():
        if getattr(options, name) and not possible:
            raise UserError(f"{flag(name)} needs {need}")

    defaults: dict[str, Any] = dict(zip(_SIZES, _MODEL[task], strict=True))
    if options.dropout == 0:
        defaults["word_dropout"] = 0.0
    is_tagger, plain = task == "tag", options.chars is False
    defaults |= {
        "chars": is_tagger and has_words,
        # Without its characters, only the word itself can tell a tagger about its case.
        "normalize": has_text and (task == "classify" or (is_tagger and not plain)),
        "bigrams": is_tagger and not (plain or has_words) and is_unspaced("".join(symbols)),
        "crf": tag_scheme(train) != "plain",
        "intent": is_tagger and has_label,
        "ngrams": task == "classify" and has_text and n_labels <= _MOST_NGRAM_LABELS,
    }
    left_open = {name: value for name, value in defaults.items() if getattr(options, name) is None}
    return replace(options, **left_open)


def training_defaults(task: str, train: Corpus) -> dict[str, Any]:
    """Training options that suit this task and this much data."""
    chosen: dict[str, Any] = dict(_TRAINING[task])
    suited = max(len(train) // _UPDATES_PER_EPOCH, _SMALLEST_BATCH)
    chosen["batch_size"] = min(chosen["batch_size"], suited)
    if len(train) < _UPDATES_PER_EPOCH * _SMALLEST_BATCH:
        chosen["epochs"] *= 2
        chosen["patience"] *= 3
    return chosen
