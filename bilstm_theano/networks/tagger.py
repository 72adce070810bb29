"""N→N: a tag for every position, and perhaps a label for the sentence."""

from bilstm_theano.debug.naming import named
from bilstm_theano.networks.basics import Dense, cross_entropy
from bilstm_theano.networks.classifier import LabelHead
from bilstm_theano.networks.crf import crf_loss, start_scores
from bilstm_theano.networks.encoder import Encoder
from bilstm_theano.networks.feed import Feed, Graph
from bilstm_theano.networks.weights import Weights

# A sentence has one intent and many tags, which would otherwise have the encoder to themselves.
INTENT_WEIGHT = 3


class Tagger:
    """Outputs: `logits` (T, B, K); a CRF's `start_scores` (K,); an intent's `label_logits`."""

    def __init__(
        self, weights: Weights, encoder: Encoder, n_tags: int, crf: bool, intent: LabelHead | None
    ):
        self.encoder, self.intent = encoder, intent
        self.layers = encoder.layers
        self.dense = Dense(weights, "tag", encoder.n_out, n_tags)
        self.transitions = weights.zeros("crf.transitions", n_tags, n_tags) if crf else None

    def __call__(self, feed: Feed) -> Graph:
        encoding = self.encoder(feed)
        mask, tags = encoding.text.mask, encoding.text.ids("tags")  # (T, B)
        logits = named(self.dense(feed.drop(encoding.states)), "logits", "T B K", mask)
        outputs = {"logits": logits}
        if self.transitions is None:
            loss = (cross_entropy(logits, tags, feed.label_smoothing) * mask).sum()
        else:
            loss = crf_loss(logits, self.transitions, tags, mask).sum()
            outputs["start_scores"] = named(start_scores(self.transitions), "crf.start", "K")
        if self.intent is not None:
            losses, intent_outputs = self.intent(feed, encoding)
            loss, outputs = loss + INTENT_WEIGHT * losses.sum(), outputs | intent_outputs
        return feed.graph(loss, outputs)
