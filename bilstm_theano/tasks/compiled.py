"""A network's functions, from named arrays to named arrays, each compiled when first wanted."""

from collections.abc import Callable

from aesara.compile import SharedVariable
from aesara.graph.basic import Constant, graph_inputs

from bilstm_theano.compiler.frontend.function import function
from bilstm_theano.compiler.frontend.fuse import fuse
from bilstm_theano.compiler.frontend.plain import compiling
from bilstm_theano.features.batches import Batch
from bilstm_theano.networks.network import Network


class CompiledNetwork:
    def __init__(self, network: Network, fused: bool = True):
        self.network, self.fused = network, fused
        self._functions: dict[str, Callable[[Batch], Batch]] = {}

    def __call__(self, name: str, batch: Batch) -> Batch:
        with compiling:
            if name not in self._functions:
                self._functions[name] = self._compile(name)
        return self._functions[name](batch)

    def _compile(self, name: str) -> Callable[[Batch], Batch]:
        """It reads only the inputs that its outputs depend on, so a batch needs no targets."""
        outputs = self.network.function(name)
        results = list(outputs.values())
        inputs = [v for v in graph_inputs(results) if not isinstance(v, Constant | SharedVariable)]
        compiled = function(inputs, fuse(results) if self.fused else results)
        names = [each.name for each in inputs]
        return lambda batch: dict(zip(outputs, compiled(*map(batch.get, names)), strict=True))
