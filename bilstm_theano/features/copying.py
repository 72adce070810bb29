"""Copying from the input, for seq2seq.

The decoder never writes UNKNOWN, so that id stands for "the input symbol that I point at". In
training, every output symbol that its input holds must be written that way. Left the choice, a
decoder learns names by heart and guesses them from the rest of the input.
"""

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences, offsets_of
from bilstm_theano.features.batches import Batch, Part, Random, pad
from bilstm_theano.features.vocabulary import UNKNOWN, Vocabulary

_EXAMPLES_SAMPLED = 2000
# In some examples some copied symbols are read as unknown, so that new ones can be copied too.
_EXAMPLES_THAT_HIDE, _SYMBOLS_HIDDEN = 0.25, 0.4


def copied_share(corpus: Corpus) -> float:
    """How many of the output symbols occur in their own input."""
    tokens, outputs = corpus.tokens, corpus.outputs
    assert tokens is not None and outputs is not None
    rows = range(0, len(corpus), 1 + len(corpus) // _EXAMPLES_SAMPLED)
    found = [each for row in rows for each in map(set(tokens[row]).__contains__, outputs[row])]
    return sum(found) / max(len(found), 1)


def copies_part(tokens: Sequences, outputs: Sequences, hides: bool) -> Part:
    """Where in the input each target and previous symbol lies."""
    as_tokens = Vocabulary(tokens.symbols, reserved=0).encode(outputs.symbols)[outputs.ids]
    as_tokens = np.insert(as_tokens, outputs.offsets[1:], -1)  # END is never copied
    offsets = offsets_of(outputs.lengths + 1)

    def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
        read, mask = pad(tokens.ids, tokens.offsets, rows)  # (B, T)
        written, written_mask = pad(as_tokens, offsets, rows)  # (B, U)
        read[mask == 0], written[written_mask == 0] = -2, -1
        places = written[:, :, None] == read[:, None, :]  # (B, U, T)
        before = np.pad(places[:, :-1], [(0, 0), (1, 0), (0, 0)])
        batch["target_places"], batch["previous_places"] = np.array([places, before], np.float32)
        batch["targets"][places.any(axis=2)] = UNKNOWN
        if rng is not None and hides:
            shares = _SYMBOLS_HIDDEN * (rng.random((len(read), 1)) < _EXAMPLES_THAT_HIDE)
            batch["words"][places.any(axis=1) & (rng.random(read.shape) < shares)] = UNKNOWN
            # A word that is new to the encoder will be new to the decoder too.
            is_new = (before & (batch["words"] == UNKNOWN)[:, None, :]).any(axis=2)
            batch["previous"][is_new] = UNKNOWN

    return part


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


def as_read(previous: np.ndarray, sources: np.ndarray, known: Vocabulary) -> Batch:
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
