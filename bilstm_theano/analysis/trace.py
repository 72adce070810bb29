"""One HTML page that shows a model's gates and states for one input."""

import base64
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from bilstm_theano import notebook
from bilstm_theano.analysis.probed_input import ProbedInput
from bilstm_theano.data.examples import shorten
from bilstm_theano.debug.function import debug_function
from bilstm_theano.debug.values import Values
from bilstm_theano.heads.next_symbol import Continued
from bilstm_theano.heads.outputs import Generated
from bilstm_theano.recurrent.layer import Recurrent
from bilstm_theano.tasks.task import Task


@dataclass(frozen=True)
class Steps:
    """The columns beside a heat map. Those that a task lacks are empty."""

    tokens: list[str]
    predictions: list[str]
    confidences: list[float]
    attention: list[float]  # of attention pooling


@dataclass(frozen=True)
class ScanTrace:
    name: str
    backward: bool
    steps: Steps
    units: list[int]  # the most important first
    maps: dict[str, np.ndarray]  # each (T, n_h), with its columns in the order of `units`


@dataclass(frozen=True)
class Attention:
    inputs: list[str]
    outputs: list[str]
    shares: np.ndarray  # (U, T)


@dataclass(frozen=True)
class Trace:
    model: str
    text: str
    answer: str | None  # a label or a whole output
    probability: float | None
    attention: Attention | None
    scans: list[ScanTrace]

    def html(self) -> str:
        """A page that needs nothing else, and in which the user's text stays text."""
        source = files(__package__).joinpath("trace.html").read_text(encoding="utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        packed = [
            {"units": scan.units, "maps": list(map(_base64, scan.maps.values()))}
            for scan in self.scans
        ]
        return template.render(trace=self, packed=packed)

    def _repr_html_(self) -> str:
        return notebook.frame(self.html(), height=640)

    def save(self, path: str | Path) -> None:
        Path(path).write_text(self.html(), encoding="utf-8", errors="replace")


def trace(model: Any, given: Any) -> Trace:
    """What a trained model does with one input: a text, tokens, an array or a condition."""
    task: Task = model.task
    example, graph = ProbedInput.of(task, given), task.network.graph(training=False)
    debug = debug_function(graph.inputs, graph.outputs, loss=graph.loss, gradients=[])
    values = debug.compute(**example.batch)
    scans = [
        _scan_trace(layer, direction, values, example)
        for layer in task.network.layers
        for direction in layer.directions
    ]
    attention = None
    if values.axes.get("attention") == ("U", "B", "T"):
        attention = Attention(example.reads["T"], example.predicts["U"], values["attention"][:, 0])
    text = given if isinstance(given, str) else f"an input of shape {np.shape(given)}"
    model_name = f"{task.name} model · {task.network.layers[0].cell.name} cell"
    return Trace(model_name, text, *_answer(example.record), attention, scans)


def _scan_trace(
    layer: Recurrent, direction: str, values: Values, example: ProbedInput
) -> ScanTrace:
    name = f"{layer.name}.{direction}"
    output = f"{name}.{layer.cell.states[-1]}"
    # To first order, this is how much the loss would change at each step without the unit.
    importance = np.abs(values[output] * values[f"grad.{output}"]).sum(axis=(0, 1))  # (n_h,)
    units = np.argsort(-importance, kind="stable")
    maps = {
        key.removeprefix(f"{name}."): array[:, 0, units]
        for key, array in values.items()
        if key.startswith(f"{name}.") and array.shape == values[output].shape
    }
    steps = _steps(values.axes[output][0], values, example)
    return ScanTrace(name, direction == "backward", steps, units.tolist(), maps)


def _steps(axis: str, values: Values, example: ProbedInput) -> Steps:
    predictions, confidences, attention = example.predicts.get(axis, []), [], []
    if predictions and "losses" in values:
        confidences = np.exp(-values["losses"][:, 0]).tolist()
    elif predictions:
        # dLoss/dlogits is the probabilities less 1 at the answer; under a CRF, the marginals.
        confidences = np.clip(1 + values["grad.logits"][:, 0].min(axis=1), 0, 1).tolist()
    if values.axes.get("attention") == (axis, "B"):
        attention = values["attention"][:, 0].tolist()
    return Steps(example.reads[axis], predictions, confidences, attention)


def _answer(record: Any) -> tuple[str | None, float | None]:
    if isinstance(record, Generated):
        return record.text, record.probability
    if isinstance(record, Continued):
        return record.text, None
    if not hasattr(record, "label"):  # numbers
        return shorten(record.as_text(), 200), None
    return record.label, record.probability


def _base64(array: np.ndarray) -> str:
    return base64.b64encode(array.astype("<f4").tobytes()).decode("ascii")
