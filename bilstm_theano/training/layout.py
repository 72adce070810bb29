"""How weights lie in memory while they are trained."""

import math
from collections.abc import Collection, Mapping

import numpy as np

Weights = dict[str, np.ndarray]  # by the model's names
Blocks = dict[str, np.ndarray]  # each table by its name, and all other weights as DENSE

DENSE = "dense"


class Layout:
    """All but the tables share one flat array, so one call measures, sums or updates them."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], tables: Collection[str]):
        self.shapes, self.tables = dict(shapes), list(tables)
        self.dense: dict[str, slice] = {}
        self.dense_size = 0
        for name, shape in shapes.items():
            if name not in tables:
                self.dense[name] = slice(self.dense_size, self.dense_size + math.prod(shape))
                self.dense_size += math.prod(shape)

    def blocks(self, weights: Weights) -> Blocks:
        """A copy of the weights."""
        flat = np.concatenate([weights[name].reshape(-1) for name in self.dense])
        return {DENSE: flat, **{name: weights[name].copy() for name in self.tables}}

    def views(self, blocks: Blocks) -> Weights:
        """The weights by name, in the blocks' own memory."""
        parts = {name: blocks[DENSE][span] for name, span in self.dense.items()} | blocks
        return {name: parts[name].reshape(shape) for name, shape in self.shapes.items()}
