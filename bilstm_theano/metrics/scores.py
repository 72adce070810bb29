"""What every metric returns, and the one form in which each is written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bilstm_theano import notebook
from bilstm_theano.terminal import ReportTable, table


class Measure(NamedTuple):
    """Counts that add up over examples, and the scores that follow from their totals.

    So any selection of the examples can be scored again at once, as a bootstrap needs.
    """

    counts: Any  # (examples, K), dense or sparse
    from_totals: Callable[[np.ndarray], dict[str, float]]  # of (K,); not a lambda, so it pickles

    def values(self, times: np.ndarray | None = None) -> dict[str, float]:
        """The scores when example i is taken `times[i]` times; by default, once."""
        totals = self.counts.T @ (np.ones(self.counts.shape[0]) if times is None else times)
        return {name: float(value) for name, value in self.from_totals(totals).items()}


@dataclass(frozen=True)
class Scores:
    values: dict[str, float]  # fractions, BLEU and chrF included
    main: float  # higher is better: training keeps the epoch where this peaks
    summary: str  # for people: the scores, with the rule that gave them
    # What gave `values`: one for each head, over the same examples.
    measures: tuple[Measure, ...] = field(default=(), repr=False, compare=False)
    tables: tuple[ReportTable, ...] = field(default=(), repr=False)

    @property
    def report(self) -> str:
        return "\n\n".join([*(table(*each) for each in self.tables), self.summary])

    def _repr_html_(self) -> str:
        tables = (notebook.table(*each) for each in self.tables)
        return notebook.block(*tables, notebook.element("p", "", self.summary))

    def resampled(self, n_resamples: int, seed: int) -> dict[str, list[float]]:
        """Each value on examples drawn with replacement. Equal seeds draw the same examples."""
        rng, n = np.random.default_rng(seed), self.measures[0].counts.shape[0]
        drawn: dict[str, list[float]] = {name: [] for name in self.values}
        for _ in range(n_resamples):
            times = np.bincount(rng.integers(n, size=n), minlength=n).astype(float)
            for measure in self.measures:
                for name, value in measure.values(times).items():
                    drawn[name].append(value)
        return drawn


def share(name: str, totals: np.ndarray) -> dict[str, float]:
    """The score of counts that are (right, all)."""
    return {name: totals[0] / max(totals[1], 1)}


def percent(fraction: float) -> str:
    return f"{100 * fraction:.2f}"
