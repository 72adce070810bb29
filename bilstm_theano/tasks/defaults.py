"""What the options left open become. They depend on the data's size and script, and no more."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.text.cutting import is_unspaced
from bilstm_theano.errors import UserError
from bilstm_theano.features.copying import copied_share
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.metrics.spans import detect_scheme
from bilstm_theano.options import flag


class _Defaults(NamedTuple):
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


_DEFAULTS = {
    "tag": _Defaults(128, 100, 1, 0.4, 1.0, 0.0, 0.004, 32, 14, 5, 3_500_000),
    "classify": _Defaults(128, 100, 1, 0.5, 2.0, 0.1, 0.004, 32, 20, 6, 8_000_000),
    "generate": _Defaults(256, 64, 1, 0.2, 0.0, 0.0, 0.004, 64, 30, 4, 8_000_000),
    "seq2seq": _Defaults(64, 64, 2, 0.15, 0.25, 0.1, 0.006, 64, 30, 6, 14_000_000),
}
# More data fills a wider network, and needs less dropout.
_LARGE_SEQ2SEQ = _DEFAULTS["seq2seq"]._replace(
    hidden=96, dropout=0.1, lr=0.005, batch_size=128, symbols=20_000_000
)
_LARGE_CORPUS = 50_000  # examples
# Fewer but longer examples are sentences, which have so many right outputs that none is too sure.
_LONG_SEQ2SEQ = _DEFAULTS["seq2seq"]._replace(lr=0.003, label_smoothing=0.0)
_LONG_CORPUS = 1_000_000  # symbols
_FEWEST_EPOCHS, _FEWEST_UPDATES = 5, 1200
# A small corpus gets smaller batches, and then more epochs, to reach this many updates an epoch.
_UPDATES_PER_EPOCH = 50
_SMALLEST_BATCH = 8
# Only short examples need more than the usual batch to keep the kernels busy.
_USUAL_BATCH, _SYMBOLS_PER_BATCH = 32, 2000
_SENTENCES_SAMPLED = 2000
# Every n-gram of a batch holds a score for every label.
_MOST_NGRAM_LABELS = 200
_SHORT_TEXT = 15  # symbols; attention pools shorter texts better than max does, and long ones worse
_CAPITALISED = 0.02  # of the words, in a text that has not been put in lower case
_WORTH_COPYING = 0.2  # of the output symbols
_LARGEST_ALPHABET = 200  # Letters and sounds are learnt better one by one than by copying.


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
    gives_label = task == "classify" or (has_label and options.intent is not False)
    needs = {
        "vectors": (has_text, "text as input"),
        "normalize": (has_text, "text as input"),
        "chars": (has_text, "text as input"),
        "bigrams": (has_text, "text as input"),
        "crf": (task == "tag", "--task tag"),
        "intent": (task == "tag" and has_label, "--task tag and a label for each sentence"),
        "ngrams": (has_text and gives_label, "text with a label"),
        "copy": (task == "seq2seq", "--task seq2seq"),
    }
    for name, (possible, need) in needs.items():
        if getattr(options, name) and not possible:
            raise UserError(f"{flag(name)} needs {need}")
    if options.copy and not copied_share(train):
        raise UserError(
            f"--copy needs outputs that repeat symbols of their inputs; they are cut into "
            f"{train.style.outputs} and {train.style.inputs} (--output-symbols, --input-symbols)"
        )

    defaults = _among(_defaults(task, train), ModelOptions.__annotations__)
    if options.dropout == 0:
        defaults["word_dropout"] = 0.0
    is_tagger, plain = task == "tag", options.chars is False
    if gives_label:
        defaults["label_smoothing"] = _DEFAULTS["classify"].label_smoothing
    # Words are looked up in lower case, so only their spelling shows a classifier their capitals.
    sees_capitals = task == "classify" and has_words and _has_capitals(train)
    is_short = has_text and _count_symbols(train) < _SHORT_TEXT * len(train)
    defaults |= {
        "pooling": "attention" if task == "classify" and is_short else "max",
        "chars": (is_tagger and has_words) or sees_capitals,
        # Without its characters, only the word itself can tell a tagger about its case.
        "normalize": has_text and (task == "classify" or (is_tagger and not plain)),
        "bigrams": is_tagger and not (plain or has_words) and is_unspaced("".join(symbols)),
        "crf": tag_scheme(train) != "plain",
        "intent": is_tagger and has_label,
        "ngrams": gives_label and has_text and n_labels <= _MOST_NGRAM_LABELS,
        "copy": task == "seq2seq" and _repeats_inputs(train),
    }
    left_open = {name: value for name, value in defaults.items() if getattr(options, name) is None}
    return replace(options, **left_open)


def training_defaults(task: str, train: Corpus) -> dict[str, Any]:
    """Training options that suit this task and this much data."""
    defaults = _defaults(task, train)
    chosen = _among(defaults, ["lr", "batch_size", "patience"])
    affordable = round(defaults.symbols / max(_count_symbols(train), 1))
    chosen["epochs"] = min(defaults.epochs, max(affordable, _FEWEST_EPOCHS))
    suited = max(len(train) // _UPDATES_PER_EPOCH, _SMALLEST_BATCH)
    filling = max(_SYMBOLS_PER_BATCH * len(train) // max(_count_symbols(train), 1), _USUAL_BATCH)
    chosen["batch_size"] = min(chosen["batch_size"], suited, filling)
    updates_per_epoch = max(len(train) // chosen["batch_size"], _UPDATES_PER_EPOCH)
    chosen["epochs"] = max(chosen["epochs"], _FEWEST_UPDATES // updates_per_epoch)
    if len(train) < _UPDATES_PER_EPOCH * _SMALLEST_BATCH:
        chosen["epochs"] *= 2
        chosen["patience"] *= 3
    return chosen


def _has_capitals(train: Corpus) -> bool:
    assert train.tokens is not None
    capitalised = [word != word.lower() for word in train.tokens.symbols]
    return bool(train.tokens.counts()[capitalised].sum() > _CAPITALISED * len(train.tokens.ids))


def _repeats_inputs(train: Corpus) -> bool:
    assert train.outputs is not None
    return len(train.outputs.symbols) > _LARGEST_ALPHABET and copied_share(train) >= _WORTH_COPYING


def _defaults(task: str, train: Corpus) -> _Defaults:
    if task == "seq2seq" and len(train) > _LARGE_CORPUS:
        return _LARGE_SEQ2SEQ
    if task == "seq2seq" and _count_symbols(train) > _LONG_CORPUS:
        return _LONG_SEQ2SEQ
    return _DEFAULTS[task]


def _among(defaults: _Defaults, names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in defaults._asdict().items() if name in names}


def _count_symbols(train: Corpus) -> int:
    parts = (train.tokens, train.frames, train.outputs)
    return sum(int(part.offsets[-1]) for part in parts if part is not None)
