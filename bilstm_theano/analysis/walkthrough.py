"""A tiny padded batch, for seeing what the mask and the backward scan do."""

import numpy as np

from bilstm_theano.debug.values import Values
from bilstm_theano.recurrent.finding import built_in_cell, own_cell
from bilstm_theano.recurrent.layer import Recurrent

_N_IN, _N_H = 3, 2

INTRODUCTION = """\
Two sentences of 4 and 2 words, padded into one batch, go through an untrained layer.
Axes: B batch, T time. Min, mean and max leave the padding out.
"""
_LESSONS = {
    "forward": "The mask carries the state: on padding, row 1 repeats the state of its last word.",
    "backward": "The backward scan reads from t=3 up. Row 1 keeps its initial state through the\n"
    "padding, and so starts at its true end, t=1.",
}


def tiny_layer(cell: str) -> Recurrent:
    if own := own_cell(cell):
        own.check_sizes(_N_IN, 2 * _N_H)
        return Recurrent(own, _N_IN, 2 * _N_H, bidirectional=True)
    return Recurrent(built_in_cell(cell), _N_IN, _N_H, bidirectional=True, initialize_range=0.9)


def tiny_batch() -> dict[str, np.ndarray]:
    mask = np.array([[1, 1, 1, 1], [1, 1, 0, 0]])  # (B, T)
    x = np.random.default_rng(0).normal(size=(*mask.shape, _N_IN))
    return {"x": x * mask[:, :, None], "x_mask": mask}


def lessons(layer: Recurrent, values: Values) -> str:
    return "\n\n".join(
        f"{lesson}\n\n{values.listing(f'{layer.name}.{direction}.{layer.cell.states[-1]}')}"
        for direction, lesson in _LESSONS.items()
    )
