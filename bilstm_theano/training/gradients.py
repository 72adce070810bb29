"""A network's loss and gradients, from one compiled function."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import aesara
import numpy as np
from aesara.compile import SharedVariable
from aesara.graph.basic import Apply, io_toposort
from aesara.tensor import TensorVariable
from aesara.tensor.subtensor import AdvancedSubtensor, AdvancedSubtensor1

from bilstm_theano.fusion.function import function
from bilstm_theano.fusion.fuse import fuse, unfused
from bilstm_theano.fusion.rows import add_rows
from bilstm_theano.networks.network import Network
from bilstm_theano.training.layout import Layout

Rows = tuple[np.ndarray, np.ndarray]  # ids (n,) and the gradient of each one's row (n, width)


@dataclass(frozen=True)
class Gradients:
    """Sums over a batch. A table has gradients only for the rows that were read, each once."""

    loss: float
    dense: np.ndarray  # flat, as in the layout
    sparse: dict[str, Rows]

    def norm(self) -> float:
        arrays = [self.dense, *(rows for _, rows in self.sparse.values())]
        squares = sum(float(np.vdot(array, array)) for array in arrays)
        if squares == np.inf:  # huge gradients can still be clipped, if they are finite
            squares = sum(float(np.square(array, dtype=np.float64).sum()) for array in arrays)
        return squares**0.5


class GradientFunction:
    def __init__(self, network: Network, fused: bool):
        graph = network.graph(training=True)
        loss = fuse(graph.loss) if fused else graph.loss
        self.left_unfused = unfused(loss) if fused else []
        self._inputs = list(graph.inputs)
        self._lookups = _table_lookups(loss, network.params)
        shapes = {
            name: param.get_value(borrow=True).shape for name, param in network.params.items()
        }
        self.layout = Layout(shapes, self._lookups)
        self._dense = np.empty(self.layout.dense_size, np.float32)
        self._slots = {name: np.empty(shapes[name][0], np.intp) for name in self._lookups}

        lookups = [node for nodes in self._lookups.values() for node in nodes]
        dense = [network.params[name] for name in self.layout.dense]
        targets = [*dense, *(node.out for node in lookups)]
        gradients = aesara.grad(loss, targets, disconnected_inputs="ignore")
        outputs = [loss, *gradients[: len(dense)]]
        for node, rows in zip(lookups, gradients[len(dense) :], strict=True):
            outputs += [node.inputs[1], rows]
        self._function = function(list(graph.inputs.values()), outputs, on_unused_input="ignore")

    def __call__(self, batch: Mapping[str, np.ndarray]) -> Gradients:
        """The result holds until the next call."""
        results = iter(self._function(*(batch[name] for name in self._inputs)))
        loss = float(next(results))
        np.concatenate([next(results).reshape(-1) for _ in self.layout.dense], out=self._dense)
        sparse = {
            name: self.merge_rows(name, [(next(results), next(results)) for _ in nodes])
            for name, nodes in self._lookups.items()
        }
        return Gradients(loss, self._dense, sparse)

    def zeros(self) -> Gradients:
        """The gradients of no examples."""
        sparse = {name: self.merge_rows(name, []) for name in self._lookups}
        return Gradients(0.0, np.zeros_like(self._dense), sparse)

    def merge_rows(self, table: str, parts: list[Rows]) -> Rows:
        """Add up the gradients of equal ids."""
        ids = np.concatenate([np.empty(0, np.intp), *(part[0] for part in parts)])
        # One position of each id wins its slot: np.unique without the sort.
        slots, positions = self._slots[table], np.arange(len(ids))
        slots[ids] = positions
        distinct = ids[slots[ids] == positions]
        slots[distinct] = positions[: len(distinct)]
        total = np.zeros((len(distinct), self.layout.shapes[table][1]), np.float32)
        for part_ids, rows in parts:
            add_rows(total, slots[part_ids], rows)
        return distinct, total


def _table_lookups(
    loss: TensorVariable, params: Mapping[str, SharedVariable]
) -> dict[str, list[Apply]]:
    """The matrices that are read only as `table[ids]`, if at all, with the nodes that do so."""
    readers = defaultdict(list)
    for node in io_toposort([], [loss]):
        for variable in node.inputs:
            readers[variable].append(node)
    return {
        name: readers[param]
        for name, param in params.items()
        if param.ndim == 2 and all(map(_is_lookup, readers[param]))
    }


def _is_lookup(node: Apply) -> bool:
    if not isinstance(node.op, AdvancedSubtensor | AdvancedSubtensor1) or len(node.inputs) != 2:
        return False
    ids = node.inputs[1]
    return ids.ndim == 1 and "int" in ids.dtype
