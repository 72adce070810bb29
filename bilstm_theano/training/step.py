"""One step of training: a single compiled call, or under MPI one on each side of the exchange."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from aesara import tensor

from bilstm_theano.compiler.frontend.function import function
from bilstm_theano.compiler.frontend.fuse import fuse, unfused
from bilstm_theano.networks.network import Network
from bilstm_theano.training.gradients import Rows, gradients_of, merged
from bilstm_theano.training.optimizers import OPTIMIZERS
from bilstm_theano.training.ranks import Ranks
from bilstm_theano.training.train_options import TrainOptions


class TrainingStep:
    """Changes the network's weights in place. If it raises FloatingPointError, it has not."""

    def __init__(self, network: Network, options: TrainOptions, ranks: Ranks, fused: bool):
        graph, params = network.graph(training=True), list(network.params.values())
        results = [graph.loss, *graph.carried.values()]
        loss, *carried = fuse(results) if fused else results
        self.reached: dict[str, np.ndarray] = {}  # the carried states after the last batch
        self._carried = list(graph.carried)
        self.left_unfused = unfused(loss) if fused else []
        self._names, self._ranks, self._params = list(graph.inputs), ranks, params
        share, lr = tensor.fscalars("share", "lr")  # the first is each example's
        inputs, rule = [*graph.inputs.values(), share], OPTIMIZERS[options.optimizer]
        optimizer = partial(rule, clip=options.clip, weight_decay=options.weight_decay)
        compiled = partial(function, precision=options.precision, on_unused_input="ignore")
        if ranks.size == 1:
            updates = optimizer(share * loss, params, lr)
            self._whole = compiled([*inputs, lr], [loss, *carried], updates=updates)
        else:
            gradients = list(map(merged, gradients_of(share * loss, params), params))
            self._is_table = [isinstance(each, Rows) for each in gradients]
            given = [
                Rows(*(v.type() for v in g)) if isinstance(g, Rows) else g.type() for g in gradients
            ]
            updates = optimizer(given, params, lr)
            self._gradients = compiled(inputs, [loss, *_flat(gradients), *carried])
            self._update = function([*_flat(given), lr], updates=updates)

        names = {param: name for name, param in network.params.items()}
        moments = [each for each in updates if hasattr(each.tag, "param")]
        self.moments = {f"{m.name}/{names[m.tag.param]}": m.get_value(borrow=True) for m in moments}
        self._counts = [each for each in updates if each.name == "count" and each not in names]

    def go_on_from(self, step: int) -> None:
        for count in self._counts:
            count.set_value(step)

    def __call__(self, batch: Mapping[str, np.ndarray] | None, n_examples: int, lr: float) -> float:
        """The summed loss of `n_examples`, of which `batch` holds this rank's, if it has any."""
        share, rate = np.array(1 / n_examples, np.float32), np.array(lr, np.float32)
        arrays = [] if batch is None else [batch[name] for name in self._names]
        if self._ranks.size == 1:
            return float(*self._less_states(self._whole(*arrays, share, rate)))
        self.reached = {}
        own, *gradients = (
            self._less_states(self._gradients(*arrays, share)) if arrays else self._zeros()
        )
        loss = self._ranks.total(float(own))
        if not np.isfinite(loss):
            raise FloatingPointError
        are_rows = [is_table for is_table in self._is_table for _ in range(1 + is_table)]
        self._update(*self._ranks.total_gradients(gradients, are_rows), rate)
        return loss

    def _less_states(self, results: list[np.ndarray]) -> list[np.ndarray]:
        count = len(results) - len(self._carried)
        self.reached = dict(zip(self._carried, results[count:], strict=True))
        return results[:count]

    def _zeros(self) -> list[np.ndarray]:
        """The loss and gradients of no examples."""
        zeros: list[np.ndarray] = [np.zeros(())]
        for param, is_table in zip(self._params, self._is_table, strict=True):
            like = param.get_value(borrow=True)
            zeros += [np.empty(0, np.int64), like[:0]] if is_table else [np.zeros_like(like)]
        return zeros


def _flat(gradients: list) -> list:
    return [part for each in gradients for part in (each if isinstance(each, Rows) else [each])]
