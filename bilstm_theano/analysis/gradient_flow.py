"""How the size of dLoss/dh_t changes with the distance from the loss."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bilstm_theano import terminal
from bilstm_theano.analysis.probed_input import ProbedInput
from bilstm_theano.cell_names import BUILT_IN
from bilstm_theano.debug.function import debug_function
from bilstm_theano.errors import UserError
from bilstm_theano.networks.basics import cross_entropy
from bilstm_theano.plotting import picture
from bilstm_theano.recurrent.finding import built_in_cell, own_cell
from bilstm_theano.recurrent.layer import Recurrent
from bilstm_theano.tasks.task import Task

_SIZE, _SENTENCES = 32, 16
_MOST_LABELS, _TABLE_COLUMNS = 40, 7
_KEEPS = {"lstm": 1, "gru": -1}  # gate 1 is f, which keeps the state, or z, which replaces it


@dataclass(frozen=True)
class Flow:
    """One scan's curves."""

    name: str
    norms: dict[float, np.ndarray]  # by the scale of the recurrent weights; each (T,)
    tokens: list[str] | None = None  # what the scan reads; if None, the axis is distance
    source: int | None = None  # the step whose prediction the loss is about


def flow_in_cells(
    scales: Sequence[float] | None, length: int, gate_bias: float, cell: str | None = None
) -> list[Flow]:
    """Untrained cells on random inputs, with a loss on the last step.

    U is drawn from N(0, scale² / n_h), so that its largest eigenvalue is about `scale`.
    `gate_bias` leans the gates towards keeping the state. A user's cell is as training starts it.
    """
    flows = []
    for title in [cell] if cell else reversed(BUILT_IN):
        rng = np.random.default_rng(0)
        if own := own_cell(title):
            own.check_sizes(_SIZE, _SIZE)
            layer = Recurrent(own, _SIZE, _SIZE)
            layer.initialize(rng)
        else:
            layer = Recurrent(built_in_cell(title), _SIZE, _SIZE, initialize_range=0.1)
            weights = layer.get_weights()
            weights["U_s"] = rng.normal(0, _SIZE**-0.5, weights["U_s"].shape)
            weights["b_s"][:, 1:2] += gate_bias * _KEEPS.get(title, 0)
            layer.set_weights(weights)
        name = f"grad.{layer.name}.forward.{layer.cell.states[-1]}"
        debug = layer.debug_function(names=name, gradients=True, loss=_last_step)
        x, mask = (
            rng.normal(size=(length + 1, _SENTENCES, _SIZE)),
            np.ones((length + 1, _SENTENCES)),
        )
        norms = {}
        for scale in scales or ([1] if layer.U_s is None else [0.5, 1, 2, 4]):
            with _scaled([layer], scale):
                norms[scale] = _norms(debug.compute(x, mask)[name])[::-1]
        flows.append(Flow(own.name if own else title.upper(), norms))
    return flows


def flow_in_model(
    model: Any, given: Any, scales: Sequence[float] | None, at: int | None
) -> list[Flow]:
    """A trained model on one input. The loss is that of its own label, or its answer at one step.

    By default that step is a tagger's middle token, and a decoder's last symbol.
    """
    task: Task = model.task
    example, graph = ProbedInput.of(task, given), task.network.graph(training=False)
    loss, sources = graph.loss, {}
    if at is not None and not example.predicts:
        raise UserError("--at picks a tag or an output symbol; a classifier has one label")
    for axis, answers in example.predicts.items():
        step = at if at is not None else len(answers) // 2 if axis == "T" else len(answers) - 1
        if not 0 <= step < len(answers):
            raise UserError(f"--at must be from 0 to {len(answers) - 1} for this input, not {step}")
        targets = graph.inputs["tags" if "tags" in graph.inputs else "targets"]  # (B, T)
        loss = cross_entropy(graph.outputs["logits"][step], targets[:, step]).sum()
        sources[axis] = step
    names = {
        f"{layer.name}.{direction}": f"grad.{layer.name}.{direction}.{layer.cell.states[-1]}"
        for layer in task.network.layers
        for direction in layer.directions
    }
    debug = debug_function(graph.inputs, [], names=[*names.values()], loss=loss, gradients=[])
    runs = {}
    for scale in scales or ([1] if task.network.layers[0].U_s is None else [0.5, 1, 2]):
        with _scaled(task.network.layers, scale):
            runs[scale] = values = debug.compute(**example.batch)
    flows = []
    for scan, name in names.items():
        axis = values.axes[name][0]
        norms = {scale: _norms(run[name]) for scale, run in runs.items()}
        flows.append(Flow(scan, norms, example.reads[axis], sources.get(axis)))
    return flows


def flow_table(flows: Sequence[Flow]) -> str:
    """Each scan's norms at a few evenly spaced steps."""
    tables = []
    for flow in flows:
        count = len(next(iter(flow.norms.values())))
        steps = np.unique(np.linspace(0, count - 1, _TABLE_COLUMNS).round().astype(int))
        header = [flow.tokens[t] if flow.tokens else f"{t} back" for t in steps]
        rows = [
            [f"  scale {scale:g}", *(f"{norm:.1e}" if norm else "0" for norm in norms[steps])]
            for scale, norms in flow.norms.items()
        ]
        tables.append(terminal.table([flow.name, *header], rows))
    return "\n\n".join(tables)


def plot_flows(flows: Sequence[Flow], path: str | Path) -> None:
    columns = min(len(flows), 2 if flows[0].tokens else 3)
    rows = -(-len(flows) // columns)
    with picture(path, 9, 3.2 * rows) as figure:
        panels = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
        for flow, panel in zip(flows, panels, strict=False):
            for scale, norms in flow.norms.items():
                drawable = np.where(np.isfinite(norms) & (norms > 0), norms, np.nan)
                panel.plot(drawable, marker="." if flow.tokens else "", label=f"{scale:g}")
            panel.set(title=flow.name, yscale="log", xlim=(-0.5, len(norms) - 0.5))
            panel.yaxis.set_major_formatter("{x:g}")
            panel.yaxis.set_minor_formatter("")
            panel.grid(axis="y", alpha=0.3)
            if flow.tokens and len(flow.tokens) <= _MOST_LABELS:
                rotation = 60 if max(map(len, flow.tokens)) > 2 else 0
                panel.set_xticks(range(len(flow.tokens)), flow.tokens, rotation=rotation)
            else:
                panel.set_xlabel("position" if flow.tokens else "steps back from the loss")
            if flow.source is not None:
                panel.axvline(flow.source, color="grey", linestyle=":")
        for spare in panels[len(flows) :]:
            spare.remove()
        figure.supylabel("‖dLoss/dh‖", fontsize="medium")
        lines, labels = panels[0].get_legend_handles_labels()
        figure.legend(lines, labels, title="scale of U", loc="outside right center")


def _last_step(output: Any) -> Any:
    """A loss whose gradient by the last state has norm 1."""
    return output[-1].sum() * np.float32(_SIZE**-0.5)


def _norms(gradient: np.ndarray) -> np.ndarray:
    """(T, B, n_h) to (T,): the median over sentences, since one may explode alone."""
    return np.median(np.linalg.norm(gradient.astype(np.float64), axis=2), axis=1)


@contextmanager
def _scaled(layers: Sequence[Recurrent], scale: float) -> Iterator[None]:
    weights = [layer.U_s for layer in layers if layer.U_s is not None]
    if scale != 1 and not weights:
        raise UserError("the cell has no weight called U to scale")
    originals = [weight.get_value(borrow=True) for weight in weights]
    try:
        for weight, original in zip(weights, originals, strict=True):
            weight.set_value(original * np.float32(scale), borrow=True)
        yield
    finally:
        for weight, original in zip(weights, originals, strict=True):
            weight.set_value(original, borrow=True)
