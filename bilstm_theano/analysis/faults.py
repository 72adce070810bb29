"""Naming the classic faults of a masked scan, once a check has shown that something is wrong."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from aesara.graph import Variable
from aesara.graph.basic import ancestors

from bilstm_theano.debug import scans
from bilstm_theano.debug.probes import Probe
from bilstm_theano.debug.values import Values


def find_faults(outputs: Sequence[Variable], probes: Sequence[Probe], values: Values) -> list[str]:
    """A sentence for each fault. `values` holds the probes for a padded batch."""
    faults: list[str] = []
    states = [probe for probe in probes if probe.state]
    for _, group in groupby(states, key=lambda probe: probe.scan):
        faults += _mask_faults(list(group), values)
    if any(map(_mixes_time_orders, ancestors(outputs))) or any(map(_runs_backward, outputs)):
        faults.append("backward output not turned back: take `[::-1]` of it after the scan")
    return faults


def _mask_faults(states: Sequence[Probe], values: Values) -> Iterator[str]:
    first = states[0]
    scan_name = first.name.rpartition(".")[0]
    if first.name not in values.masks:
        yield f"no mask: the scan {scan_name} has no (T, B) sequence of 0 and 1"
        return
    if first.order == scans.BACKWARD != scans.time_order(scans.mask_sequence(first.scan)):
        yield f"mask not reversed: the scan {scan_name} reads its input backward, its mask forward"
    for state in states:
        steps = values[state.name][:: state.order]
        padding = ~values.masks[state.name][:: state.order]
        if not np.array_equal(steps[1:][padding[1:]], steps[:-1][padding[1:]], equal_nan=True):
            name = state.name.rpartition(".")[2]
            yield f"mask left off {name}: {state.name} changes on padding, where it must stay"


def _mixes_time_orders(variable: Variable) -> bool:
    orders = set(map(scans.time_order, scans.aligned_inputs(variable)))
    return {scans.FORWARD, scans.BACKWARD} <= orders


def _runs_backward(variable: Variable) -> bool:
    return scans.time_order(variable) == scans.BACKWARD
