"""One task per shape, joining vocabularies, batches, a network, decoding and scoring."""
