"""The vanilla RNN."""

from typing import Any

from aesara.tensor import TensorVariable as Tensor
from aesara.tensor import dot, tanh

from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.layer import Recurrent


def _step(x: Tensor, h_: Tensor, W: Tensor, U: Tensor, b: Tensor) -> list[Tensor]:
    h = tanh(dot(x, W[0]) + dot(h_, U[0]) + b[0])
    return [h]


RNN_CELL = Cell(_step, name="rnn", W=(1, "n_in", "n_h"), U=(1, "n_h", "n_h"), b=(1, "n_h"))


class RNN(Recurrent):
    """`W_s` (D, 1, n_in, n_h), `U_s` (D, 1, n_h, n_h), `b_s` (D, 1, n_h)."""

    def __init__(self, n_in: int, n_h: int, **options: Any):
        super().__init__(RNN_CELL, n_in, n_h, **options)


class BiRNN(RNN):
    """The RNN in both directions."""

    bidirectional = True
