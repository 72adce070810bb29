"""A text's word and character n-grams, hashed into a table of fixed size."""

from zlib import crc32

import numpy as np

from bilstm_theano.data.corpus import Sequences, offsets_of
from bilstm_theano.features.batches import Batch, Random, batch_indices, pad

RELEVANCE = "ngrams.relevance"
WORD_ORDERS = (1, 2)
CHARACTER_ORDERS = (3, 4, 5)  # within a word, whose two ends count as characters
UNSPACED_ORDERS = (1, 2, 3)  # where the tokens are characters already

_LEAST_RELEVANCE = 0.1  # of an n-gram that training has seen
_PIECE_WEIGHT = 0.4
_TEXTS_AT_ONCE = 512
MAX_BUCKETS, _MAX_WEIGHTS, _BUCKETS_PER_TOKEN = 2**20, 2**22, 8

# Saved models depend on this hash, so it must never change.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def count_buckets(tokens: Sequences, n_labels: int) -> int:
    return min(MAX_BUCKETS, _MAX_WEIGHTS // n_labels, 1 + _BUCKETS_PER_TOKEN * len(tokens.ids))


class NgramBags:
    """Makes a batch's `ngrams` and `ngram_weights`: each text's distinct n-grams, weighted by
    their relevance (buckets,) and scaled to unit norm."""

    def __init__(self, tokens: Sequences, relevance: np.ndarray, are_characters: bool):
        self._tokens, self._relevance, self._buckets = tokens, relevance, len(relevance)
        self._orders = UNSPACED_ORDERS if are_characters else WORD_ORDERS
        words = [word.lower() for word in tokens.symbols]
        hashes = [crc32(word.encode("utf-8", "surrogatepass")) for word in words]
        self._codes = np.array(hashes, np.uint64)

        marked = [] if are_characters else [f" {word} " for word in words]
        points = np.frombuffer("".join(marked).encode("utf-32-le", "surrogatepass"), "<u4")
        owners = np.repeat(np.arange(len(marked)), np.array(list(map(len, marked)), np.int64))
        owners, pieces = self._ngrams(points.astype(np.uint64), owners, CHARACTER_ORDERS)
        piece_offsets = offsets_of(np.bincount(owners, minlength=len(words)))
        self._pieces = pieces[np.argsort(owners, kind="stable")], piece_offsets  # by word

    def __call__(self, batch: Batch, indices: np.ndarray, rng: Random) -> None:
        rows, ngrams = self._distinct(indices)
        offsets = offsets_of(np.bincount(rows, minlength=len(indices)))
        ids, present = pad(ngrams.astype(np.int32), offsets, np.arange(len(indices)))
        weights = present * self._relevance[ids]  # (B, N)
        norms = np.sqrt(np.square(weights).sum(axis=1, keepdims=True))
        batch.update(ngrams=ids, ngram_weights=weights / np.maximum(norms, 1e-6))

    def relevance_to(self, labels: Sequences) -> np.ndarray:
        """How unevenly each bucket falls among the labels: naive Bayes's largest log ratio."""
        counts = np.zeros((self._buckets, len(labels.symbols)), np.float32)
        for indices in batch_indices(self._tokens.lengths, _TEXTS_AT_ONCE):
            rows, ngrams = self._distinct(indices)
            ids, mask = pad(labels.ids, labels.offsets, indices)  # (B, labels of a text)
            np.add.at(counts, (ngrams[:, None], ids[rows]), mask[rows])
        seen, relevance = counts.any(axis=1), np.zeros(self._buckets, np.float32)
        smoothed = counts[seen] + 1
        relevance[seen] = np.ptp(np.log(smoothed / smoothed.sum(axis=0)), axis=1) + _LEAST_RELEVANCE
        return (relevance * self._discounts()).astype(
            np.float16
        )  # which is saved in half the bytes

    def _discounts(self) -> np.ndarray:
        """A word has many pieces, which at full weight would drown it and its neighbours."""
        tokens, (pieces, offsets) = self._tokens, self._pieces
        rows = np.repeat(np.arange(len(tokens)), tokens.lengths)
        _, whole = self._ngrams(self._codes[tokens.ids], rows, self._orders)
        as_whole = np.bincount(whole, minlength=self._buckets)
        as_piece = np.bincount(pieces, np.repeat(tokens.counts(), np.diff(offsets)), self._buckets)
        return np.where(as_piece > as_whole, _PIECE_WEIGHT, 1).astype(np.float32)

    def _distinct(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each text's buckets, as positions in `indices` and buckets."""
        padded, mask = pad(self._tokens.ids, self._tokens.offsets, indices)
        rows, words = np.nonzero(mask)[0], padded[mask > 0]
        word_rows, word_ngrams = self._ngrams(self._codes[words], rows, self._orders)

        pieces, offsets = self._pieces
        counts = offsets[words + 1] - offsets[words]
        places = np.arange(counts.sum()) + np.repeat(
            offsets[words] - offsets_of(counts)[:-1], counts
        )
        rows = np.concatenate([word_rows, np.repeat(rows, counts)])
        ngrams = np.concatenate([word_ngrams, pieces[places]])

        keys = np.sort(rows * self._buckets + ngrams)  # np.unique hashes, which is far slower here
        return np.divmod(keys[np.diff(keys, prepend=-1) > 0], self._buckets)

    def _ngrams(
        self, codes: np.ndarray, rows: np.ndarray, orders: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The row and the bucket of every n-gram of `codes` that lies within one row."""
        found_rows, found = [], []
        hashes = np.ones_like(codes)
        for n in range(1, max(orders) + 1):
            last = codes[n - 1 :]
            hashes = (hashes[: len(last)] * _MULTIPLIER + last) * _MULTIPLIER
            if n in orders:
                inside = rows[: len(last)] == rows[n - 1 :]
                found_rows.append(rows[n - 1 :][inside])
                found.append(hashes[inside] >> np.uint64(32))
        return np.concatenate(found_rows), np.concatenate(found).astype(np.int64) % self._buckets
