"""From the segments of a window to the steps that follow it. Axes: R rows, H the horizon."""

import numpy as np
from aesara import tensor
from aesara.tensor import TensorVariable as Tensor

from bilstm_theano.debug.naming import named
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.networks.basics import Dense
from bilstm_theano.networks.encoder import Encoder, Encoding
from bilstm_theano.networks.feed import Feed, Padded
from bilstm_theano.networks.network import Tensors, Top
from bilstm_theano.networks.weights import Weights

# An error counts squared up to this many deviations, and in proportion beyond (Huber's loss).
SQUARED_WITHIN = np.float32(0.3)
# The linear map's gain times its inputs. With more, it would learn a long window's noise.
_LINEAR_REACH = 15


class Segments:
    """A vector for each segment."""

    def __init__(self, weights: Weights, n_in: int, n_out: int):
        self.dense, self.n_out = Dense(weights, "segment", n_in, n_out), n_out

    def __call__(self, feed: Feed, text: Padded) -> Tensor:
        return self.dense(text.vectors("segments"))


class SegmentEncoder(Encoder):
    axes = "R T"

    def __init__(self, weights: Weights, n_in: int, window: int, options: ModelOptions):
        channel, self.window = Segments(weights, n_in, options.embedding), window
        super().__init__(weights, [channel], options.hidden, options.layers, options.bidirectional)


class Forecaster(Top):
    """All steps at once, from the last state and, as in LSTNet, linearly from the window."""

    def __init__(self, weights: Weights, bottom: SegmentEncoder, horizon: int):
        self.dense = Dense(weights, "forecast", bottom.n_out, horizon)
        self.linear = weights.zeros("forecast.linear", bottom.window, horizon)
        self.gain = np.float32(min(_LINEAR_REACH / bottom.window, 1))

    def __call__(self, feed: Feed, encoding: Encoding) -> tuple[Tensor, Tensors]:
        outputs = self.predict(feed, encoding)
        errors = abs(outputs["forecast"] - feed.input("future", "float32", "R H"))
        within = tensor.minimum(errors, SQUARED_WITHIN)
        losses = within * (errors - within / 2) / SQUARED_WITHIN
        return (losses * feed.input("future_weights", "float32", "R H")).sum(), outputs

    def predict(self, feed: Feed, encoding: Encoding) -> Tensors:
        """`forecast` (R, H), in deviations of its column."""
        linear = tensor.dot(feed.input("window", "float32", "R L"), self.linear) * self.gain
        shape = self.dense(feed.drop(named(encoding.last, "last", "R n_out"))) + linear
        level, scale = (feed.input(name, "float32", "R")[:, None] for name in ("level", "scale"))
        return {"forecast": named(level + scale * shape, "forecast", "R H")}
