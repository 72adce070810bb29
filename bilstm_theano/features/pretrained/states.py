"""A frozen transformer's state for each token, from the disk if it has been computed before."""

import sys
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bilstm_theano.cache import cache_folder
from bilstm_theano.data.corpus import Sequences
from bilstm_theano.errors import needing_extra
from bilstm_theano.features.batches import batch_indices
from bilstm_theano.features.pretrained.hub import find
from bilstm_theano.features.pretrained.source import Source
from bilstm_theano.features.pretrained.store import Store, Text

if TYPE_CHECKING:
    from bilstm_theano.features.pretrained.transformer import Transformer

_METHOD = 1  # part of the cache's keys: raise it when the same text would get other states
_TOKENS_AT_ONCE = 8192
# The top layers serve the pretraining task: of twelve, the sixth to ninth tell most about a text.
_DEPTH, _LAYERS_AVERAGED = 0.75, 4


def find_encoder(name: str) -> Source:
    from bilstm_theano.features.pretrained.transformer import read_config

    found = find(name)
    config = read_config(found.folder)
    layers = range(1, max(round(_DEPTH * config.num_hidden_layers), 1) + 1)
    return Source(found.name, found.revision, config.hidden_size, (*layers[-_LAYERS_AVERAGED:],))


class States:
    def __init__(self, source: Source, gap: str, threads: Callable[[], int]):
        """`gap` stands between tokens in the text that the transformer reads."""
        self.source, self.gap, self._threads = source, gap, threads
        name = "-".join(map(str, [source.revision, _METHOD, len(gap), *source.layers]))
        self.store = Store(cache_folder() / "states" / "texts.sqlite", name, source.size)
        self._lock = threading.Lock()

    def __call__(self, texts: Sequence[Text]) -> list[np.ndarray]:
        """A float16 (T, size) for each list of tokens. Nothing is written."""
        kept = self.store.get(texts)
        new = [text for text, states in zip(texts, kept, strict=True) if states is None]
        computed = iter(self._compute(new) if new else [])
        return [next(computed) if states is None else states for states in kept]

    def keep(self, tokens: Sequences) -> None:
        """Compute and store the texts that are not stored yet."""
        rows = np.flatnonzero(self.store.lacks(tokens))
        if not len(rows):
            return
        with needing_extra("encoder", "--encoder"):
            from tqdm import tqdm
        lengths = tokens.lengths[rows]
        # A log gets a line now and then, and a terminal a moving bar.
        pace = {"mininterval": 0.1 if sys.stderr.isatty() else 30, "delay": 1, "unit_scale": True}
        with tqdm(desc="Encoding", total=int(lengths.sum()), unit=" tokens", **pace) as bar:
            for group in batch_indices(lengths, sys.maxsize, None, _TOKENS_AT_ONCE):
                texts = [*dict.fromkeys(tuple(tokens[row]) for row in rows[group])]
                self.store.put(texts, self(texts))  # another run may have stored some by now
                bar.update(int(lengths[group].sum()))

    def _compute(self, texts: Sequence[Text]) -> list[np.ndarray]:
        with self._lock:
            return self._transformer(texts, self.gap, self._threads())

    @cached_property
    def _transformer(self) -> "Transformer":
        from bilstm_theano.features.pretrained.transformer import Transformer

        return Transformer(find(self.source.name, self.source.revision).folder, self.source.layers)
