"""Writing an output symbol by symbol, from a condition or from an encoded sequence.

Axes: U output time, N outputs being written. Training runs the decoder over whole outputs;
search runs the very same layers over one position, from the states that it has reached.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from aesara import tensor
from aesara.tensor import TensorVariable as Tensor
from aesara.tensor.special import log_softmax
from aesara.tensor.subtensor import advanced_inc_subtensor1, advanced_subtensor1

from bilstm_theano.debug.naming import named
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.networks.attention import Memory, attend, recall
from bilstm_theano.networks.basics import Dense, as_rows, cross_entropy, look_up, side_by_side
from bilstm_theano.networks.encoder import Encoder, Encoding
from bilstm_theano.networks.feed import Feed
from bilstm_theano.networks.network import Tensors, Top
from bilstm_theano.networks.weights import Weights

ONWARD = np.float32(3)  # a head start for the input symbol that follows the one just copied

States = dict[str, Tensor]  # each (N, ...): "decoder1.h" and so on, and any "condition"


@dataclass(frozen=True)
class Start:
    """What an input gives the decoder. States that are absent start as their cell says."""

    states: States
    memory: Memory | None = None


class Decoder(Top):
    """After an encoder, it has as many layers, each as wide as both directions, and attends.

    Attention follows the first layer's scan and feeds the layers above it. Each scan thus stays a
    plain recurrence, and upper layers remember what has been attended to.
    """

    functions = ("predict", "step", "losses")

    def __init__(self, weights: Weights, bottom: Any, n_symbols: int, options: ModelOptions):
        attends, copies, embedding = isinstance(bottom, Encoder), options.copy, options.embedding
        hidden, n_condition = (bottom.n_out, 0) if attends else (options.hidden, bottom.n_out)
        self.embedding, self.hidden = embedding, hidden
        self.table = weights.table("outputs.embeddings", n_symbols, embedding)
        sizes = [embedding + n_condition] + [hidden * (1 + attends)] * (options.layers - 1)
        self.layers = [
            weights.recurrent(f"decoder{number}", n_in, hidden, bidirectional=False)
            for number, n_in in enumerate(sizes, 1)
        ]
        self.sources = bottom.layers
        self.blend = Dense(weights, "attention.blend", 2 * hidden, hidden) if attends else None
        self.dense = Dense(weights, "symbol", hidden, n_symbols)
        self.copied = Dense(weights, "copied", hidden, embedding) if copies else None
        self.pointer = Dense(weights, "pointer", 2 * hidden, hidden) if copies else None
        self.keys = Dense(weights, "attention.keys", hidden, hidden) if attends else None

    def __call__(self, feed: Feed, encoded: Encoding | Tensor) -> tuple[Tensor, Tensors]:
        """Outputs: `logits` (U, B, V), `losses` (U, B), and with a memory `attention` (U, B, T)."""
        start, output = self._start(encoded), feed.mask("target_mask", "B U")
        places = output.vectors("previous_places", "T") if self.copied else None
        x, outputs, _ = self._run(feed, output.ids("previous"), places, output.mask, start)
        outputs["logits"] = named(self._logits(x), "logits", "U B V", output.mask)
        (real,) = output.mask.flatten().nonzero()
        if feed.is_training:  # Scoring every symbol is the dearest part, so padding is left out.
            logits = self._logits(advanced_subtensor1(as_rows(x), real))
        else:
            logits = advanced_subtensor1(as_rows(outputs["logits"]), real)
        losses = cross_entropy(logits, output.ids("targets").flatten()[real], feed.label_smoothing)
        zeros = tensor.zeros((output.mask.size,), "float32")
        losses = advanced_inc_subtensor1(zeros, losses, real).reshape(output.mask.shape)
        if self.copied:
            losses += _pointing_losses(outputs["pointer"], output.vectors("target_places", "T"))
        outputs["losses"] = named(losses, "losses", "U B", output.mask)
        return outputs["losses"].sum(), outputs

    def losses(self, feed: Feed, encoded: Encoding | Tensor) -> Tensors:
        return {"losses": self(feed, encoded)[1]["losses"]}

    def predict(self, feed: Feed, encoded: Encoding | Tensor) -> Tensors:
        """Every state that `step` takes, for each input, and any memory."""
        start = self._start(encoded)
        rows = next(iter(start.states.values())).shape[0]
        usual = {
            f"{layer.name}.{key}": state
            for layer in self.layers
            for key, state in layer.first_states(rows).items()
        }
        return usual | start.states | (start.memory._asdict() if start.memory else {})

    def step(self, feed: Feed, encoded: Encoding | Tensor) -> Tensors:
        """The states after one symbol, `log_p` (N, V), and any `pointer` (N, T) to copy by."""
        given = {
            name: tensor.TensorType("float32", [None] * like.ndim)(name)
            for name, like in self.predict(feed, encoded).items()
        }
        memory = [given.pop(name) for name in Memory._fields if name in given]
        # Parents are looked up here, so that their children share their products.
        previous, parents = tensor.ivector("previous"), tensor.lvector("parents")  # each (N,)
        given = {name: advanced_subtensor1(state, parents) for name, state in given.items()}
        start = Start(given, Memory(*memory) if memory else None)
        places = tensor.fmatrix("previous_places")[None] if self.copied else None
        mask = tensor.ones((1, previous.shape[0]), "float32")
        x, outputs, states = self._run(feed, previous[None, :], places, mask, start)
        pointer = {"pointer": outputs["pointer"][0]} if self.copied else {}
        return {
            "log_p": log_softmax(self._logits(as_rows(x)), axis=-1),
            **pointer,
            **given,
            **states,
        }

    def _start(self, encoded: Encoding | Tensor) -> Start:
        if self.keys is None:
            return Start({"condition": encoded})
        states = {
            f"{layer.name}.{key}": state
            for layer, source, final in zip(self.layers, self.sources, encoded.finals, strict=True)
            for key, state in final.items()
            if source.state_shapes[key] == layer.state_shapes[key]  # two matrices make no square
        }
        keys, values = (x.dimshuffle(1, 0, 2) for x in (self.keys(encoded.states), encoded.states))
        return Start(states, Memory(keys, values, encoded.text.mask.T))

    def _logits(self, x: Tensor) -> Tensor:
        return self.dense(x if self.blend is None else tensor.tanh(self.blend(x)))

    def _run(
        self, feed: Feed, previous: Tensor, places: Tensor | None, mask: Tensor, start: Start
    ) -> tuple[Tensor, Tensors, States]:
        """What symbols are scored from (U, N, n), any attention, and the final states."""
        x = look_up(self.table, previous, self.embedding)  # (U, N, embedding)
        onward = None
        if self.copied and start.memory is not None and places is not None:
            # New words share one vector, so only where they lie in the input tells them apart.
            shares = places / tensor.maximum(places.sum(axis=2, keepdims=True), 1)
            x += self.copied(recall(shares, start.memory))
            onward = side_by_side([tensor.zeros_like(places[:, :, :1]), places[:, :, :-1]]) * ONWARD
        x = feed.drop(x)
        if (condition := start.states.get("condition")) is not None:
            # The condition is the input of every step.
            x = side_by_side([x, mask[:, :, None] * condition[None, :, :]])
        outputs, final = {}, States()
        context: list[Tensor] = []
        for layer in self.layers:
            names = {key: f"{layer.name}.{key}" for key in layer.cell.states}
            initial = {
                key: start.states[name] for key, name in names.items() if name in start.states
            }
            run = layer.run(x, mask, initial)
            final |= {name: run.final[key] for key, name in names.items()}
            named(run.output, run.output.name, "U B n_out", mask)
            if start.memory is not None and not context:
                shares = attend(run.output, start.memory, self.hidden, onward)
                context = [named(recall(shares, start.memory), "context", "U B n_out", mask)]
                outputs["attention"] = named(shares, "attention", "U B T", mask)
            x = feed.drop(side_by_side([run.output, *context]))
        if self.pointer and start.memory is not None:
            shares = attend(self.pointer(x), start.memory, self.hidden, onward)
            outputs["pointer"] = named(shares, "pointer", "U B T", mask)
        return x, outputs, final


def _pointing_losses(pointer: Tensor, places: Tensor) -> Tensor:
    """(U, B), from two (U, B, T): a symbol that can be copied should have all the weight."""
    share = (pointer * places).sum(axis=2)  # (U, B)
    return -tensor.log(share + np.float32(1e-12)) * places.max(axis=2)
