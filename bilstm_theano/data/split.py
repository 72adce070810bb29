"""Seeded splits that keep equal inputs, and so an input's references, on one side."""

from collections.abc import Hashable

import numpy as np

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.series.windows import split_by_time
from bilstm_theano.errors import UserError

_DEV_SHARE = 0.1
_MOST_DEV_INPUTS = 5_000
_MOST_DEV_WINDOWS, _MOST_DEV_SYMBOLS = 500, 32_000


def split_dev(corpus: Corpus, seed: int) -> tuple[Corpus, Corpus]:
    """Hold out a tenth of the inputs, at most 5,000, leaving every label in training.

    Of consecutive windows, it is the last tenth.
    """
    if corpus.future is not None:
        return split_by_time(corpus)
    if corpus.in_order:
        if len(corpus) < 2:
            raise UserError("the data is too short to hold out a part: add data or give --dev")
        text = corpus.outputs
        most = _MOST_DEV_WINDOWS if text is None else _MOST_DEV_SYMBOLS // len(text[0])
        size = max(min(round(_DEV_SHARE * len(corpus)), most), 1)
        return _divide(corpus, np.arange(len(corpus)) >= len(corpus) - size)
    groups, order = _shuffled_groups(corpus, seed, least=2)
    if corpus.labels is not None:
        # Going backwards through the order, the first example of each label is held out last.
        backwards = np.argsort(-np.argsort(order)[groups], kind="stable")
        labels = corpus.labels.take(backwards)
        _, firsts = np.unique(labels.ids, return_index=True)
        backwards = np.repeat(backwards, labels.lengths)  # one for each label of an example
        order = order[np.argsort(np.isin(order, groups[backwards[firsts]]), kind="stable")]
    size = min(max(round(_DEV_SHARE * len(order)), 1), _MOST_DEV_INPUTS)
    return _divide(corpus, np.isin(groups, order[:size]))


def folds(corpus: Corpus, k: int, seed: int) -> list[tuple[Corpus, Corpus]]:
    """For k-fold cross-validation: each fold's (train, held out)."""
    if k < 2:
        raise UserError("--folds must be at least 2")
    if corpus.future is not None:
        raise UserError("--folds would let a forecast learn from its future: give --seeds")
    if corpus.in_order:
        if len(corpus) < k:
            raise UserError(f"the data is too short for {k} folds")
        blocks = np.arange(len(corpus)) * k // len(corpus)
        return [_divide(corpus, blocks == fold) for fold in range(k)]
    groups, order = _shuffled_groups(corpus, seed, least=k)
    return [_divide(corpus, np.isin(groups, order[fold::k])) for fold in range(k)]


def overlap(train: Corpus, test: Corpus) -> int:
    """How many test examples have an input that is also in train."""
    seen = set(_keys(train))
    return sum(key in seen for key in _keys(test))


def _keys(corpus: Corpus) -> list[Hashable]:
    keys = corpus.input_keys()
    if corpus.labels is not None and corpus.outputs is not None:
        # A label as a condition belongs on both sides; only whole examples must not repeat.
        return list(zip(keys, map(tuple, corpus.outputs), strict=True))
    return keys


def _shuffled_groups(corpus: Corpus, seed: int, least: int) -> tuple[np.ndarray, np.ndarray]:
    """Each example's group, and the groups in a random order."""
    numbers: dict[Hashable, int] = {}
    groups = np.array([numbers.setdefault(key, len(numbers)) for key in _keys(corpus)])
    if len(numbers) < least:
        raise UserError(
            f"splitting needs {least} different inputs and the data has {len(numbers)}; "
            "add data or give --dev"
        )
    return groups, np.random.default_rng(seed).permutation(len(numbers))


def _divide(corpus: Corpus, held_out: np.ndarray) -> tuple[Corpus, Corpus]:
    return corpus.take(np.flatnonzero(~held_out)), corpus.take(np.flatnonzero(held_out))
