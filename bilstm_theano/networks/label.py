"""Pool a text's states into one vector, and score the labels."""

import numpy as np
from aesara import tensor
from aesara.tensor import TensorVariable as Tensor
from aesara.tensor.special import softmax

from bilstm_theano.debug.naming import named
from bilstm_theano.networks.basics import IMPOSSIBLE, Dense, as_rows, cross_entropy, look_up
from bilstm_theano.networks.encoder import Encoding
from bilstm_theano.networks.feed import Feed
from bilstm_theano.networks.network import Tensors, Top
from bilstm_theano.networks.weights import Weights

# A linear model wants far larger steps than a recurrent one; this lets them share a learning rate.
NGRAM_GAIN = 4.0


class Pooling:
    """(T, B, n) to (B, n), over real positions only. A row that is all padding gives zeros."""

    def __init__(self, weights: Weights, kind: str, size: int):
        self.kind, self.size = kind, size
        if kind == "attention":
            self.keys = Dense(weights, "pooling.keys", size, size)
            self.query = weights.matrix("pooling.query", size, 1)

    def __call__(self, encoding: Encoding) -> Tensors:
        states, mask = encoding.states, encoding.text.mask
        if self.kind == "last":
            return {"pooled": encoding.last}
        if encoding.text.feed.reads_on:
            return {"pooled": self._so_far(encoding.text.feed, encoding.last)}
        if self.kind == "max":
            # Padding repeats a real state, and each tie would get the whole gradient.
            highest = tensor.switch(mask[:, :, None], states, IMPOSSIBLE).max(axis=0)
            return {"pooled": highest * mask.max(axis=0)[:, None]}
        if self.kind == "mean":
            shares = mask / tensor.maximum(mask.sum(axis=0), 1)
            return {"pooled": (states * shares[:, :, None]).sum(axis=0)}
        scores = self._scores(as_rows(states)).reshape(mask.shape)
        shares = softmax(tensor.switch(mask.T, scores.T, IMPOSSIBLE), axis=-1).T * mask
        attention = named(shares, "attention", "T B", mask)
        return {"pooled": (states * attention[:, :, None]).sum(axis=0), "attention": attention}

    def _scores(self, states: Tensor) -> Tensor:
        return tensor.dot(tensor.tanh(self.keys(states)), self.query)  # (N, 1)

    def _so_far(self, feed: Feed, h: Tensor) -> Tensor:
        """The pool of a stream that has reached one more state (B, n)."""
        if self.kind == "max":
            highest = feed.state("pooling.max", tensor.alloc(IMPOSSIBLE, 1, self.size))
            feed.carried["pooling.max"] = pooled = tensor.maximum(highest, h)
            return pooled
        # A mean is attention with equal scores. In float32, a long stream's shares would vanish.
        mean_ = feed.state("pooling.mean", tensor.zeros((1, self.size), "float64"))
        total_ = feed.state("pooling.log_total", tensor.alloc(np.float64(IMPOSSIBLE), 1))
        score = self._scores(h)[:, 0] if self.kind == "attention" else np.float32(0)
        total = tensor.maximum(total_, score) + tensor.log1p(tensor.exp(-abs(total_ - score)))
        mean = mean_ + tensor.exp(score - total)[:, None] * (h - mean_)
        feed.carried |= {"pooling.mean": mean, "pooling.log_total": total}
        return mean.astype("float32")


class LabelScorer(Top):
    """Outputs: `label_logits` and `label_probabilities` (B, K); `attention` (T, B) if so pooled.

    `predict` gives `network_logits` and any `ngram_logits`, for the head to mix and calibrate.
    """

    def __init__(
        self,
        weights: Weights,
        n_in: int,
        n_labels: int,
        buckets: int,
        pooling: str,
        loss_weight: int,
    ):
        self.n_labels, self.loss_weight = n_labels, loss_weight
        self.pooling = Pooling(weights, pooling, n_in)
        self.dense = Dense(weights, "label", n_in, n_labels)
        self.ngrams = weights.zeros("ngrams.scores", buckets, n_labels) if buckets else None

    def __call__(self, feed: Feed, encoding: Encoding) -> tuple[Tensor, Tensors]:
        scores, outputs = self._scores(feed, encoding)
        # Under one loss, the bag would learn the data by heart and leave the layers no error.
        network, *bag = scores.values()
        losses = self._losses(feed, network, feed.label_smoothing)
        if bag:  # Smoothing would have it fit rare n-grams to every text's exact margin.
            losses += self._losses(feed, bag[0], 0.0)
        logits = named((network + bag[0]) / 2 if bag else network.copy(), "label_logits", "B K")
        chances = named(self._probabilities(logits), "probabilities", "B K")
        outputs |= {"label_logits": logits, "label_probabilities": chances}
        return self.loss_weight * losses.sum(), outputs

    def predict(self, feed: Feed, encoding: Encoding) -> Tensors:
        return self._scores(feed, encoding)[0]

    def _scores(self, feed: Feed, encoding: Encoding) -> tuple[Tensors, Tensors]:
        outputs = self.pooling(encoding)
        pooled = feed.drop(named(outputs.pop("pooled"), "pooled", "B n_out"))
        scores = {"network_logits": self.dense(pooled)}
        if self.ngrams is not None:
            scores["ngram_logits"] = self._bag(feed)
        return {name: named(self._shifted(x), name, "B K") for name, x in scores.items()}, outputs

    def _shifted(self, logits: Tensor) -> Tensor:
        return logits

    def _losses(self, feed: Feed, logits: Tensor, smoothing: float) -> Tensor:
        return cross_entropy(logits, feed.input("labels", "int32", "B"), smoothing)

    def _probabilities(self, logits: Tensor) -> Tensor:
        return softmax(logits, axis=-1)

    def _bag(self, feed: Feed) -> Tensor:
        shares = feed.input("ngram_weights", "float32", "B N") * np.float32(NGRAM_GAIN)
        rows = look_up(self.ngrams, feed.input("ngrams", "int32", "B N"), self.n_labels)
        return as_rows(tensor.batched_dot(shares[:, None, :], rows))  # (B, K)


class LabelSetScorer(LabelScorer):
    """A yes or no for each label."""

    def _shifted(self, logits: Tensor) -> Tensor:
        """Scores of zero mean about one label an example, so no step is spent on learning that."""
        return logits - np.float32(np.log(self.n_labels))

    def _losses(self, feed: Feed, logits: Tensor, smoothing: float) -> Tensor:
        meant = feed.input("labels", "float32", "B K")
        if smoothing:
            meant = np.float32(1 - smoothing) * meant + np.float32(smoothing / self.n_labels)
        return tensor.softplus(logits) - meant * logits

    def _probabilities(self, logits: Tensor) -> Tensor:
        return tensor.sigmoid(logits)
