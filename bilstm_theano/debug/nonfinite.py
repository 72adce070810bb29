"""Where a NaN or an infinity began."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from aesara.tensor import TensorVariable

from bilstm_theano.debug.function import DebugFunction, Variables, by_name
from bilstm_theano.debug.probes import Probe, find_probes, state_gradients, weight_gradients
from bilstm_theano.debug.values import Values


@dataclass(frozen=True)
class NonFinite:
    variable: str
    step: int | None  # from 0, in the order of the input; None if the variable has no time axis
    row: int | None  # of the batch; None if the variable has no batch axis


def first_nonfinite(
    inputs: Variables, loss: TensorVariable, params: Variables, batch: Mapping[str, np.ndarray]
) -> NonFinite | None:
    """The first variable that is not finite, forward and then backward. `loss` is not fused."""
    probes = find_probes([("loss", loss)])
    if found := _first(probes, DebugFunction(inputs, probes).compute(**batch), direction=1):
        return found
    states = [probe for probe in probes if probe.state_index is not None]
    gradients = state_gradients(loss, states)[::-1]
    gradients += weight_gradients(loss, by_name(params, "weight"))
    return _first(gradients, DebugFunction(inputs, gradients).compute(**batch), direction=-1)


def _first(probes: Sequence[Probe], values: Values, direction: int) -> NonFinite | None:
    # Within a scan the fault spreads to every variable, so the earliest step decides.
    for _, group in groupby(probes, key=lambda probe: probe.scan or probe.name):
        found = [(probe, _locate(probe, values, probe.order * direction)) for probe in group]
        timed = [((at.step or 0) * probe.order * direction, at) for probe, at in found if at]
        if timed:
            return min(timed, key=lambda pair: pair[0])[1]
    return None


def _locate(probe: Probe, values: Values, order: int) -> NonFinite | None:
    places = np.argwhere(~np.isfinite(values[probe.name]))  # (places, axes)
    if not len(places):
        return None
    axes = values.axes[probe.name]
    time = next((k for k, axis in enumerate(axes) if axis.startswith("T")), None)
    place = places[0 if time is None else np.argmin(order * places[:, time])]
    step = None if time is None else int(place[time])
    return NonFinite(probe.name, step, int(place[axes.index("B")]) if "B" in axes else None)
