"""The score of a model that has many right outputs for an input."""

import numpy as np
from numpy.typing import ArrayLike

from bilstm_theano.metrics.scores import Measure, Scores

_LARGEST_LOSS = 700  # exp of more is infinite


def score_perplexity(losses: ArrayLike, n_symbols: ArrayLike) -> Scores:
    """From each output's summed loss in nats, and its number of symbols, the end included."""
    measure = Measure(np.column_stack([losses, n_symbols]).astype(float), _from_totals)
    values = measure.values()
    report = (
        f"perplexity {values['perplexity']:.3f}\n"
        f"Per symbol of {len(measure.counts):,} outputs, counting the end of each as one."
    )
    return Scores(values, -values["perplexity"], report, (measure,))


def _from_totals(totals: np.ndarray) -> dict[str, float]:
    loss, n_symbols = totals
    return {"perplexity": np.exp(min(loss / n_symbols, _LARGEST_LOSS))}
