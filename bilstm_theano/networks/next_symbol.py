"""Scoring the symbol that follows each position."""

from aesara.tensor import TensorVariable as Tensor
from aesara.tensor.special import log_softmax

from bilstm_theano.debug.naming import named
from bilstm_theano.networks.basics import Dense, cross_entropy
from bilstm_theano.networks.encoder import Encoding
from bilstm_theano.networks.feed import Feed
from bilstm_theano.networks.network import Tensors, Top
from bilstm_theano.networks.weights import Weights


class NextScorer(Top):
    """Outputs: `logits` (T, B, V) and `losses` (T, B). A row's loss is its mean over symbols."""

    functions = ("predict", "losses")
    carries = True

    def __init__(self, weights: Weights, n_in: int, n_symbols: int):
        self.dense = Dense(weights, "symbol", n_in, n_symbols)

    def __call__(self, feed: Feed, encoding: Encoding) -> tuple[Tensor, Tensors]:
        mask, targets = encoding.text.mask, encoding.text.ids("targets")  # (T, B)
        logits = named(self.dense(feed.drop(encoding.states)), "logits", "T B K", mask)
        losses = cross_entropy(logits, targets, feed.label_smoothing) * mask
        loss = (losses.sum(axis=0) / mask.sum(axis=0)).sum()
        return loss, {"logits": logits, "losses": named(losses, "losses", "T B", mask)}

    def predict(self, feed: Feed, encoding: Encoding) -> Tensors:
        """`log_p` (B, V) of the symbol after each row's last, and the states to go on from."""
        return {"log_p": log_softmax(self.dense(encoding.last), axis=-1), **feed.carried}

    def losses(self, feed: Feed, encoding: Encoding) -> Tensors:
        return {"losses": self(feed, encoding)[1]["losses"]}
