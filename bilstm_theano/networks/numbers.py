"""Numbers from a sequence's states: K for each position, or K for the whole."""

from aesara.tensor import TensorVariable as Tensor

from bilstm_theano.debug.naming import named
from bilstm_theano.networks.basics import Dense
from bilstm_theano.networks.encoder import Encoding
from bilstm_theano.networks.feed import Feed
from bilstm_theano.networks.label import Pooling
from bilstm_theano.networks.network import Tensors, Top
from bilstm_theano.networks.weights import Weights


class Regressor(Top):
    """Its `estimates` are in deviations: (B, K) with a `pooling`, and (T, B, K) without."""

    def __init__(self, weights: Weights, n_in: int, n_out: int, pooling: str | None):
        self.pooling = Pooling(weights, pooling, n_in) if pooling else None
        self.dense = Dense(weights, "numbers", n_in, n_out)

    def __call__(self, feed: Feed, encoding: Encoding) -> tuple[Tensor, Tensors]:
        outputs, text = self.predict(feed, encoding), encoding.text
        if self.pooling:
            targets, known = (feed.input(name, "float32", "B K") for name in ("numbers", "known"))
        else:
            targets = text.vectors("numbers", "K")
            known = text.vectors("known", "K") * text.mask[:, :, None]
        return ((outputs["estimates"] - targets) ** 2 * known).sum(), outputs

    def predict(self, feed: Feed, encoding: Encoding) -> Tensors:
        if self.pooling is None:
            estimates = self.dense(feed.drop(encoding.states))
            return {"estimates": named(estimates, "estimates", "T B K", encoding.text.mask)}
        outputs = self.pooling(encoding)
        estimates = self.dense(feed.drop(named(outputs.pop("pooled"), "pooled", "B n_out")))
        return outputs | {"estimates": named(estimates, "estimates", "B K")}
