"""The LSTM. Gates are stacked as input, forget, candidate, output."""

import numpy as np
from aesara.tensor import TensorVariable as Tensor
from aesara.tensor import dot, sigmoid, tanh

from bilstm_theano.debug.naming import watch
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.declarations import Weight
from bilstm_theano.recurrent.layer import Recurrent


class Sentence:
    """One word: `x` is (n_in,), and the states are (n_h,). A batch axis in front does no harm."""

    @staticmethod
    def _step(
        x: Tensor, c_: Tensor, h_: Tensor, W: Tensor, U: Tensor, b: Tensor, vo: Tensor | None = None
    ) -> list[Tensor]:
        i = sigmoid(dot(x, W[0]) + dot(h_, U[0]) + b[0])
        f = sigmoid(dot(x, W[1]) + dot(h_, U[1]) + b[1])
        candidate = tanh(dot(x, W[2]) + dot(h_, U[2]) + b[2])
        c = i * candidate + f * c_
        peephole = 0 if vo is None else dot(c, vo)  # a full matrix, on the new c
        o = sigmoid(dot(x, W[3]) + dot(h_, U[3]) + peephole + b[3])
        h = o * tanh(c)
        watch(i=i, f=f, candidate=candidate, c=c, o=o, h=h)
        return [c, h]


class MiniBatch:
    """One position of B sentences. `m_` is (B,): where it is 0, a row keeps its states."""

    @staticmethod
    def _step(
        m_: Tensor, x: Tensor, c_: Tensor, h_: Tensor,
        W: Tensor, U: Tensor, b: Tensor, vo: Tensor | None = None,
    ) -> list[Tensor]:  # fmt: skip
        c, h = Sentence._step(x, c_, h_, W, U, b, vo)
        ct = m_[:, None] * c + (1 - m_)[:, None] * c_
        ht = m_[:, None] * h + (1 - m_)[:, None] * h_
        return [ct, ht]


_W = Weight(4, "n_in", "n_h", init="glorot")
_U = Weight(4, "n_h", "n_h", init="orthogonal")
_b = Weight(4, "n_h", init=[0, 1, 0, 0])  # the forget gate leans towards keeping
_vo = Weight("n_h", "n_h", init=0, name="v_o")  # opens as it proves useful

CELL = Cell(Sentence._step, masked_step=MiniBatch._step, name="lstm", W=_W, U=_U, b=_b, vo=_vo)
WITHOUT_PEEPHOLE = Cell(Sentence._step, masked_step=MiniBatch._step, name="lstm", W=_W, U=_U, b=_b)


class LSTM(Recurrent):
    """`W_s` (D, 4, n_in, n_h), `U_s` (D, 4, n_h, n_h), `b_s` (D, 4, n_h), `vo` (D, n_h, n_h)."""

    def __init__(
        self,
        n_in: int,
        n_h: int,
        *,
        peephole: bool = True,
        bidirectional: bool | None = None,
        initialize_range: float | None = 0.1,
        train_initial: bool = False,
        seed: int | np.random.Generator = 0,
        dtype: str = "float32",
        name: str | None = None,
    ):
        super().__init__(
            CELL if peephole else WITHOUT_PEEPHOLE,
            n_in,
            n_h,
            bidirectional=bidirectional,
            initialize_range=initialize_range,
            train_initial=train_initial,
            seed=seed,
            dtype=dtype,
            name=name,
        )
        self.vo = self.weights.get("vo")


class BiLSTM(LSTM):
    """The LSTM in both directions: index 0 of each weight is forward, 1 backward."""

    bidirectional = True
