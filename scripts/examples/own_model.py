"""A tagger of one's own, from the look-up to the update. Each step is a single native call.

    python scripts/examples/own_model.py train.conll

The file has a word and its tag on each line, and a blank line after each sentence. The loss is
focal loss (Lin et al., 2017), which the built-in tagger does not have.
"""

import sys
import time
from pathlib import Path

import numpy as np

import bilstm_theano as bt

T = bt.tensor
rng = np.random.default_rng(0)

blocks = Path(sys.argv[1]).read_text(encoding="utf-8").strip().split("\n\n")
sentences = sorted(([line.split() for line in block.split("\n")] for block in blocks), key=len)
word_ids: dict[str, int] = {}
tag_ids: dict[str, int] = {}
batches = []
for first in range(0, len(sentences), 32):
    chosen = sentences[first : first + 32]
    batch = np.zeros((3, len(chosen[-1]), len(chosen)), "int32")  # words, tags, mask: each (T, B)
    for b, sentence in enumerate(chosen):
        for t, (word, *_, tag) in enumerate(sentence):
            ids = word_ids.setdefault(word, len(word_ids)), tag_ids.setdefault(tag, len(tag_ids))
            batch[:, t, b] = *ids, 1
    batches.append(batch)

table = bt.shared(rng.normal(0, 0.1, (len(word_ids), 100)).astype("float32"))
layer = bt.BiLSTM(100, 128)
W = bt.shared(np.zeros((layer.n_out, len(tag_ids)), "float32"))

words, tags, mask = T.imatrices(3)
h = layer(table[words], mask)  # (T, B, 256)
p = T.special.softmax(T.dot(h, W), axis=-1).reshape((tags.size, -1))  # (T B, K)
right = p[T.arange(tags.size), tags.flatten()]
losses = -((1 - right) ** 2) * T.log(right) * mask.flatten().astype("float32")
loss = bt.fuse(losses.sum() / words.shape[1].astype("float32"))

updates = bt.adam(loss, [table, W, *layer.params], learning_rate=0.002, clip=5)
step = bt.function([words, tags, mask], loss, updates=updates)

for epoch in (1, 2, 3):
    started = time.perf_counter()
    mean = np.mean([step(*batches[i]) for i in rng.permutation(len(batches))])
    print(f"epoch {epoch}  loss {mean:.3f}  {time.perf_counter() - started:.2f} s")
