"""The self-check: four measurements on a network's real graph.

The reference is always the plain scan, in float64.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from aesara.graph import Variable

from bilstm_theano import terminal
from bilstm_theano.analysis.faults import find_faults
from bilstm_theano.analysis.float64 import in_float64
from bilstm_theano.analysis.subjects import Subject, subject_of
from bilstm_theano.compiler.frontend.fuse import fuse, unfused
from bilstm_theano.debug.function import DebugFunction
from bilstm_theano.debug.probes import Probe, find_probes, gradient_probes
from bilstm_theano.debug.values import Values
from bilstm_theano.features.batches import Batch

EXACT = 1e-9  # float64 against float64
ROUNDED = 1e-3  # float32 against float64; a wrong term costs 1e-2 or more
STEP = 1e-8  # of finite differences: near the root of float64's precision, as suits one side


@dataclass(frozen=True)
class Measurement:
    name: str
    error: float  # the largest; relative where the true value is above 1, and for gradients
    limit: float
    where: str  # the first variable past the limit, or else the worst

    @property
    def passed(self) -> bool:
        return self.error <= self.limit

    @property
    def verdict(self) -> str:
        return "ok" if self.passed else f"FAILED at {self.where}"


@dataclass(frozen=True, repr=False)
class Report:
    measurements: list[Measurement]
    faults: list[str]  # the likely causes of a failure
    unfused: list[str]  # scans that run without generated kernels, and why

    @property
    def passed(self) -> bool:
        return all(measurement.passed for measurement in self.measurements)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<check {'passed' if self.passed else 'failed'}>"

    def __str__(self) -> str:
        rows = [
            [one.name, one.verdict, f"{one.error:.1e}", f"{one.limit:.0e}"]
            for one in self.measurements
        ]
        table = terminal.table(["check", "result", "error", "limit"], rows, left_columns=2)
        return "\n".join([table, *map(terminal.printable, [*self.faults, *self.unfused])])


def check(network: Any, *, n_in: int | None = None, inputs: Sequence[Any] | None = None) -> Report:
    """Test a cell, layer, stack or trained model, print the errors, and return them.

    `network` may also be a function `(seq_x, mask) -> output` of your own; give its `n_in`.
    `inputs` are what a trained model is tried on; by default, random ones.
    """
    report = measure(subject_of(network, n_in, inputs))
    print(report)
    return report


def measure(subject: Subject) -> Report:
    outputs = [*subject.outputs.items(), ("loss", subject.loss)]
    roots = [variable for _, variable in outputs]
    probes = find_probes([*subject.inputs.items(), *outputs])
    results = [probe for probe in probes if probe.variable in roots and probe.is_float]
    loss = next(probe for probe in probes if probe.variable is subject.loss)

    twins = in_float64([probe.variable for probe in probes])
    exact = DebugFunction(subject.inputs, _replaced(probes, twins))
    reference = exact.compute(**subject.batch)
    singles = [exact.compute(**single) for single in subject.singles]
    with_junk = exact.compute(**_with_junk(subject, probes, reference))

    fused_roots = dict(zip(roots, fuse(roots), strict=True))
    gradients = gradient_probes(fused_roots[subject.loss], [], subject.params)
    fast = DebugFunction(subject.inputs, [*_replaced(results, fused_roots), *gradients])
    fused = fast.compute(**subject.batch)

    # Every variable is compared, so that a failure names the first one that went wrong.
    by_row = {name: _against_singles(name, reference, singles) for name in _batched(probes)}
    by_row[loss.name] = _error(reference[loss.name], sum(one[loss.name] for one in singles))
    by_junk = {name: _error(with_junk.real(name), reference.real(name)) for name in reference}
    by_kernel = {p.name: _error(fused.real(p.name), reference.real(p.name)) for p in results}
    exact_loss = DebugFunction(subject.inputs, _replaced([loss], twins))
    by_weight = _against_differences(
        lambda: float(exact_loss.compute(**subject.batch)[loss.name]),
        {probe.name: fused[probe.name] for probe in gradients},
        [twins[param] for _, param in subject.params],
    )
    judged = [probe.name for probe in results]
    measurements = [
        _measurement("batch against single sentences", by_row, EXACT, judged),
        _measurement("junk in the padding", by_junk, EXACT, judged),
        _measurement("gradients against finite differences", by_weight, ROUNDED, list(by_weight)),
        _measurement("fused against scan", by_kernel, ROUNDED, judged),
    ]
    masking_works = measurements[0].passed and measurements[1].passed
    return Report(
        measurements,
        [] if masking_works else find_faults(roots, probes, reference),
        [f"{scan.name} stays a scan: {scan.reason}" for scan in unfused(roots)],
    )


def _replaced(probes: Sequence[Probe], twins: Mapping[Variable, Variable]) -> list[Probe]:
    return [replace(probe, variable=twins[probe.variable]) for probe in probes]


def _measurement(
    name: str, errors: Mapping[str, float], limit: float, judged: Sequence[str]
) -> Measurement:
    error = max((errors[key] for key in judged if key in errors), default=0.0)
    past = (key for key in errors if errors[key] > limit)
    return Measurement(name, error, limit, next(past, max(errors, key=errors.__getitem__)))


def _error(got: np.ndarray, true: Any) -> float:
    if got.shape != np.shape(true):
        return np.inf
    with np.errstate(invalid="ignore"):
        errors = np.abs(got.astype(np.float64) - true) / np.maximum(1, np.abs(true))
    return float(np.max(np.nan_to_num(errors, nan=np.inf, posinf=np.inf), initial=0))


def _batched(probes: Sequence[Probe]) -> list[str]:
    masks = {probe.layout.mask for probe in probes}
    batched = [probe for probe in probes if "B" in probe.layout.axes and probe.is_float]
    return [probe.name for probe in batched if probe.variable not in masks]


def _against_singles(name: str, batch: Values, singles: Sequence[Values]) -> float:
    errors = []
    for row, single in enumerate(singles):
        got, true = batch.of_row(name, row), single.of_row(name, 0)
        errors.append(_error(got[tuple(map(slice, true.shape))], true))  # less unmasked padding
    return max(errors)


def _with_junk(subject: Subject, probes: Sequence[Probe], values: Values) -> Batch:
    rng = np.random.default_rng(0)
    names = {probe.variable: probe.name for probe in probes}
    batch = dict(subject.batch)
    for key, variable in subject.inputs.items():
        name = names[variable]
        if name in values.masks:
            batch[key] = array = np.array(batch[key])
            padding = ~values.masks[name]
            size = array[padding].shape
            is_float = array.dtype.kind == "f"  # if not it holds ids, and only real ones are safe
            junk = rng.normal(0, 3, size) if is_float else rng.choice(array[~padding].ravel(), size)
            array[padding] = junk
    return batch


def _against_differences(
    loss: Callable[[], float], gradients: Mapping[str, np.ndarray], weights: Sequence[Variable]
) -> dict[str, float]:
    """Along one random direction a weight, a slope is off by about the norm of the error."""
    rng = np.random.default_rng(0)
    norms = {name: float(np.linalg.norm(gradient)) for name, gradient in gradients.items()}
    floor = 1e-2 * max(1.0, *norms.values())  # below it, a float32 gradient is mostly rounding
    start, errors = loss(), {}
    for (name, gradient), weight in zip(gradients.items(), weights, strict=True):
        value = weight.get_value(borrow=True)
        direction = rng.standard_normal(value.shape)
        weight.set_value(value + STEP * direction, borrow=True)
        slope = (loss() - start) / STEP
        weight.set_value(value, borrow=True)
        error = abs(np.vdot(gradient, direction) - slope) / max(norms[name], abs(slope), floor)
        errors[name] = float(error) if np.isfinite(error) else np.inf
    return errors
