"""Seeded splits that keep equal inputs, and so an input's references, on one side."""

from collections.abc import Hashable

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.data.series.windows import split_by_time
from bilstm_theano.errors import UserError

_DEV_SHARE = 0.1
_MOST_DEV_INPUTS = 5_000
_MOST_DEV_WINDOWS, _MOST_DEV_SYMBOLS = 500, 32_000


def split_dev(corpus: Corpus, seed: int, stratified: bool = True) -> tuple[Corpus, Corpus]:
    """Hold out a tenth of the inputs, at most 5,000, leaving every label in training.

    If `stratified`, each label gives its share, and one input if that share is less.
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
    size = min(max(round(_DEV_SHARE * len(order)), 1), _MOST_DEV_INPUTS)
    if corpus.labels is None:
        return _divide(corpus, np.isin(groups, order[:size]))

    strata = _strata(corpus.labels, groups)
    if stratified:
        order = _evenly_mixed(order, strata)
    needed = np.isin(order, _last_of_each_label(corpus.labels, groups, order))
    held_out = np.concatenate([order[~needed], order[needed]])[:size]
    if stratified:
        spare = order[~needed & ~np.isin(strata[order], strata[held_out])]
        _, firsts = np.unique(strata[spare], return_index=True)
        # Very many rare labels must not take more than another tenth from training.
        held_out = np.concatenate([held_out, spare[np.sort(firsts)[:size]]])
    return _divide(corpus, np.isin(groups, held_out))


def folds(
    corpus: Corpus, k: int, seed: int, stratified: bool = True
) -> list[tuple[Corpus, Corpus]]:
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
    if stratified and corpus.labels is not None:
        order = order[np.argsort(_strata(corpus.labels, groups)[order], kind="stable")]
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


def _strata(labels: Sequences, groups: np.ndarray) -> np.ndarray:
    """Each group's rarest label, as its rank from the commonest; 0 for a group with none."""
    ranks = 1 + np.argsort(np.argsort(-labels.counts(), kind="stable"))
    strata = np.zeros(groups.max() + 1, np.int64)
    np.maximum.at(strata, np.repeat(groups, labels.lengths), ranks[labels.ids])
    return strata


def _evenly_mixed(order: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The groups in an order whose every start has each stratum in proportion."""
    places = np.empty(len(order))
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata[order] == stratum)
        places[members] = (np.arange(len(members)) + 0.5) / len(members)
    return order[np.argsort(places, kind="stable")]


def _last_of_each_label(labels: Sequences, groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The groups that must stay in training, if it is to have every label."""
    last = np.zeros(len(labels.symbols), np.int64)
    np.maximum.at(last, labels.ids, np.repeat(np.argsort(order)[groups], labels.lengths))
    return order[last]


def _divide(corpus: Corpus, held_out: np.ndarray) -> tuple[Corpus, Corpus]:
    return corpus.take(np.flatnonzero(~held_out)), corpus.take(np.flatnonzero(held_out))
