"""The LSTM. Gates are stacked as input, forget, candidate, output."""

from typing import Any

from aesara.tensor import TensorVariable as Tensor
from aesara.tensor import dot, sigmoid, tanh

from bilstm_theano.debug.naming import watch
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.layer import Recurrent


def _step(
    x: Tensor, c_: Tensor, h_: Tensor, W: Tensor, U: Tensor, b: Tensor, vo: Tensor | None
) -> list[Tensor]:
    i = sigmoid(dot(x, W[0]) + dot(h_, U[0]) + b[0])
    f = sigmoid(dot(x, W[1]) + dot(h_, U[1]) + b[1])
    candidate = tanh(dot(x, W[2]) + dot(h_, U[2]) + b[2])
    c = i * candidate + f * c_
    peephole = 0 if vo is None else dot(c, vo)  # a full matrix, on the new c
    o = sigmoid(dot(x, W[3]) + dot(h_, U[3]) + peephole + b[3])
    h = o * tanh(c)
    watch(i=i, f=f, candidate=candidate, o=o)
    return [c, h]


def _step_without_peephole(
    x: Tensor, c_: Tensor, h_: Tensor, W: Tensor, U: Tensor, b: Tensor
) -> list[Tensor]:
    return _step(x, c_, h_, W, U, b, None)


_W, _U, _b = (4, "n_in", "n_h"), (4, "n_h", "n_h"), (4, "n_h")
PEEPHOLE_LSTM_CELL = Cell(_step, name="lstm", W=_W, U=_U, b=_b, vo=("n_h", "n_h"))
LSTM_CELL = Cell(_step_without_peephole, name="lstm", W=_W, U=_U, b=_b)


class LSTM(Recurrent):
    """`W_s` (D, 4, n_in, n_h), `U_s` (D, 4, n_h, n_h), `b_s` (D, 4, n_h), `vo` (D, n_h, n_h)."""

    def __init__(self, n_in: int, n_h: int, *, peephole: bool = True, **options: Any):
        super().__init__(PEEPHOLE_LSTM_CELL if peephole else LSTM_CELL, n_in, n_h, **options)
        self.vo = self.weights.get("vo")
        if self.vo is not None:
            self.vo.name = "v_o"


class BiLSTM(LSTM):
    """The LSTM in both directions: index 0 of each weight is forward, 1 backward."""

    bidirectional = True
