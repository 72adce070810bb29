"""What the four tasks share: creating, saving, batching and predicting."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
from aesara.tensor import TensorVariable as Tensor

from bilstm_theano.data.builtin.demos import Recipe
from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.data.limits import MAX_SEQUENCE_LENGTH, check_length
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import batch_indices
from bilstm_theano.features.encoding import Batch, Encoded, Random, assemble, encode
from bilstm_theano.features.model_options import DecodeOptions, ModelOptions
from bilstm_theano.features.ngrams import RELEVANCE, NgramBags
from bilstm_theano.features.schema import Schema
from bilstm_theano.features.symbols import normal_form
from bilstm_theano.features.vectors import read_vectors
from bilstm_theano.fusion.function import compiling
from bilstm_theano.fusion.together import map_together
from bilstm_theano.heads.records import Record
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.networks.feed import Feed, Graph
from bilstm_theano.networks.weights import Weights
from bilstm_theano.options import build, check_names, flag
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.layer import Recurrent
from bilstm_theano.tasks import defaults
from bilstm_theano.tasks.compiled import Compiled, compile_named
from bilstm_theano.tasks.inputs import Written, as_list, cut_texts, is_blank, read_frames
from bilstm_theano.tasks.notices import Notices

_PREDICTION_ROWS = 256
_PREDICTION_TOKENS = 8192
Answer = TypeVar("Answer")


class Network(Protocol):
    layers: list[Recurrent]

    def __call__(self, feed: Feed) -> Graph: ...


class Task(ABC):
    """A network with all that it needs to read a corpus and to answer in the corpus's terms."""

    name: ClassVar[str]
    wanted: ClassVar[Wanted]
    demo: ClassVar[Recipe]
    targets: ClassVar[str]  # the part of a corpus that it predicts
    longest_input: ClassVar[int] = MAX_SEQUENCE_LENGTH

    def __init__(
        self,
        options: ModelOptions,
        style: TextStyle,
        schema: Schema,
        cell: Cell | None,
        rng: Random,
    ):
        self.options, self.style, self.schema, self.cell = options, style, schema, cell
        weights = Weights(cell or options.cell, options.peephole, rng)
        self.network = self._build(weights)
        self.params = weights.params
        self.trained = {name: param for name, param in self.params.items() if name != RELEVANCE}
        self.layers = self.network.layers  # in the order they run; not the one that spells words
        self.use_fusion = True
        self._functions: dict[tuple[str, bool], Compiled] = {}
        self._notices = Notices(schema)

    @classmethod
    def create(
        cls, options: ModelOptions, train: Corpus, seed: int, cell: Cell | None = None
    ) -> "Task":
        """An untrained model for this data."""
        cls._require_targets(train)
        settled = defaults.settle(cls.name, options, train)
        schema = Schema.of(settled, train)
        rng = np.random.default_rng(seed)
        if not options.vectors:
            return cls(settled, train.style, schema, cell, rng)._count_ngrams(train)

        def form(word: str) -> str | None:
            is_symbol = train.style.inputs != "characters" or len(word) == 1
            return (normal_form(word) if settled.normalize else word) if is_symbol else None

        words, vectors = read_vectors(options.vectors, schema["words"].symbols, form)
        schema.vocabularies["words"] = schema["words"].extended(words)
        size = vectors.shape[1]
        if options.embedding not in (None, size):
            raise UserError(f"{options.vectors} has vectors of size {size}: leave --embedding out")
        task = cls(replace(settled, embedding=size), train.style, schema, cell, rng)
        table = task.params["words.embeddings"].get_value(borrow=True)
        table[schema["words"].encode(words)] = vectors
        return task._count_ngrams(train)

    def extended(self, train: Corpus, seed: int) -> "Task":
        """A model that starts from these weights and also knows the new data's symbols."""
        self._require_targets(train)
        self.schema.check_inputs(train)
        schema = self.schema.extended(Schema.of(self.options, train))
        task = type(self)(self.options, self.style, schema, self.cell, np.random.default_rng(seed))
        for name, param in self.params.items():
            old = param.get_value(borrow=True)
            task.params[name].get_value(borrow=True)[tuple(map(slice, old.shape))] = old
        return task._count_ngrams(train)

    def describe(self) -> dict[str, Any]:
        """Everything but the weights, as JSON can hold it."""
        return {
            "task": self.name,
            "options": asdict(self.options),
            "own_cell": self.cell.name if self.cell else None,
            "style": self.style.as_json(),
            "schema": self.schema.as_json(),
        }

    @classmethod
    def restore(cls, description: Any, cell: Cell | None = None) -> "Task":
        """Check and rebuild what `describe` gave. The caller sets the weights."""
        saved = description.get("options") if isinstance(description, dict) else None
        options = ModelOptions.from_json(saved)
        own_cell = description.get("own_cell")
        if own_cell is not None and cell is None:
            raise UserError(
                f"the model has a cell of its own, {own_cell!r}: "
                "load it from Python, with bt.load(folder, cell=...)"
            )
        if own_cell is None and cell is not None:
            raise UserError(f"the model has the built-in {options.cell}: load it without a cell")
        style = TextStyle.from_json(description.get("style"))
        return cls(options, style, Schema.from_json(description.get("schema")), cell, None)

    def training_defaults(self, train: Corpus) -> dict[str, Any]:
        """Values for the training options that the user left open."""
        return defaults.training_defaults(self.name, train)

    def encode(self, corpus: Corpus) -> Encoded:
        self.schema.check_inputs(corpus)
        encoded = encode(corpus, self.options, self.schema)
        if bags := self._bags(corpus):
            encoded.parts.append(bags)
        return encoded

    def batch(self, encoded: Encoded, indices: np.ndarray, rng: Random = None) -> Batch:
        """The arrays for a graph's inputs, by name. With `rng`, for training."""
        batch = {} if rng is None else {"seed": np.array(rng.integers(2**62), np.int64)}
        return batch | assemble(encoded.parts, np.asarray(indices), rng)

    def graph(self, training: bool) -> Graph:
        """A new graph over the model's weights. Only training has dropout and label smoothing."""
        dropout, smoothing = self.options.dropout or 0.0, self.options.label_smoothing or 0.0
        return self.network(Feed(dropout, smoothing, is_training=True) if training else Feed())

    def predict(
        self,
        inputs: Any,
        *,
        pretokenized: bool = False,
        segmenter: Any = None,
        lengths: Sequence[int] | None = None,
        **decoding: Any,
    ) -> list[Record]:
        """One record per input. `lengths` go with a padded array; `decoding` is DecodeOptions."""
        check_names(decoding, DecodeOptions.__annotations__)
        chosen = build(DecodeOptions, decoding) if decoding else DecodeOptions()
        if self.targets != "outputs":
            for name in ("beam", "temperature", "max_length"):
                if getattr(chosen, name) is not None:
                    raise UserError(f"{flag(name)} is for generate and seq2seq, not {self.name}")
        items = as_list(inputs, lengths)
        blanks = list(map(is_blank, items))
        given = [item for item, blank in zip(items, blanks, strict=True) if not blank]
        records = (
            self._predict(*self._read(given, pretokenized, segmenter), chosen) if given else []
        )
        answers = iter(records)
        return [self._blank() if blank else next(answers) for blank in blanks]

    def predict_corpus(self, corpus: Corpus) -> list[Record]:
        """One record per row."""
        return self._predict(corpus, None, DecodeOptions())

    def evaluate(self, corpus: Corpus) -> tuple[Scores, list[Record]]:
        self._require_targets(corpus)
        records = self.predict_corpus(corpus)
        return self.score(corpus, records), records

    def scores(self, corpus: Corpus) -> Scores:
        """Without the records, which a task may be able to do without."""
        return self.evaluate(corpus)[0]

    def example_batch(self, inputs: Any) -> tuple[Batch, list[Record]]:
        """A batch of these inputs whose targets are the model's own predictions, and those."""
        corpus, written = self._read(as_list(inputs, None), False, None)
        records = self._predict(corpus, written, DecodeOptions())
        answered = replace(corpus, **self._as_targets(records))
        return self.batch(self.encode(answered), np.arange(len(records))), records

    @abstractmethod
    def score(self, corpus: Corpus, records: Sequence[Any]) -> Scores:
        """How well the records match the corpus's targets."""

    @abstractmethod
    def _build(self, weights: Weights) -> Network: ...

    @abstractmethod
    def _predict(
        self, corpus: Corpus, written: Written | None, decoding: DecodeOptions
    ) -> list[Record]: ...

    @abstractmethod
    def _as_targets(self, records: Sequence[Any]) -> dict[str, Any]:
        """Predictions as the parts of a corpus."""

    @abstractmethod
    def _blank(self) -> Record:
        """The answer to an empty input."""

    def _read(
        self, items: list[Any], pretokenized: bool, segmenter: Any
    ) -> tuple[Corpus, Written | None]:
        """A user's inputs as a corpus, and the texts that its tokens lie in."""
        if width := len(self.schema.mean):
            frames = read_frames(items, width)
            check_length(frames.lengths.max(), self.longest_input)
            return Corpus(frames=frames, style=self.style), None
        written = cut_texts(items, self.style, pretokenized, segmenter)
        tokens = Sequences.of(written.tokens)
        check_length(tokens.lengths.max(initial=0), self.longest_input)
        if self.style.needs_segmenter and not pretokenized and segmenter is None:
            self._notices.unsegmented(tokens)
        return Corpus(tokens=tokens, style=self.style), written

    def _bags(self, corpus: Corpus) -> NgramBags | None:
        if corpus.tokens is None or RELEVANCE not in self.params:
            return None
        relevance = self.params[RELEVANCE].get_value(borrow=True)[:, 0]
        return NgramBags(corpus.tokens, relevance, self.style.inputs == "characters")

    def _count_ngrams(self, train: Corpus) -> "Task":
        """Find the relevance of each n-gram that has none yet."""
        if (bags := self._bags(train)) and train.labels is not None:
            relevance = self.params[RELEVANCE].get_value(borrow=True)[:, 0]
            np.copyto(relevance, bags.relevance_to(train.labels), where=relevance == 0)
        return self

    def _map_batches(
        self,
        answer: Callable[[np.ndarray, Batch], Answer],
        corpus: Corpus,
        size: int = _PREDICTION_ROWS,
    ) -> list[Answer]:
        """`answer(rows, batch)` for batches of like length, perhaps on several threads at once."""
        encoded = self.encode(corpus)
        batches = batch_indices(encoded.lengths, size, None, _PREDICTION_TOKENS)
        return list(map_together(lambda rows: answer(rows, self.batch(encoded, rows)), batches))

    def _function(self, name: str, outputs: Callable[[], dict[str, Tensor]]) -> Compiled:
        """A function from named arrays to named arrays, compiled when it is first wanted."""
        key = (name, self.use_fusion)
        with compiling:
            if key not in self._functions:
                self._functions[key] = compile_named(outputs(), self.use_fusion)
        return self._functions[key]

    def _forward(self, batch: Batch, *names: str) -> Batch:
        """These outputs of the graph."""

        def outputs() -> dict[str, Tensor]:
            graph = self.graph(training=False)
            return {name: graph.outputs[name] for name in names}

        return self._function(" ".join(names), outputs)(batch)

    @classmethod
    def _require_targets(cls, corpus: Corpus) -> None:
        targets = getattr(corpus, cls.targets)
        if targets is None or not targets.symbols:
            raise UserError(f"--task {cls.name} needs {cls.targets}, and the data has none")
