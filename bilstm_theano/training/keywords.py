"""The keywords of `bt.train` and `bt.compare`, for editors. The options give their meaning."""

from pathlib import Path
from typing import Any

from bilstm_theano.data.read_options import ReadKeywords
from bilstm_theano.recurrent.cell import Cell


class ExperimentKeywords(ReadKeywords, total=False):
    task: str
    train: Any
    dev: Any
    test: Any
    dataset: str
    cell: str | Cell
    hidden: int
    embedding: int
    layers: int
    bidirectional: bool
    peephole: bool
    dropout: float
    word_dropout: float
    label_smoothing: float
    vectors: str | Path
    encoder: str | Path
    normalize: bool
    chars: bool
    bigrams: bool
    crf: bool
    intent: bool
    pooling: str
    ngrams: bool
    copy: bool
    epochs: int
    batch_size: int
    optimizer: str
    lr: float
    clip: float
    weight_decay: float
    patience: int
    lr_patience: int
    lr_decay: float
    average: float
    swap: float
    precision: str
    seed: int
    init_from: str | Path
    rehearse: bool
    resume: bool
    overwrite: bool
    checkpoint_every: float
    threads: int
    fuse: bool
    debug: bool
    quiet: bool


class TrainKeywords(ExperimentKeywords, total=False):
    out: str | Path
