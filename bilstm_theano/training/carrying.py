"""Truncated back-propagation: states pass from batch to batch, and gradients do not."""

import numpy as np

from bilstm_theano.features.batches import Batch, lane_batches
from bilstm_theano.training.ranks import Ranks


class Lanes:
    """Row i of each batch reads on where row i of the last one stopped."""

    def __init__(self, starts: Batch, n_windows: int, batch_size: int, ranks: Ranks):
        self.starts, self.n_windows, self.ranks = starts, n_windows, ranks
        self.count = min(batch_size, n_windows)
        # Every rank holds every lane's, so any number of ranks can resume from a checkpoint.
        self.states = {name: start.repeat(self.count, axis=0) for name, start in starts.items()}

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        """An epoch's, whose lanes begin at other places than the last one's."""
        rows = np.roll(np.arange(self.n_windows), rng.integers(self.n_windows))
        return lane_batches(np.array_split(rows, self.count))

    def restart(self) -> None:
        for name, states in self.states.items():
            states[...] = self.starts[name]

    def given(self, rank: int, n_rows: int) -> Batch:
        """The states of a rank's share of a batch."""
        return {
            name: each[rank :: self.ranks.size][:n_rows].copy()
            for name, each in self.states.items()
        }

    def keep(self, reached: Batch) -> None:
        """Takes this rank's states, which are none if it had no row."""
        for name, states in self.states.items():
            states[...] = 0
            if (own := reached.get(name)) is not None:
                states[self.ranks.rank :: self.ranks.size][: len(own)] = own
            if self.ranks.size > 1:
                (states[...],) = self.ranks.total_gradients([states], [False])
