"""From symbols to arrays: vocabularies, spellings, n-grams, pretrained vectors and batches."""
