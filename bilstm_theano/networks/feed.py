"""A graph's inputs, declared as the network asks for them."""

from dataclasses import dataclass

from aesara import tensor
from aesara.tensor import TensorVariable as Tensor

from bilstm_theano.compiler.frontend.dropout import Dropout
from bilstm_theano.debug.naming import named
from bilstm_theano.recurrent.layer import Recurrent, Run


@dataclass(frozen=True)
class Graph:
    """A network as plain scans. A batch holds an array for each input, and perhaps more."""

    inputs: dict[str, Tensor]
    loss: Tensor  # summed over the batch's examples
    outputs: dict[str, Tensor]
    carried: dict[str, Tensor]  # what some of the inputs should be in the batch that reads on


class Feed:
    """Collects one graph's inputs, and applies the regularisers, which are off by default.

    If it `reads_on`, each row goes on from the states that the batch holds for it.
    """

    def __init__(
        self,
        dropout: float = 0.0,
        label_smoothing: float = 0.0,
        is_training: bool = False,
        reads_on: bool = False,
    ):
        self.dropout, self.label_smoothing, self.is_training = dropout, label_smoothing, is_training
        self.reads_on = reads_on
        self.inputs: dict[str, Tensor] = {}
        self.starts: dict[str, Tensor] = {}  # of each state that is an input, (1, ...)
        self.carried: dict[str, Tensor] = {}  # each state after the batch, (B, ...)
        self._dropouts = 0

    def input(self, name: str, dtype: str, axes: str, mask: str | None = None) -> Tensor:
        """The array that a batch holds under `name`. `mask` names the input that masks it."""
        if name not in self.inputs:
            variable = tensor.TensorType(dtype, [None] * len(axes.split()))()
            self.inputs[name] = named(variable, name, axes, self.inputs[mask] if mask else None)
        return self.inputs[name]

    def mask(self, name: str, axes: str = "B T") -> "Padded":
        """Declare a mask, and with it the sequences that share it."""
        return Padded(self, name, axes)

    def state(self, name: str, start: Tensor) -> Tensor:
        """What `carried[name]` was after the last batch. Before the first, it is `start`."""
        self.starts[name] = start
        return self.input(name, start.dtype, "B" + " n" * (start.ndim - 1))

    def run(self, layer: Recurrent, x: Tensor, mask: Tensor) -> Run:
        """A layer over the batch, from its own first states unless the batch reads on."""
        starts = layer.first_states(tensor.constant(1, dtype="int64")) if self.reads_on else {}
        initial = {key: self.state(f"{layer.name}.{key}", start) for key, start in starts.items()}
        run = layer.run(x, mask, initial)
        self.carried |= {f"{layer.name}.{key}": state for key, state in run.final.items()}
        return run

    def drop(self, x: Tensor) -> Tensor:
        """Dropout, with noise that depends only on the batch's seed."""
        if not self.dropout:
            return x
        self._dropouts += 1
        return Dropout(self.dropout)(x, self.input("seed", "int64", "") + self._dropouts)

    def graph(self, loss: Tensor, outputs: dict[str, Tensor]) -> Graph:
        carried = self.carried if self.reads_on else {}
        return Graph(self.inputs, named(loss, "loss", ""), outputs, carried)


class Padded:
    """Inputs that arrive as (B, T, ...) under one mask, and are turned to (T, B, ...)."""

    def __init__(self, feed: Feed, mask: str, axes: str):
        self.feed, self._mask_name, self._axes = feed, mask, axes.split()
        turned = feed.input(mask, "float32", axes).dimshuffle(1, 0)
        self.mask = named(turned, f"{mask}.T", " ".join(self._axes[::-1]))  # (T, B)

    def ids(self, name: str) -> Tensor:
        return self._turned(name, "int32", self._axes)  # (T, B)

    def vectors(self, name: str, axis: str = "n_in") -> Tensor:
        return self._turned(name, "float32", [*self._axes, axis])  # (T, B, n_in)

    def _turned(self, name: str, dtype: str, axes: list[str]) -> Tensor:
        given = self.feed.input(name, dtype, " ".join(axes), self._mask_name)
        order = [1, 0, *range(2, len(axes))]
        turned_axes = " ".join(axes[axis] for axis in order)
        return named(given.dimshuffle(*order), f"{name}.T", turned_axes, self.mask)
