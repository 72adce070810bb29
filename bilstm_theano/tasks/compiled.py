"""Functions from named arrays to named arrays, for prediction."""

from collections.abc import Callable

from aesara.compile import SharedVariable
from aesara.graph.basic import Constant, graph_inputs
from aesara.tensor import TensorVariable as Tensor

from bilstm_theano.features.encoding import Batch
from bilstm_theano.fusion.function import function
from bilstm_theano.fusion.fuse import fuse

Compiled = Callable[[Batch], Batch]


def compile_named(outputs: dict[str, Tensor], use_fusion: bool) -> Compiled:
    """It reads only the inputs that these outputs depend on, so a batch needs no targets."""
    results = list(outputs.values())
    inputs = [v for v in graph_inputs(results) if not isinstance(v, Constant | SharedVariable)]
    compiled = function(inputs, fuse(results) if use_fusion else results)

    def run(batch: Batch) -> Batch:
        return dict(zip(outputs, compiled(*(batch[v.name] for v in inputs)), strict=True))

    return run
