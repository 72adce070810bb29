"""Scoring the tags at each position: one by one, or as whole sequences under a CRF."""

import numpy as np
from aesara.tensor import TensorVariable as Tensor

from bilstm_theano.debug.naming import named
from bilstm_theano.metrics.spans import Transitions
from bilstm_theano.networks.basics import Dense, cross_entropy
from bilstm_theano.networks.crf import crf_loss, start_scores
from bilstm_theano.networks.encoder import Encoding
from bilstm_theano.networks.feed import Feed
from bilstm_theano.networks.network import Tensors, Top
from bilstm_theano.networks.viterbi import Viterbi
from bilstm_theano.networks.weights import Weights

# Finite, so that a tag set with no valid path for some length still gets the least bad one.
_FORBIDDEN = np.float32(-1e6)


class TagScorer(Top):
    """With `rules`, which say what tag may follow what, it has a CRF."""

    functions = ("predict", "retag")

    def __init__(self, weights: Weights, n_in: int, n_tags: int, rules: Transitions | None):
        self.rules = rules
        self.dense = Dense(weights, "tag", n_in, n_tags)
        self.transitions = weights.zeros("crf.transitions", n_tags, n_tags) if rules else None

    def __call__(self, feed: Feed, encoding: Encoding) -> tuple[Tensor, Tensors]:
        mask, tags = encoding.text.mask, encoding.text.ids("tags")  # (T, B)
        logits = self._logits(feed, encoding)
        if self.transitions is None:
            loss = (cross_entropy(logits, tags, feed.label_smoothing) * mask).sum()
            return loss, {"logits": logits}
        loss = crf_loss(logits, self.transitions, tags, mask).sum()
        start = named(start_scores(self.transitions), "crf.start", "K")
        return loss, {"logits": logits, "start_scores": start}

    def predict(self, feed: Feed, encoding: Encoding) -> Tensors:
        """`best_tags` (T, B), with the `logits` (T, B, K) and any CRF's scores that gave them."""
        logits, moves = self._logits(feed, encoding), self._moves()
        best = self._best(logits, encoding.text.mask, moves)
        return {"best_tags": best, "logits": logits, **moves}

    def retag(self, feed: Feed, encoding: Encoding) -> Tensors:
        """`best_tags` for `emissions` (T, B, K) that a bias or a dictionary has changed."""
        emissions = feed.input("emissions", "float32", "T B K")
        return {"best_tags": self._best(emissions, encoding.text.mask, self._moves())}

    def _moves(self) -> Tensors:
        if self.rules is None:
            return {}
        return {
            "transitions": self.transitions + _barring(self.rules.follows),
            "start_scores": start_scores(self.transitions) + _barring(self.rules.start),
        }

    def _best(self, emissions: Tensor, mask: Tensor, moves: Tensors) -> Tensor:
        if self.rules is None:
            return emissions.argmax(axis=2)
        return Viterbi()(emissions, mask, *moves.values(), _barring(self.rules.end))

    def _logits(self, feed: Feed, encoding: Encoding) -> Tensor:
        logits = self.dense(feed.drop(encoding.states))
        return named(logits, "logits", "T B K", encoding.text.mask)


def _barring(allowed: np.ndarray) -> np.ndarray:
    return np.where(allowed, np.float32(0), _FORBIDDEN)
