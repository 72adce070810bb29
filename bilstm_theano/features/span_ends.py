"""BIO tags with the last token of each span set apart, as in BIOES, which a CRF learns better."""

from collections.abc import Sequence

import numpy as np

from bilstm_theano.metrics.spans import continuations, role_and_type

_AS_LAST = {"B": "S", "I": "E"}


class SpanEnds:
    """Each tag's id is followed by that of its form at a span's end, so new tags only add ids."""

    def __init__(self, tags: Sequence[str], marks_ends: bool):
        self._tags, self.names, written = tags, list[str](), list[int]()
        for number, tag in enumerate(tags):
            last = _AS_LAST.get(role_and_type(tag)[0]) if marks_ends else None
            self.names += [tag, last + tag[1:]] if last else [tag]
            written += [number] * (len(self.names) - len(written))
        self.written = np.array(written)  # (K,): the corpus's tag for each of the network's
        self._firsts = self.written.searchsorted(np.arange(len(tags) + 1))
        # (K,): the other id of the same tag, or else the id itself
        self.twins = (self._firsts[:-1] + self._firsts[1:] - 1)[written] - np.arange(len(written))

    def ids(self, tags: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The network's ids for sentences of the corpus's ids, which lie end to end."""
        if len(self.names) == len(self._tags):
            return tags
        goes_on = np.append(continuations(self._tags, "BIO")[tags[:-1], tags[1:]], False)
        goes_on[offsets[1:] - 1] = False
        return np.where(goes_on, self._firsts[tags], self._firsts[tags + 1] - 1).astype(np.int32)
