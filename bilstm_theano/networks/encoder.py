"""From words or feature vectors to a state per position."""

from dataclasses import dataclass
from typing import Protocol

from aesara.tensor import TensorVariable as Tensor

from bilstm_theano.debug.naming import named
from bilstm_theano.networks.basics import look_up, side_by_side
from bilstm_theano.networks.feed import Feed, Padded
from bilstm_theano.networks.weights import Weights
from bilstm_theano.recurrent.layer import States

CHARACTER_EMBEDDING = 32
CHARACTER_HIDDEN = 32


class Embedding:
    """A vector per id of the input `name`. A `gain` makes them longer, and quicker to learn."""

    def __init__(self, weights: Weights, name: str, rows: int, size: int, gain: int = 1):
        self.name, self.n_out, self.gain = name, size, gain
        self.table = weights.table(f"{name}.embeddings", rows, size)

    def __call__(self, feed: Feed, text: Padded) -> Tensor:
        vectors = look_up(self.table, text.ids(self.name), self.n_out)
        return vectors if self.gain == 1 else vectors * self.gain


class Spelling:
    """A vector per word from its characters, computed once for each distinct word of a batch."""

    def __init__(self, weights: Weights, n_characters: int):
        self.embedding = Embedding(weights, "characters", n_characters, CHARACTER_EMBEDDING)
        self.layer = weights.recurrent("spelling", CHARACTER_EMBEDDING, CHARACTER_HIDDEN, True)
        self.n_out = self.layer.n_out

    def __call__(self, feed: Feed, text: Padded) -> Tensor:
        words = feed.mask("character_mask", "W L")
        final = self.layer.run(self.embedding(feed, words), words.mask).final
        vectors = named(final[self.layer.cell.states[-1]], "spelling.final", "W n_out")
        return look_up(vectors, text.ids("spellings"), self.n_out)


class Features:
    """Vectors that come with the batch: the user's own, or a pretrained model's."""

    def __init__(self, n_in: int, name: str = "features"):
        self.n_out, self.name = n_in, name

    def __call__(self, feed: Feed, text: Padded) -> Tensor:
        return text.vectors(self.name)


class Channel(Protocol):
    n_out: int

    def __call__(self, feed: Feed, text: Padded) -> Tensor: ...


@dataclass(frozen=True)
class Encoding:
    text: Padded  # its mask is (T, B)
    states: Tensor  # (T, B, n_out): the top layer's output
    finals: list[States]  # per layer, each (B, n_out)
    last: Tensor  # (B, n_out): the top layer's final output


class Encoder:
    """Channels side by side, read by stacked recurrent layers."""

    axes = "B T"  # of its inputs

    def __init__(
        self,
        weights: Weights,
        channels: list[Channel],
        hidden: int,
        n_layers: int,
        bidirectional: bool,
    ):
        self.channels = channels
        self.layers = []
        self.n_out = sum(channel.n_out for channel in channels)
        for number in range(1, n_layers + 1):
            layer = weights.recurrent(f"encoder{number}", self.n_out, hidden, bidirectional)
            self.layers.append(layer)
            self.n_out = layer.n_out

    def __call__(self, feed: Feed) -> Encoding:
        text = feed.mask("mask", self.axes)
        x = side_by_side([channel(feed, text) for channel in self.channels])
        # Measured features may be few, and then the network cannot do without any of them.
        if not isinstance(self.channels[0], Features):
            x = feed.drop(named(x, "embedded", f"T {self.axes[0]} n_in", text.mask))
        finals: list[States] = []
        for layer in self.layers:
            run = feed.run(layer, feed.drop(x) if finals else x, text.mask)
            x = run.output
            finals.append(run.final)
        return Encoding(text, x, finals, finals[-1][self.layers[-1].cell.states[-1]])
