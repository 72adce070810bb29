"""Running text: each symbol from all those before it."""

from typing import Any

import numpy as np

from bilstm_theano.data.builtin.demos import STORIES
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import lane_batches
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.heads.next_symbol import NextSymbol
from bilstm_theano.inputs.prompts import RunningText
from bilstm_theano.options import flag
from bilstm_theano.tasks.defaults import Sizes
from bilstm_theano.tasks.task import Task

_UNUSABLE = ("bidirectional", "bigrams", "encoder", "vectors", "chars", "normalize")
_SHORT, _LONG = 100_000, 500_000  # symbols
# A long text is scored in lanes, each of which first reads the end of the one before.
_MOST_LANES, _SHORTEST_LANE, _LEAD_IN = 32, 2048, 256  # the last two in symbols


class Language(Task):
    wanted = Wanted("language", "running", "outputs")
    input_kinds = (RunningText,)
    head_kind = NextSymbol
    demo, demo_epochs = STORIES, 8

    @classmethod
    def sizes(cls, train: Corpus) -> Sizes:
        assert train.outputs is not None
        size = len(train.outputs.ids)
        usual = Sizes(
            hidden=384 if size > _LONG else 192 if size > _SHORT else 128, embedding=64, layers=1,
            dropout=0.12, word_dropout=0.5, label_smoothing=0.0, lr=0.005, batch_size=32,
            epochs=20, patience=3, symbols=32_000_000, average=1.0, weight_decay=0.1,
        )  # fmt: skip
        return usual if train.style.outputs == "characters" else usual._replace(dropout=0.35)

    @classmethod
    def choices(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        for name in _UNUSABLE:
            if getattr(options, name):
                raise UserError(f"--task language reads one symbol after another: no {flag(name)}")
        # Over a long text c grows without bound, and through a peephole it would jam the gate.
        return {"bidirectional": False, "peephole": False, "copy": True}

    def predict_corpus(self, corpus: Corpus) -> Any:
        """The network's loss at each symbol: a text has many right continuations."""
        encoded = self.encode(corpus)
        losses = np.zeros((len(corpus), encoded.lengths.max()), np.float32)
        n_lanes = np.clip(encoded.lengths.sum() // _SHORTEST_LANE, 1, min(_MOST_LANES, len(corpus)))
        lanes = np.array_split(np.arange(len(corpus)), n_lanes)
        lead_in = -(-_LEAD_IN // encoded.lengths.max())
        lanes = [np.arange(max(lane[0] - lead_in, 0), lane[-1] + 1) for lane in lanes]
        states = {name: each.repeat(n_lanes, 0) for name, each in self.run("start", {}).items()}
        # A lead-in's loss is replaced when its own lane gets there.
        for rows in lane_batches(lanes):
            states = {name: each[: len(rows)] for name, each in states.items()}
            states = self.run("losses", encoded.batch(rows) | states)
            found = states.pop("losses").T  # (B, T)
            losses[rows, : found.shape[1]] = found
        return losses[np.arange(losses.shape[1]) < encoded.lengths[:, None]]
