"""Small untrained models of every task, for looking inside."""

from functools import cache

import numpy as np
from tiny_tasks import tiny

from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.model.model import Model

_TAGGED = [
    (["leave", "Taipei", "today"], ["O", "B-from", "O"]),
    (["arrive", "New", "York"], ["O", "B-to", "I-to"]),
]
_FEATURES = {"x": np.random.default_rng(0).normal(size=(2, 4, 3)), "y": np.array(["up", "down"])}
_RECIPES = {
    "tag": ("tag", _TAGGED, {"crf": True, "chars": True}),
    "classify": (
        "classify",
        [("今天天气很好", "好"), ("房间太小了", "差")],
        {"pooling": "attention"},
    ),
    "features": ("classify", _FEATURES, {"pooling": "max"}),
    "generate": ("generate", [("elf", "lia"), ("orc", "grok")], {}),
    "seq2seq": ("seq2seq", [("1 2", "one two"), ("3 1 2", "three one two")], {}),
}
INPUTS = {
    "tag": "leave New York today",
    "classify": "天气太差了",
    "features": _FEATURES["x"][0],
    "generate": "elf",
    "seq2seq": "2 3 1",
}


@cache
def untrained_model(kind):
    name, data, options = _RECIPES[kind]
    return Model(tiny(name, data, hidden=6, layers=1, **options)[0], ReadOptions())
