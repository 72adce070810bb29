"""A compiled function that returns a graph's intermediates, and prints their shapes and values."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

import aesara
import numpy as np
from aesara.graph import Variable
from aesara.tensor import TensorVariable

from bilstm_theano.compiler.frontend.function import function
from bilstm_theano.compiler.frontend.fuse import fuse
from bilstm_theano.compiler.frontend.rebuild import in_pickling_order
from bilstm_theano.compiler.stages import kernel_source
from bilstm_theano.debug.probes import Probe, find_probes, gradient_probes
from bilstm_theano.debug.values import Values
from bilstm_theano.errors import UserError

Variables: TypeAlias = Variable | Sequence[Variable] | Mapping[str, Variable]


class DebugFunction:
    """Takes the graph's inputs, in order or by name."""

    def __init__(
        self,
        inputs: Variables,
        probes: Sequence[Probe],
        *,
        outputs: Sequence[Variable] = (),  # of the network itself, which the probes look into
        values: bool = False,
    ):
        pairs = by_name(inputs, "input")
        self.input_names = [name for name, _ in pairs]
        self.probes = list(probes)
        self.outputs = list(outputs)
        self.lists_values = values
        masks = [probe.layout.mask for probe in probes if probe.layout.mask is not None]
        self._variables = list(dict.fromkeys([*(probe.variable for probe in probes), *masks]))
        self._compiled = function(
            [variable for _, variable in pairs],
            self._variables,
            allow_input_downcast=True,
            on_unused_input="ignore",
        )

    def __call__(self, *arrays: Any, **named_arrays: Any) -> Values:
        """Print the table, and return the arrays by name."""
        values = self.compute(*arrays, **named_arrays)
        listings = [values.listing(name) for name in values if self.lists_values]
        print(values.table(), *listings, sep="\n\n")
        return values

    def compute(self, *arrays: Any, **named_arrays: Any) -> Values:
        """The arrays by name, with nothing printed."""
        rest = self.input_names[len(arrays) :]
        if len(arrays) > len(self.input_names) or not all(name in named_arrays for name in rest):
            raise UserError(f"this debug function takes {', '.join(self.input_names)}")
        with np.errstate(all="ignore"):  # the table reports what is not finite
            results = self._compiled(*arrays, *(named_arrays[name] for name in rest))
        computed = dict(zip(self._variables, map(np.asarray, results), strict=True))
        values = Values()
        for probe in self.probes:
            mask = computed.get(probe.layout.mask)
            values.add(probe.name, computed[probe.variable], probe.layout.axes, mask)
        return values

    def __getstate__(self) -> dict[str, Any]:
        return {"_nodes": in_pickling_order([self.outputs, self._variables]), **vars(self)}

    def graph_text(self) -> str:
        """The network's symbolic graph, with each scan's step below it."""
        return aesara.dprint(self.outputs, file="str")

    def kernel_source(self) -> str:
        """The Python that `fuse` generates for the network's scans."""
        return kernel_source(fuse(self.outputs))


def debug_function(
    inputs: Variables,
    outputs: Variables,
    *,
    names: str | Sequence[str] | None = None,
    extra: Variables = (),
    gradients: Variables | None = None,
    loss: TensorVariable | None = None,
    values: bool = False,
) -> DebugFunction:
    """Compile a function that shows every named variable behind `outputs`, before `fuse`.

    names: show only these. A name may be a pattern ("*.forward.*") or a last part ("h").
    extra: more variables to show.
    gradients: also show the gradient of `loss` by these weights, and by states and sequences.
    values: list the values too, below the table.
    """
    always = by_name(extra, "extra")
    wanted = [*by_name(outputs, "output"), *([] if loss is None else [("loss", loss)])]
    probes = find_probes([*wanted, *always])
    if gradients is not None:
        if loss is None:
            raise UserError("gradients need a loss: pass loss=, a scalar variable")
        probes += gradient_probes(loss, probes, by_name(gradients, "weight"))
    if names is not None:
        chosen = _chosen([probe.name for probe in probes], names)
        extras = {variable for _, variable in always}
        probes = [probe for probe in probes if probe.name in chosen or probe.variable in extras]
    return DebugFunction(inputs, probes, outputs=[output for _, output in wanted], values=values)


def by_name(variables: Variables, kind: str) -> list[tuple[str, Variable]]:
    """One variable, a list or a dict, as pairs. One with no name is called after its `kind`."""
    if isinstance(variables, Mapping):
        return list(variables.items())
    listed = [variables] if isinstance(variables, Variable) else variables
    return [(variable.name or kind, variable) for variable in listed]


def _chosen(known: Sequence[str], patterns: str | Sequence[str]) -> set[str]:
    chosen = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        matches = {n for n in known if fnmatchcase(n, pattern) or fnmatchcase(n, f"*.{pattern}")}
        if not matches:
            raise UserError(f"no variable is called {pattern!r}; the names are {', '.join(known)}")
        chosen |= matches
    return chosen
