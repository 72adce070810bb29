"""Update rules, each written once as Aesara expressions and run as an in-place kernel."""

import math

import numpy as np
from aesara import tensor

from bilstm_theano.fusion.elementwise import ElementwiseKernel
from bilstm_theano.training.gradients import Gradients
from bilstm_theano.training.layout import DENSE, Blocks


class Optimizer:
    """Changes `weights` in place. Of a table, only the rows that a batch read are touched."""

    kernel: ElementwiseKernel  # (scale, rate, gradient, weight, *moments) -> (weight, *moments)

    def __init__(self, weights: Blocks, *moment_names: str):
        self.weights = weights
        self.moments = {moment: _zeros_like(weights) for moment in moment_names}

    def rate(self, lr: float, step: int) -> float:
        return lr

    def update(self, gradients: Gradients, scale: float, lr: float, step: int) -> None:
        """Take step number `step`, from 1, along the gradients times `scale`."""
        scalars = np.array(scale, np.float32), np.array(self.rate(lr, step), np.float32)
        groups = [self.weights, *self.moments.values()]
        state = [group[DENSE] for group in groups]
        self.kernel(*scalars, gradients.dense, *state, out=state)
        for name, (ids, gradient) in gradients.sparse.items():
            rows = [group[name].take(ids, axis=0) for group in groups]
            state = [array.reshape(-1) for array in rows]
            self.kernel(*scalars, gradient.reshape(-1), *state, out=state)
            for group, array in zip(groups, rows, strict=True):
                group[name][ids] = array


class SGD(Optimizer):
    def __init__(self, weights: Blocks):
        super().__init__(weights)
        scale, rate = tensor.fscalars(2)
        gradient, w = tensor.fvectors(2)
        self.kernel = ElementwiseKernel([scale, rate, gradient, w], [w - rate * (scale * gradient)])


class Adam(Optimizer):
    BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8

    def __init__(self, weights: Blocks):
        super().__init__(weights, "mean", "square")
        scale, rate = tensor.fscalars(2)
        gradient, w, m_, v_ = tensor.fvectors(4)
        g = scale * gradient
        m = m_ + np.float32(1 - self.BETA_1) * (g - m_)
        v = v_ + np.float32(1 - self.BETA_2) * (g * g - v_)
        change = rate * m / (tensor.sqrt(v) + np.float32(self.EPSILON))
        self.kernel = ElementwiseKernel([scale, rate, gradient, w, m_, v_], [w - change, m, v])

    def rate(self, lr: float, step: int) -> float:
        """Both moments start at zero, which this corrects."""
        return lr * math.sqrt(1 - self.BETA_2**step) / (1 - self.BETA_1**step)


OPTIMIZERS = {"adam": Adam, "sgd": SGD}


class WeightAverage:
    """An exponential moving average of the weights, over about `horizon` steps."""

    def __init__(self, weights: Blocks, horizon: float):
        self.weights, self.horizon = weights, horizon
        self.values = {name: array.copy() for name, array in weights.items()}
        # A refresh reads whole tables, so it must grow rarer as the corpus grows.
        self.interval = max(4, int(horizon / 16))
        share = tensor.fscalar()
        w, mean = tensor.fvectors(2)
        self._kernel = ElementwiseKernel([share, w, mean], [mean + share * (w - mean)])

    def refresh(self, step: int) -> None:
        """Call this every `interval` steps."""
        horizon = min(self.horizon, step / 4)  # early weights are poor, and are soon forgotten
        share = np.array(-math.expm1(-self.interval / horizon), np.float32)
        for name, array in self.values.items():
            mean = array.reshape(-1)
            self._kernel(share, self.weights[name].reshape(-1), mean, out=[mean])


def _zeros_like(weights: Blocks) -> Blocks:
    return {name: np.zeros(array.shape, np.float32) for name, array in weights.items()}
