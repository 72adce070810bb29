"""A whole network: a bottom that reads the input, and a top for each head."""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

from aesara.tensor import TensorVariable as Tensor

from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.networks.feed import Feed, Graph
from bilstm_theano.networks.weights import Weights
from bilstm_theano.recurrent.layer import Recurrent

Tensors = dict[str, Tensor]


class Bottom(Protocol):
    layers: list[Recurrent]

    def __call__(self, feed: Feed) -> Any: ...


class Top:
    # Its methods that prediction may run. Each takes what `__call__` does, and gives `Tensors`.
    functions: ClassVar[tuple[str, ...]] = ("predict",)
    carries: ClassVar[bool] = False  # its rows are windows of one long input
    layers: Sequence[Recurrent] = ()

    def __call__(self, feed: Feed, encoded: Any) -> tuple[Tensor, Tensors]:
        """The loss, summed over the batch, and the outputs worth looking at."""
        raise NotImplementedError


class Network:
    def __init__(self, weights: Weights, options: ModelOptions, bottom: Bottom, tops: list[Top]):
        self.params, self.options, self.bottom, self.tops = weights.params, options, bottom, tops
        # In the order they run; not the one that spells words.
        self.layers = [*bottom.layers, *(layer for top in tops for layer in top.layers)]
        self.functions = list(dict.fromkeys(name for top in tops for name in top.functions))
        self.carries = any(top.carries for top in tops)
        self.functions += ["start", "stream"] if self.carries else []

    def graph(self, training: bool) -> Graph:
        """A new graph over the weights. Only training has dropout and label smoothing."""
        dropout, smoothing = self.options.dropout, self.options.label_smoothing
        feed = Feed(dropout, smoothing, True, self.carries) if training else Feed()
        encoded = self.bottom(feed)
        (loss, outputs), *others = (top(feed, encoded) for top in self.tops)
        for other_loss, other_outputs in others:
            loss, outputs = loss + other_loss, outputs | other_outputs
        return feed.graph(loss, outputs)

    def function(self, name: str) -> Tensors:
        """The outputs of one of `functions`, from every top that has it.

        "stream" is "predict" for one more position, from the states that it last gave, and "start"
        gives the first ones. In a network that carries states, all but "predict" read on so.
        """
        streams = name in ("start", "stream")
        feed, outputs = Feed(reads_on=streams or (self.carries and name != "predict")), Tensors()
        encoded, method = self.bottom(feed), "predict" if streams else name
        for top in self.tops:
            if method in top.functions:
                outputs |= getattr(top, method)(feed, encoded)
        if name == "start":
            return feed.starts
        return outputs | feed.carried if feed.reads_on else outputs
