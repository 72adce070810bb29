"""Update rules in Lasagne's manner: each gives the `updates` of a function."""

import math
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence

import aesara
import numpy as np
from aesara import tensor
from aesara.compile import SharedVariable
from aesara.tensor import TensorVariable as Tensor
from aesara.tensor.subtensor import advanced_set_subtensor1, advanced_subtensor1

from bilstm_theano.compiler.frontend.function import function
from bilstm_theano.compiler.runtime.memory import aligned, zeros
from bilstm_theano.errors import UserError
from bilstm_theano.training.gradients import Gradient, Rows, clipping_factor, gradients_of, merged

Updates = OrderedDict[SharedVariable, Tensor]


def sgd(
    loss_or_grads: Tensor | Sequence[Gradient],
    params: Sequence[SharedVariable],
    learning_rate: float | Tensor,
    *,
    clip: float = 0,
    weight_decay: float = 0,
) -> Updates:
    """`w - learning_rate · g`. See `adam` for clipping, decay and tables."""

    def rule(g: Tensor, w: Tensor) -> list[Tensor]:
        return [_decayed(w, learning_rate, weight_decay) - tensor.cast(learning_rate, w.dtype) * g]

    return _updates(loss_or_grads, params, clip, rule, moments=[])


def adam(
    loss_or_grads: Tensor | Sequence[Gradient],
    params: Sequence[SharedVariable],
    learning_rate: float | Tensor = 0.001,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    *,
    clip: float = 0,
    weight_decay: float = 0,
) -> Updates:
    """Adam (Kingma and Ba, 2015).

    Gradients whose joint norm exceeds `clip` are scaled down to it. If they or the loss are not
    finite, the call raises FloatingPointError and changes nothing. Of a matrix that is read only
    as `table[ids]`, only those rows and their moments change. Each step also shrinks a weight by
    the share `learning_rate · weight_decay`, as in AdamW (Loshchilov and Hutter, 2019).
    """
    count = aesara.shared(np.zeros((), "int64"), name="count")
    t = (count + 1).astype("float32")
    # Both moments start at zero, which this corrects by 1 - βᵗ.
    first, second = (-tensor.expm1(t * np.float32(math.log(b))) if b else 1 for b in (beta1, beta2))
    rate = learning_rate * tensor.sqrt(second) / first

    def rule(g: Tensor, w: Tensor, m_: Tensor, v_: Tensor) -> list[Tensor]:
        number = np.dtype(w.dtype).type
        m = m_ + number(1 - beta1) * (g - m_)
        v = v_ + number(1 - beta2) * (g * g - v_)
        change = rate.astype(w.dtype) * m / (tensor.sqrt(v) + number(epsilon))
        return [_decayed(w, learning_rate, weight_decay) - change, m, v]

    return _updates(loss_or_grads, params, clip, rule, ["mean", "square"]) | {count: count + 1}


OPTIMIZERS: dict[str, Callable[..., Updates]] = {"adam": adam, "sgd": sgd}


def _updates(
    loss_or_grads: Tensor | Sequence[Gradient],
    params: Sequence[SharedVariable],
    clip: float,
    rule: Callable[..., list[Tensor]],
    moments: Sequence[str],
) -> Updates:
    """`rule(gradient, weight, *moments)` gives the new weight and moments."""
    loss = None if isinstance(loss_or_grads, Sequence) else loss_or_grads
    gradients = list(loss_or_grads) if loss is None else gradients_of(loss, params)
    if len(gradients) != len(params) or len(set(params)) != len(params) or not params:
        raise UserError("an optimiser takes one or more distinct weights, and a gradient for each")
    gradients = list(map(merged, gradients, params))
    factor, updates = clipping_factor(gradients, clip, loss), Updates()
    for param, g in zip(params, gradients, strict=True):
        state, scale = (
            [param, *(_moment(name, param) for name in moments)],
            factor.astype(param.dtype),
        )
        if isinstance(g, Rows):
            rows = rule(scale * g.values, *(advanced_subtensor1(each, g.ids) for each in state))
            new = [advanced_set_subtensor1(*pair, g.ids) for pair in zip(state, rows, strict=True)]
        else:
            new = rule(scale * g.astype(param.dtype), *state)
        updates.update(zip(state, new, strict=True))
    return updates


def _decayed(w: Tensor, learning_rate: float | Tensor, decay: float) -> Tensor:
    return w - tensor.cast(learning_rate * decay, w.dtype) * w if decay else w


def _moment(name: str, param: SharedVariable) -> SharedVariable:
    shape = param.get_value(borrow=True).shape
    moment = aesara.shared(zeros(shape, param.dtype), name, borrow=True, shape=param.type.shape)
    moment.tag.param = param
    return moment


class WeightAverage:
    """An exponential moving average of the weights, over about `horizon` steps."""

    def __init__(self, params: Mapping[str, SharedVariable], horizon: float):
        self.horizon = horizon
        # A refresh reads whole tables, so it must grow rarer as the corpus grows.
        self.interval = max(4, int(horizon / 16))
        self.values = {
            name: aligned(param.get_value(borrow=True)) for name, param in params.items()
        }
        means = [aesara.shared(array, borrow=True) for array in self.values.values()]
        share = tensor.fscalar()
        pairs = zip(means, params.values(), strict=True)
        self._move = function([share], updates=[(m, m + share * (w - m)) for m, w in pairs])

    def refresh(self, step: int) -> None:
        """Call this every `interval` steps."""
        horizon = min(self.horizon, step / 4)  # early weights are poor, and are soon forgotten
        self._move(np.array(-math.expm1(-self.interval / horizon), np.float32))
