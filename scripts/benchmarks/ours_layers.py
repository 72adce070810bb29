"""Our layers, through `bt.function`."""

import runpy
from pathlib import Path

from harness import layer_batches, seconds_per_call

import bilstm_theano as bt
from bilstm_theano.compiler.runtime.memory import frozen

_CELLS = Path(__file__).parents[1] / "examples" / "cells.py"


def layer(
    cell: str, batch: int, n_in: int, n_h: int, ragged: bool, train: bool, precision: str
) -> float:
    """Training is the forward pass and the gradients by the weights and by the input."""
    seq_x, mask = bt.tensor.ftensor3("seq_x"), bt.tensor.fmatrix("mask")
    if cell in ("lstm", "gru"):
        recurrent: bt.Recurrent = (bt.BiLSTM if cell == "lstm" else bt.BiGRU)(n_in, n_h)
    else:
        recurrent = bt.Recurrent(runpy.run_path(str(_CELLS))[cell], n_in, n_h, bidirectional=True)
    outputs = bt.fuse(recurrent(seq_x, mask))
    if train:
        outputs = bt.grad((outputs**2).sum(), [seq_x, *recurrent.params])
    else:
        for weight in recurrent.params:  # as in a loaded model
            weight.set_value(frozen(weight.get_value()), borrow=True)
    compiled = bt.function([seq_x, mask], outputs, precision=precision)
    return seconds_per_call(compiled, layer_batches(batch, n_in, ragged))
