"""A network's functions, from named arrays to named arrays, each compiled when first wanted."""

from collections.abc import Callable

from aesara.compile import SharedVariable
from aesara.graph.basic import Constant, graph_inputs

from bilstm_theano.compiler.frontend.function import CompiledFunction, function
from bilstm_theano.compiler.frontend.fuse import fuse
from bilstm_theano.compiler.frontend.plain import compiling
from bilstm_theano.features.batches import Batch
from bilstm_theano.networks.network import Network

_Named = tuple[CompiledFunction, list[str], list[str]]  # with its inputs' and outputs' names


class CompiledNetwork:
    def __init__(self, network: Network, fused: bool = True, precision: str = "float32"):
        self.network, self.fused, self.precision = network, fused, precision
        self._functions: dict[str, _Named] = {}

    def __call__(self, name: str, batch: Batch) -> Batch:
        compiled, inputs, outputs = self._function(name)
        return dict(zip(outputs, compiled(*map(batch.get, inputs)), strict=True))

    def bound(self, name: str, batch: Batch) -> tuple[Callable[[], None], Batch]:
        """A call that reads these very arrays each time, and the outputs that it overwrites."""
        compiled, inputs, outputs = self._function(name)
        again, arrays = compiled.bound(*(batch[each] for each in inputs))
        return again, dict(zip(outputs, arrays, strict=True))

    def _function(self, name: str) -> _Named:
        with compiling:
            if name not in self._functions:
                self._functions[name] = self._compile(name)
        return self._functions[name]

    def _compile(self, name: str) -> _Named:
        """It reads only the inputs that its outputs depend on, so a batch needs no targets."""
        outputs = self.network.function(name)
        results = list(outputs.values())
        inputs = [v for v in graph_inputs(results) if not isinstance(v, Constant | SharedVariable)]
        compiled = function(
            inputs, fuse(results) if self.fused else results, precision=self.precision
        )
        return compiled, [each.name for each in inputs], list(outputs)
