"""1→N: an output from one label or one vector."""

from aesara import tensor

from bilstm_theano.debug.naming import named
from bilstm_theano.networks.basics import Dense, look_up
from bilstm_theano.networks.decoder import Decoder, Start
from bilstm_theano.networks.feed import Feed, Graph
from bilstm_theano.networks.weights import Weights


class Generator:
    """The condition is one of `n_labels` or, if `n_in` is not 0, a vector of that size."""

    def __init__(self, weights: Weights, decoder: Decoder, n_labels: int, n_in: int, size: int):
        self.decoder, self.layers, self.size = decoder, decoder.layers, size
        self.dense = Dense(weights, "condition", n_in, size) if n_in else None
        if self.dense is None:
            self.table = weights.table("labels.embeddings", n_labels, size)

    def start(self, feed: Feed) -> Start:
        if self.dense is None:
            condition = look_up(self.table, feed.input("labels", "int32", "B"), self.size)
        else:
            condition = tensor.tanh(self.dense(feed.input("vectors", "float32", "B n_in")))
        return Start({"condition": feed.drop(named(condition, "condition", "B n"))})

    def __call__(self, feed: Feed) -> Graph:
        return self.decoder.graph(feed, self.start(feed))
