"""What a tagger chooses on dev: how readily it marks a span, and how sure it says it is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bilstm_theano.heads.calibrating import fit
from bilstm_theano.heads.tagger.posterior import Lattice

_BIASES = 0.5, 1, 1.5, 2, 3, 4, 5, 6
_PATIENCE = 2
_ENOUGH_SPANS = 0.95  # predicted, for each gold one


@dataclass(frozen=True)
class Marked:
    """A batch of dev sentences."""

    lattice: Lattice
    gold: np.ndarray  # (T, B)
    types: np.ndarray  # (K,): a number for each tag's type, and -1 outside spans

    def spans(self, tags: np.ndarray) -> np.ndarray:
        """(T, B): where a span opens, a number for its type and its end; elsewhere -1."""
        (first, last), steps = self.lattice.edges(tags), np.arange(len(tags))[:, None]
        opens = (first == steps) & self.lattice.real & (self.types[tags] >= 0)
        return np.where(opens, last * len(self.types) + self.types[tags], -1)


def best_bias(batches: Sequence[Marked], decode: Callable[[Lattice, float], Lattice]) -> float:
    """For a model that finds too few spans, the bonus for their tags that gives the best F1.

    Each F1 is lowered by one standard error of its gain, so that luck seldom moves the bias.
    """

    def spans(tags: Callable[[Marked], np.ndarray]) -> np.ndarray:
        return np.concatenate([batch.spans(tags(batch)).ravel() for batch in batches])

    gold, unbiased = spans(lambda batch: batch.gold), spans(lambda batch: batch.lattice.tags)

    def merit(found: np.ndarray) -> float:
        right, changed = ((found == gold) & (gold >= 0)).sum(), (found != unbiased).sum()
        return (2 * right - np.sqrt(changed)) / max((gold >= 0).sum() + (found >= 0).sum(), 1)

    if (unbiased >= 0).sum() >= _ENOUGH_SPANS * (gold >= 0).sum():
        return 0.0
    tried = {0.0: merit(unbiased)}
    for bias in _BIASES:
        tried[bias] = merit(spans(lambda batch: decode(batch.lattice, bias).tags))  # noqa: B023
        # While nothing is right yet, there is nothing to lose by going on.
        if 0 < max(tried.values()) > max(list(tried.values())[-_PATIENCE:]):
            break
    return max(tried, key=tried.__getitem__)


def fit_curves(batches: Sequence[Marked]) -> np.ndarray:
    """(3, 2): a curve for each field of `Chances`."""
    samples = []
    for batch in batches:
        lattice, chances = batch.lattice, batch.lattice.chances()
        real, right, found = lattice.real, lattice.tags == batch.gold, batch.spans(lattice.tags)
        alike = (
            right if lattice.twins is None else right | (lattice.twins[lattice.tags] == batch.gold)
        )
        samples.append(
            [
                (alike[real], chances.tags[real]),
                ((found == batch.spans(batch.gold))[found >= 0], chances.spans[found >= 0]),
                ((right | ~real).all(axis=0), chances.whole),
            ]
        )
    return np.array([fit(*np.hstack(field)) for field in zip(*samples, strict=True)])
