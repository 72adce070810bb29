"""The score of a model that has many right outputs for an input."""

import numpy as np
from numpy.typing import ArrayLike

from bilstm_theano.metrics.scores import Measure, Scores

_LARGEST_LOSS = 700  # exp of more is infinite
_BLOCK = 64  # symbols that a bootstrap draws together, whatever windows the text was read in


def score_perplexity(losses: ArrayLike, n_symbols: ArrayLike) -> Scores:
    """From each output's summed loss in nats, and its number of symbols, the end included."""
    measure = Measure(np.column_stack([losses, n_symbols]).astype(float), _from_totals)
    values = measure.values()
    summary = (
        f"perplexity {values['perplexity']:.3f}\n"
        f"Per symbol of {len(measure.counts):,} outputs, counting the end of each as one."
    )
    return Scores(values, -values["perplexity"], summary, (measure,))


def score_running_text(losses: ArrayLike, n_unknown: int) -> Scores:
    """From each symbol's loss in nats."""
    each = np.asarray(losses, float)
    starts = np.arange(0, len(each), _BLOCK)
    counts = np.add.reduceat(each, starts), np.diff(starts, append=len(each))
    measure = Measure(np.column_stack(counts), _with_loss)
    values = measure.values()
    summary = (
        f"loss {values['loss']:.4f}  perplexity {values['perplexity']:.3f}\n"
        f"The loss is in nats a symbol ({values['loss'] / np.log(2):.4f} bits), over "
        f"{len(each):,} symbols, line breaks included."
    )
    if n_unknown:
        summary += (
            f"\n{n_unknown:,} of them are unknown to the model, and are scored as one symbol."
        )
    return Scores(values, -values["loss"], summary, (measure,))


def _with_loss(totals: np.ndarray) -> dict[str, float]:
    return {"loss": totals[0] / totals[1], **_from_totals(totals)}


def _from_totals(totals: np.ndarray) -> dict[str, float]:
    loss, n_symbols = totals
    return {"perplexity": np.exp(min(loss / n_symbols, _LARGEST_LOSS))}
