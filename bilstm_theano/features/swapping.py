"""New training sentences from old ones, by putting other entities of the same type in them.

A tagger then has to learn an entity's type from its context too, and not only its name by heart.
"""

from dataclasses import replace

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences, offsets_of
from bilstm_theano.errors import UserError
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.schema import Schema
from bilstm_theano.metrics.spans import spans

_USUAL_SHARE = 0.2


def _can_swap(train: Corpus, schema: Schema) -> bool:
    """In IOB1 and IOE an entity's tags depend on its neighbours, and words have no types."""
    stands_alone = schema.scheme in ("BIO", "BIOES", "BMES", "BILOU")
    return stands_alone and train.tokens is not None and not train.style.segmentation


def usual_share(train: Corpus, schema: Schema, options: ModelOptions) -> float:
    """A frozen encoder would have to read every new sentence."""
    suits = _can_swap(train, schema) and options.dropout and not options.encoder
    return _USUAL_SHARE if suits else 0.0


class EntitySwapper:
    def __init__(self, train: Corpus, schema: Schema, share: float):
        if not _can_swap(train, schema):
            raise UserError("--swap needs text with entities in BIO, BIOES, BMES or BILOU tags")
        assert train.tags is not None
        self.train, self.share = train, share
        offsets, kinds = train.tags.offsets.tolist(), dict[tuple[str, ...], int]()
        found = [
            # A slot's values differ from intent to intent.
            (row, offsets[row] + start, stop - start, kinds.setdefault((kind, *label), len(kinds)))
            for row, tags in enumerate(train.tags)
            for label in [train.labels[row] if train.labels else []]
            for kind, start, stop in spans(tags, schema.scheme)
        ]
        self.rows, self.starts, self.lengths, self.kinds = np.reshape(found, (-1, 4)).astype(int).T
        self.by_kind = self.kinds.argsort(kind="stable")
        self.firsts = offsets_of(np.bincount(self.kinds))  # of each kind, in `by_kind`

    def __call__(self, rng: np.random.Generator) -> Corpus:
        tokens, tags = self.train.tokens, self.train.tags
        assert tokens is not None and tags is not None
        old = np.flatnonzero(rng.random(len(self.kinds)) < self.share)
        kinds = self.kinds[old]
        new = self.by_kind[rng.integers(self.firsts[kinds], self.firsts[kinds + 1])]

        # Stretches that stay alternate with the entities that come in.
        starts, stops = np.zeros((2, 2 * len(old) + 1), int)
        starts[1::2], stops[1::2] = self.starts[new], self.starts[new] + self.lengths[new]
        starts[2::2] = self.starts[old] + self.lengths[old]
        stops[::2] = [*self.starts[old], len(tokens.ids)]
        edges = offsets_of(stops - starts)
        places = np.arange(edges[-1]) + np.repeat(starts - edges[:-1], stops - starts)
        growth = np.bincount(self.rows[old], self.lengths[new] - self.lengths[old], len(tokens))
        offsets = offsets_of(tokens.lengths + growth.astype(int))

        def moved(column: Sequences) -> Sequences:
            return Sequences(column.ids[places], offsets, column.symbols)

        features = tuple(map(moved, self.train.features))
        return replace(self.train, tokens=moved(tokens), tags=moved(tags), features=features)
