"""A .npz file of padded feature vectors: x, y, and lengths or mask. Or a series, as .npy."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np

from bilstm_theano.data.examples import Example, Source
from bilstm_theano.data.number_arrays import ARRAY_NAMES, load_arrays, unpad
from bilstm_theano.data.reading import DataFile, Reading
from bilstm_theano.data.series.timeline import series_of_arrays


def recognises(file: DataFile) -> bool:
    return file.suffix == (".npy" if file.wanted.inputs == "series" else ".npz")


def read(file: DataFile) -> Source:
    arrays = load_arrays(file.path)
    if file.wanted.inputs == "series":
        return series_of_arrays(arrays, file)
    return padded_examples(arrays if isinstance(arrays, dict) else {"x": arrays}, file)


def padded_examples(arrays: Mapping[str, Any], reading: Reading) -> Source:
    if reading.wanted.inputs != "sequence":
        raise reading.error(f"--task {reading.wanted.task} does not read feature arrays")
    inputs = unpad(arrays, "x", reading.name)
    if "y" not in arrays:
        raise reading.error(f"y is missing; expected the arrays {ARRAY_NAMES}")
    targets = arrays["y"]
    if reading.wanted.target == "tags":
        targets = [row.tolist() for row in unpad(arrays, "y", reading.name)]
    elif reading.wanted.target == "numbers" and np.shape(targets)[:1] == (len(inputs),):
        if np.shape(targets)[:2] == np.shape(arrays["x"])[:2]:
            targets = unpad(arrays, "y", reading.name)
    elif np.shape(targets) != (len(inputs),):
        raise reading.error(f"y must have shape ({len(inputs)},), not {np.shape(targets)}")
    return Source("feature arrays", map(Example, count(1), inputs, targets), "example")
