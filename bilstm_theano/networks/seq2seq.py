"""N→M: a decoder that starts from an encoder's final states and attends to all the others."""

from bilstm_theano.networks.attention import Memory
from bilstm_theano.networks.basics import Dense
from bilstm_theano.networks.decoder import Decoder, Start
from bilstm_theano.networks.encoder import Encoder
from bilstm_theano.networks.feed import Feed, Graph
from bilstm_theano.networks.weights import Weights


class Seq2Seq:
    """The decoder has as many layers as the encoder, each as wide as both its directions."""

    def __init__(self, weights: Weights, encoder: Encoder, decoder: Decoder):
        self.encoder, self.decoder = encoder, decoder
        self.layers = [*encoder.layers, *decoder.layers]
        self.keys = Dense(weights, "attention.keys", encoder.n_out, decoder.hidden)

    def start(self, feed: Feed) -> Start:
        encoding = self.encoder(feed)
        states = {
            f"{layer.name}.{key}": state
            for layer, final in zip(self.decoder.layers, encoding.finals, strict=True)
            for key, state in final.items()
        }
        keys, values = (
            x.dimshuffle(1, 0, 2) for x in (self.keys(encoding.states), encoding.states)
        )
        return Start(states, Memory(keys, values, encoding.text.mask.T))

    def __call__(self, feed: Feed) -> Graph:
        return self.decoder.graph(feed, self.start(feed))
