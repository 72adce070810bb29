"""From one label or one vector to the condition (B, n_out) that a decoder reads at every step."""

from aesara import tensor
from aesara.tensor import TensorVariable as Tensor

from bilstm_theano.debug.naming import named
from bilstm_theano.networks.basics import Dense, look_up
from bilstm_theano.networks.feed import Feed
from bilstm_theano.networks.weights import Weights
from bilstm_theano.recurrent.layer import Recurrent


class LabelEncoder:
    def __init__(self, weights: Weights, n_labels: int, n_out: int):
        self.n_out, self.layers = n_out, list[Recurrent]()
        self.table = weights.table("labels.embeddings", n_labels, n_out)

    def __call__(self, feed: Feed) -> Tensor:
        condition = look_up(self.table, feed.input("labels", "int32", "B"), self.n_out)
        return feed.drop(named(condition, "condition", "B n"))


class VectorEncoder:
    def __init__(self, weights: Weights, n_in: int, n_out: int):
        self.n_out, self.layers = n_out, list[Recurrent]()
        self.dense = Dense(weights, "condition", n_in, n_out)

    def __call__(self, feed: Feed) -> Tensor:
        condition = tensor.tanh(self.dense(feed.input("vectors", "float32", "B n_in")))
        return feed.drop(named(condition, "condition", "B n"))
