"""A network's weights by name, and the values they start from."""

import math

import aesara
import numpy as np
from aesara.compile import SharedVariable

from bilstm_theano.errors import UserError
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.gru import GRU
from bilstm_theano.recurrent.layer import Recurrent
from bilstm_theano.recurrent.lstm import LSTM
from bilstm_theano.recurrent.rnn import RNN

FORGET_BIAS = 1.0
MAX_WEIGHTS = 500_000_000


class Weights:
    """Makes and lists weights. Without `rng` they are left for a saved model to fill."""

    def __init__(self, cell: str | Cell, peephole: bool, rng: np.random.Generator | None):
        self.cell, self.peephole, self.rng = cell, peephole, rng
        self.params: dict[str, SharedVariable] = {}
        self._count = 0

    def zeros(self, name: str, *shape: int) -> SharedVariable:
        self._reserve(math.prod(shape))
        self.params[name] = aesara.shared(np.zeros(shape, np.float32), name=name, borrow=True)
        return self.params[name]

    def matrix(self, name: str, n_in: int, n_out: int) -> SharedVariable:
        return self._fill_uniform(self.zeros(name, n_in, n_out), _glorot(n_in, n_out))

    def table(self, name: str, rows: int, size: int) -> SharedVariable:
        """Embeddings of about unit length."""
        return self._fill_uniform(self.zeros(name, rows, size), math.sqrt(3 / size))

    def recurrent(self, name: str, n_in: int, n_h: int, bidirectional: bool) -> Recurrent:
        """A layer of the network's cell."""
        self._reserve(4 * (1 + bidirectional) * (n_in + n_h) * n_h)  # as many as an LSTM has
        layer: Recurrent
        if isinstance(self.cell, Cell):
            layer = Recurrent(self.cell, n_in, n_h, bidirectional=bidirectional, name=name)
        elif self.cell == "lstm":
            layer = LSTM(n_in, n_h, peephole=self.peephole, bidirectional=bidirectional, name=name)
        else:
            kind = {"gru": GRU, "rnn": RNN}[self.cell]
            layer = kind(n_in, n_h, bidirectional=bidirectional, name=name)
        if self.rng is not None:
            self._initialise(layer, self.rng)
        for param in layer.params:
            param.name = f"{name}.{param.name}"
            self.params[param.name] = param
        return layer

    def _initialise(self, layer: Recurrent, rng: np.random.Generator) -> None:
        for key, weight in layer.weights.items():
            axes, value = layer.cell.shapes[key][-2:], weight.get_value(borrow=True)
            if axes == ("n_in", "n_h"):
                self._fill_uniform(weight, _glorot(layer.n_in, layer.n_h))
            elif axes == ("n_h", "n_h") and key != "vo":
                q, r = np.linalg.qr(rng.standard_normal(value.shape))
                value[...] = q * np.sign(np.diagonal(r, axis1=-2, axis2=-1))[..., None, :]
            elif not isinstance(self.cell, Cell):
                value[...] = 0  # biases, and a peephole that opens as it proves useful
            # Any other weight of a user's cell may be a gain, which must not start at zero.
        if isinstance(layer, LSTM):
            layer.weights["b"].get_value(borrow=True)[:, 1] = FORGET_BIAS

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


def _glorot(n_in: int, n_out: int) -> float:
    return math.sqrt(6 / (n_in + n_out))
