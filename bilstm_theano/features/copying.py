"""Copying from the input, for seq2seq.

The decoder never writes UNKNOWN, so that id stands for "the input symbol that I point at". In
training, every output symbol that its input holds must be written that way. Left the choice, a
decoder learns names by heart and guesses them from the rest of the input.
"""

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.features.vocabulary import UNKNOWN, Vocabulary
from bilstm_theano.heads.search import Arrays

_EXAMPLES_SAMPLED = 2000


def copied_share(corpus: Corpus) -> float:
    """How many of the output symbols occur in their own input."""
    tokens, outputs = corpus.tokens, corpus.outputs
    assert tokens is not None and outputs is not None
    rows = range(0, len(corpus), 1 + len(corpus) // _EXAMPLES_SAMPLED)
    found = [each for row in rows for each in map(set(tokens[row]).__contains__, outputs[row])]
    return sum(found) / max(len(found), 1)


def source_ids(tokens: Sequences, rows: np.ndarray, known: Vocabulary) -> np.ndarray:
    """(B, T): the id that copying each position writes. A new symbol's is V + its first place."""
    ids = np.zeros((len(rows), max(tokens.lengths[rows].max(), 1)), np.int32)
    for target, row in zip(ids, rows, strict=True):
        symbols, places = tokens[row], dict[str, int]()
        firsts = np.array([places.setdefault(each, t) for t, each in enumerate(symbols)], np.int32)
        own = known.encode(symbols)
        target[: len(own)] = np.where(own == UNKNOWN, len(known) + firsts, own)
    return ids


def spelled(ids: list[int], known: Vocabulary, tokens: Sequences | None, row: int) -> list[str]:
    """An output's symbols, of which the new ones are those of its input, `tokens[row]`."""
    size = len(known)
    if tokens is None or max(ids, default=0) < size:
        return known.decode(ids)
    source = tokens[row]
    return [source[i - size] if i >= size else known.decode([i])[0] for i in ids]


def as_read(previous: np.ndarray, sources: np.ndarray, known: Vocabulary) -> Arrays:
    """What the decoder reads of the last symbols (N,), given `source_ids` (B, T)."""
    places = previous[:, None] == np.repeat(sources, len(previous) // len(sources), axis=0)
    ids = np.where(previous < len(known), previous, np.int32(UNKNOWN))
    return {"previous": ids, "previous_places": places.astype(np.float32)}


def with_copies(log_p: np.ndarray, pointer: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Log-probabilities (N, V + T), from (N, V), pointer (N, T) and `source_ids` (B, T)."""
    size = len(pointer)
    mixed = np.concatenate([log_p, np.full(pointer.shape, -np.inf, np.float32)], axis=1)
    places = np.repeat(sources, size // len(sources), axis=0)
    places = places + np.arange(size)[:, None] * mixed.shape[1]  # (N, T), in the flat array
    distinct, owners = np.unique(places, return_inverse=True)
    shares = np.bincount(owners.ravel(), (np.exp(log_p[:, UNKNOWN, None]) * pointer).ravel())
    with np.errstate(divide="ignore"):
        mixed.ravel()[distinct] = np.logaddexp(mixed.ravel()[distinct], np.log(shares))
    return mixed
