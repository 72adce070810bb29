"""Tokens that each bring further columns, such as a part of speech."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.data.examples import shorten
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch, Encoded
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.vocabulary import commonest_first, count_symbols
from bilstm_theano.features.words import words_part
from bilstm_theano.inputs.input import Cutting, Given
from bilstm_theano.inputs.text import Text

if TYPE_CHECKING:
    from bilstm_theano.networks.encoder import Channel
    from bilstm_theano.networks.weights import Weights

_COLUMN_EMBEDDING = 32


class TextWithColumns(Text):
    part = "features"

    @classmethod
    def is_in(cls, corpus: Corpus) -> bool:
        return bool(corpus.features)

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        columns = enumerate(map(count_symbols, train.features), 1)
        own = {f"column{number}": commonest_first(counts) for number, counts in columns}
        return super().learn(options, train) | own

    def channels(self, weights: "Weights") -> list["Channel"]:
        from bilstm_theano.networks.encoder import Embedding

        return super().channels(weights) + [
            Embedding(weights, name, len(self.schema[name]), _COLUMN_EMBEDDING)
            for name in self._names
        ]

    def read(self, items: list[Any], cutting: Cutting) -> Given:
        """A token is `word|column|...`, or a tuple of those."""
        rows = [[*map(self._cells, i.split() if isinstance(i, str) else i)] for i in items]
        words, *columns = (
            [[cells[place] for cells in row] for row in rows]
            for place in range(1 + len(self._names))
        )
        given = super().read(words, cutting)
        return replace(given, corpus=replace(given.corpus, features=(*map(Sequences.of, columns),)))

    def pieces(self, given: Given, hides_marks: bool) -> None:
        """Another tool has cut and annotated these tokens, so each is read as it is."""

    def stream_reader(self, hides_marks: bool) -> Callable[[Any], Batch | None]:
        return super().stream_reader(hides_marks=False)

    def encode(self, corpus: Corpus) -> Encoded:
        options = replace(self.options, normalize=False)
        columns = zip(self._names, corpus.features, strict=True)
        parts = [words_part(name, column, self.schema[name], options) for name, column in columns]
        return super().encode(corpus) + Encoded(parts=parts)

    def samples(self, rng: np.random.Generator) -> list[Any]:
        commonest = [self.schema[name].symbols[0] for name in self._names]
        return [[(word, *commonest) for word in row] for row in super().samples(rng)]

    def check(self, corpus: Corpus) -> None:
        super().check(corpus)
        if len(corpus.features) != len(self._names):
            raise UserError(
                f"the model reads {len(self._names)} further column(s) beside each word, but was "
                f"given {len(corpus.features)}; name them with --feature-columns"
            )

    @property
    def _names(self) -> list[str]:
        return [name for name in self.schema.vocabularies if name.startswith("column")]

    def _cells(self, token: Any) -> list[str]:
        count = len(self._names)
        cells = token.rsplit("|", count) if isinstance(token, str) else token
        if not isinstance(cells, list | tuple) or len(cells) != 1 + count:
            raise UserError(
                f"the model was trained with --feature-columns, so write each token as "
                f"word{'|column' * count}, not {shorten(repr(token))}"
            )
        return list(map(str, cells))
