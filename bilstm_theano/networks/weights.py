"""A network's weights by name, and the values they start from."""

import math

import aesara
import numpy as np
from aesara.compile import SharedVariable

from bilstm_theano.errors import UserError
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.declarations import shape_of
from bilstm_theano.recurrent.finding import built_in_cell
from bilstm_theano.recurrent.layer import Recurrent

MAX_WEIGHTS = 500_000_000


class Weights:
    """Makes and lists weights. Without `rng` they are left for a saved model to fill."""

    def __init__(self, cell: str | Cell, peephole: bool, rng: np.random.Generator | None):
        self.cell = cell if isinstance(cell, Cell) else built_in_cell(cell, peephole)
        self.rng = rng
        self.params: dict[str, SharedVariable] = {}
        self._count = 0

    def zeros(self, name: str, *shape: int) -> SharedVariable:
        self._reserve(math.prod(shape))
        self.params[name] = aesara.shared(np.zeros(shape, np.float32), name=name, borrow=True)
        return self.params[name]

    def matrix(self, name: str, n_in: int, n_out: int) -> SharedVariable:
        """Uniform in Glorot's range."""
        return self._fill_uniform(self.zeros(name, n_in, n_out), math.sqrt(6 / (n_in + n_out)))

    def table(self, name: str, rows: int, size: int) -> SharedVariable:
        """Embeddings of about unit length."""
        return self._fill_uniform(self.zeros(name, rows, size), math.sqrt(3 / size))

    def recurrent(self, name: str, n_in: int, n_h: int, bidirectional: bool) -> Recurrent:
        """A layer of the network's cell."""
        for weight in self.cell.weights.values():
            self._reserve((1 + bidirectional) * math.prod(shape_of(weight.sizes, n_in, n_h)))
        layer = Recurrent(
            self.cell, n_in, n_h, bidirectional=bidirectional, initialize_range=0, name=name
        )
        if self.rng is not None:
            self.cell.check_sizes(n_in, n_h)
            layer.initialize(self.rng)
        for param in layer.params:
            param.name = f"{name}.{param.name}"
            self.params[param.name] = param
        return layer

    def _fill_uniform(self, weight: SharedVariable, limit: float) -> SharedVariable:
        if self.rng is not None:
            value = weight.get_value(borrow=True)
            self.rng.random(dtype=np.float32, out=value)
            value -= 0.5
            value *= 2 * limit
        return weight

    def _reserve(self, count: int) -> None:
        self._count += count
        if self._count > MAX_WEIGHTS:
            raise UserError(
                f"the model would have over {MAX_WEIGHTS:,} weights; "
                "lower --hidden, --embedding or --layers"
            )
