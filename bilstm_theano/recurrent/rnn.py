"""The vanilla RNN."""

from aesara.tensor import TensorVariable as Tensor
from aesara.tensor import dot, tanh

from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.declarations import Weight
from bilstm_theano.recurrent.layer import OneCell


def _step(x: Tensor, h_: Tensor, W: Tensor, U: Tensor, b: Tensor) -> list[Tensor]:
    h = tanh(dot(x, W[0]) + dot(h_, U[0]) + b[0])
    return [h]


CELL = Cell(
    _step,
    name="rnn",
    W=Weight(1, "n_in", "n_h", init="glorot"),
    U=Weight(1, "n_h", "n_h", init="orthogonal"),
    b=Weight(1, "n_h", init=0),
)


class RNN(OneCell):
    """`W_s` (D, 1, n_in, n_h), `U_s` (D, 1, n_h, n_h), `b_s` (D, 1, n_h)."""

    cell = CELL


class BiRNN(RNN):
    """The RNN in both directions."""

    bidirectional = True
