"""The parts of a network that several tasks build alike from options and a schema."""

from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.ngrams import RELEVANCE
from bilstm_theano.features.schema import Schema
from bilstm_theano.networks.classifier import LabelHead
from bilstm_theano.networks.encoder import Channel, Embedding, Encoder, Features, Spelling
from bilstm_theano.networks.weights import Weights

BIGRAM_EMBEDDING = 64


def build_encoder(weights: Weights, options: ModelOptions, schema: Schema) -> Encoder:
    assert options.embedding and options.hidden and options.layers
    channels: list[Channel]
    if len(schema.mean):
        channels = [Features(len(schema.mean))]
    else:
        channels = [Embedding(weights, "words", len(schema["words"]), options.embedding)]
    if options.bigrams:
        channels.append(Embedding(weights, "bigrams", len(schema["bigrams"]), BIGRAM_EMBEDDING))
    if options.chars:
        channels.append(Spelling(weights, len(schema["characters"])))
    return Encoder(weights, channels, options.hidden, options.layers, options.bidirectional)


def build_label_head(
    weights: Weights, options: ModelOptions, schema: Schema, encoder: Encoder
) -> LabelHead:
    assert options.pooling
    n_labels = len(schema["labels"])
    if schema.buckets:
        weights.zeros(RELEVANCE, schema.buckets, 1)
    return LabelHead(weights, encoder.n_out, n_labels, options.pooling, schema.buckets)
