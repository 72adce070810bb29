"""A stream's answer where that is one of several names. Probabilities wait until they are read."""

from collections.abc import Callable, Sequence

import numpy as np

Chances = Callable[[np.ndarray], np.ndarray]  # from the network's scores, both (K,)


class Choice:
    def __init__(self, names: Sequence[str], best: int, scores: np.ndarray, chances: Chances):
        self._names, self._best, self._scores, self._chances = names, best, scores, chances

    def __repr__(self) -> str:
        return f"<{self._names[self._best]!r} with probability {self.probability:.4f}>"

    @property
    def probability(self) -> float:
        return float(self._chances(self._scores)[self._best])

    @property
    def probabilities(self) -> dict[str, float]:
        """Of every name, the likeliest first."""
        pairs = zip(self._names, self._chances(self._scores).tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))

    @classmethod
    def of(
        cls, names: Sequence[str], scores: np.ndarray, bias: np.ndarray | None, chances: Chances
    ) -> Callable[[], "Choice"]:
        """A function that chooses by what `scores` then holds, plus the bias."""
        if bias is None or not bias.any():
            return lambda: cls(names, int(scores.argmax()), scores.copy(), chances)
        return lambda: cls(names, int((scores + bias).argmax()), scores.copy(), chances)


class LabelChoice(Choice):
    @property
    def label(self) -> str:
        return self._names[self._best]


class TagChoice(Choice):
    intent: LabelChoice | None = None

    @property
    def tag(self) -> str:
        return self._names[self._best]


class SymbolChoice(Choice):
    @property
    def symbol(self) -> str:
        return self._names[self._best]
