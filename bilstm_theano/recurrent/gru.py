"""The GRU. Gates are stacked as reset, update, candidate."""

from aesara.tensor import TensorVariable as Tensor
from aesara.tensor import dot, sigmoid, tanh

from bilstm_theano.debug.naming import watch
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.declarations import Weight
from bilstm_theano.recurrent.layer import OneCell


def _step(x: Tensor, h_: Tensor, W: Tensor, U: Tensor, b: Tensor) -> list[Tensor]:
    r = sigmoid(dot(x, W[0]) + dot(h_, U[0]) + b[0])
    z = sigmoid(dot(x, W[1]) + dot(h_, U[1]) + b[1])
    candidate = tanh(dot(x, W[2]) + dot(r * h_, U[2]) + b[2])  # reset before the product
    h = (1 - z) * h_ + z * candidate
    watch(r=r, z=z, candidate=candidate)
    return [h]


CELL = Cell(
    _step,
    name="gru",
    W=Weight(3, "n_in", "n_h", init="glorot"),
    U=Weight(3, "n_h", "n_h", init="orthogonal"),
    b=Weight(3, "n_h", init=0),
)


class GRU(OneCell):
    """`W_s` (D, 3, n_in, n_h), `U_s` (D, 3, n_h, n_h), `b_s` (D, 3, n_h)."""

    cell = CELL


class BiGRU(GRU):
    """The GRU in both directions."""

    bidirectional = True
