"""Untrained tasks that are small enough to check by hand."""

import numpy as np
from reading import read_corpus

from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.model.model import Model
from bilstm_theano.tasks.creating import create
from bilstm_theano.tasks.registry import TASKS

EXAMPLES = {
    "tag": [
        ("fly to New York on May 2", "O O B-to I-to O B-day I-day", "flight"),
        (["Taipei"], ["B-to"], "city"),
        (["fares", "to", "Taipei"], ["O", "O", "B-to"], "fare"),
    ],
    "classify": [("a very good film indeed", "good"), ("dull", "bad"), ("not a good plot", "bad")],
    "generate": [("elf", "Aelawen"), ("dwarf", "Bor"), ("elf", "Luiel")],
    "seq2seq": [("cats", "K AE T S"), ("a", "AH"), ("tack", "T AE K")],
}


def tiny(name, examples=None, cell=None, **options):
    """A task and its corpus. Its weights are all random, so that none hides behind a zero."""
    corpus = read_corpus(EXAMPLES[name] if examples is None else examples, name)
    chosen = ModelOptions(**{"hidden": 5, "embedding": 4, **options})
    task = create(TASKS[name], chosen, corpus, 0, cell)
    rng = np.random.default_rng(0)
    for param in task.params.values():
        noise = rng.standard_normal(param.get_value().shape, np.float32)
        param.set_value(param.get_value() + 0.2 * noise)
    return task, corpus


def whole_batch(task, corpus, rng=None):
    return task.encode(corpus).batch(np.arange(len(corpus)), rng)


def predict(task, inputs, **options):
    return Model(task, ReadOptions()).predict(inputs, **options)
