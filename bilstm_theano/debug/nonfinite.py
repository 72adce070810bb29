"""Where a NaN or an infinity began."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from aesara.tensor import TensorVariable

from bilstm_theano.debug.function import DebugFunction, Variables, by_name
from bilstm_theano.debug.probes import Probe, find_probes, gradient_probes
from bilstm_theano.debug.values import Values


@dataclass(frozen=True)
class NonFinite:
    variable: str
    step: int | None  # from 0, in the order of the input; None if the variable has no time axis
    row: int | None  # of the batch; None if no row is at fault more than another


def first_nonfinite(
    inputs: Variables, loss: TensorVariable, params: Variables, batch: Mapping[str, np.ndarray]
) -> NonFinite | None:
    """The first variable that is not finite, forward and then backward. `loss` is not fused."""
    probes = find_probes([("loss", loss)])
    if found := _first(probes, DebugFunction(inputs, probes).compute(**batch), direction=1):
        return found
    gradients = gradient_probes(loss, probes[::-1], by_name(params, "weight"))
    return _first(gradients, DebugFunction(inputs, gradients).compute(**batch), direction=-1)


def _first(probes: Sequence[Probe], values: Values, direction: int) -> NonFinite | None:
    origins = []
    # Within a scan the fault spreads to every variable, so the earliest step decides.
    for _, group in groupby(probes, key=lambda probe: probe.scan or probe.name):
        found = [(probe, _locate(probe, values, probe.order * direction)) for probe in group]
        timed = [((at.step or 0) * probe.order * direction, at) for probe, at in found if at]
        if timed:
            origins.append(min(timed, key=lambda pair: pair[0])[1])
    # A variable that no one sentence owns, such as a word's spelling, shows in the rows it reaches.
    row = next((origin.row for origin in origins if origin.row is not None), None)
    return replace(origins[0], row=row) if origins else None


def _locate(probe: Probe, values: Values, order: int) -> NonFinite | None:
    places = np.argwhere(~np.isfinite(values[probe.name]))  # (places, axes)
    if not len(places):
        return None
    axes = values.axes[probe.name]
    time = 0 if probe.scan else next((axes.index(axis) for axis in "UT" if axis in axes), None)
    place = places[0 if time is None else np.argmin(order * places[:, time])]
    step = None if time is None else int(place[time])
    return NonFinite(probe.name, step, int(place[axes.index("B")]) if "B" in axes else None)
