"""What a model tells its user about their data, each thing once."""

import numpy as np

from bilstm_theano.data.corpus import Sequences
from bilstm_theano.data.text.cutting import is_unspaced
from bilstm_theano.features.schema import Schema
from bilstm_theano.terminal import note

_UNSEEN_LISTED = 8
# An unknown run of this many characters is taken for several words: alone on its line, or not.
_RUN_ALONE, _RUN_AMONG_OTHERS = 3, 10


class Notices:
    def __init__(self, schema: Schema):
        self._schema = schema
        self._reported: set[tuple[str, str]] = set()
        self._asked_for_segmenter = False

    def unseen(self, kind: str, symbols: list[str], fate: str = "count as errors") -> None:
        """List the tags or labels that training lacks."""
        known = self._schema[kind]
        new = sorted(s for s in symbols if s not in known and (kind, s) not in self._reported)
        if new:
            self._reported.update((kind, symbol) for symbol in new)
            listed = ", ".join(new[:_UNSEEN_LISTED]) + (", ..." if new[_UNSEEN_LISTED:] else "")
            note(f"{kind} that training lacks {fate} ({len(new):,}): {listed}")

    def unsegmented(self, tokens: Sequences) -> None:
        """Say so if a model of Chinese words has been given running text."""
        if self._asked_for_segmenter:
            return
        words = self._schema["words"]
        sizes = [len(word) * (word not in words and is_unspaced(word)) for word in tokens.symbols]
        alone = np.repeat(tokens.lengths == 1, tokens.lengths)
        if (np.take(sizes, tokens.ids) >= np.where(alone, _RUN_ALONE, _RUN_AMONG_OTHERS)).any():
            self._asked_for_segmenter = True
            note(
                "This model reads words, and the text looks unsegmented: put spaces between its "
                "words, or give a segmentation model as --segmenter DIR."
            )
