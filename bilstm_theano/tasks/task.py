"""A task joins a kind of input to a head. Only `build` needs more than NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from bilstm_theano.compiler.runtime.together import map_together
from bilstm_theano.data.builtin.demos import Recipe
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch, Encoded, batch_indices
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.schema import Schema
from bilstm_theano.heads.decode_options import DecodeOptions
from bilstm_theano.heads.head import Dev, Head, Question, Record, Records, Run, SecondHead
from bilstm_theano.inputs.input import Cutting, Given, Input, is_blank
from bilstm_theano.inputs.pretrained import Pretrained
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.options import check_choice
from bilstm_theano.tasks.defaults import Sizes

if TYPE_CHECKING:
    from aesara.compile import SharedVariable

    from bilstm_theano.networks.network import Network
    from bilstm_theano.recurrent.cell import Cell

_PREDICTION_TOKENS = 2048  # a larger batch's gates no longer fit in the cache
Answer = TypeVar("Answer")


class Task:
    wanted: ClassVar[Wanted]  # of a reader
    input_kinds: ClassVar[tuple[type[Input], ...]]  # the first that the data has is taken
    head_kind: ClassVar[type[Head]]
    demo: ClassVar[Recipe]
    demo_epochs: ClassVar[int]

    network: "Network"
    run: Run
    precision = "float32"  # of the products in `run`

    @classmethod
    def head_kinds(cls, options: ModelOptions) -> tuple[type[Head], *tuple[type[SecondHead], ...]]:
        return (cls.head_kind,)

    @classmethod
    def sizes(cls, train: Corpus) -> Sizes:
        raise NotImplementedError

    @classmethod
    def choices(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        """The other options that it can use on this data, with their defaults."""
        return {}

    def __init__(self, reads: type[Input], options: ModelOptions, style: TextStyle, schema: Schema):
        self.name, self.options, self.style, self.schema = self.wanted.task, options, style, schema
        self.input = reads(options, style, schema)
        first, *others = self.head_kinds(options)
        self.head = first(options, style, schema)
        self.second_heads = [kind(options, style, schema) for kind in others]
        self.heads = [self.head, *self.second_heads]

    def build(self, cell: "Cell | None", rng: np.random.Generator | None) -> "Task":
        """Make the network. Without `rng`, its weights are left for a saved model to fill."""
        from bilstm_theano.networks.network import Network
        from bilstm_theano.networks.weights import Weights

        weights = Weights(cell or self.options.cell, self.options.peephole, rng)
        bottom = self.input.network(weights)
        seconds = [head.network(weights, bottom) for head in self.second_heads]
        tops = [self.head.network(weights, bottom), *seconds]
        self.cell, self.network = cell, Network(weights, self.options, bottom, tops)
        return self.run_in(self.precision)

    def run_in(self, precision: str, fused: bool = True) -> "Task":
        from bilstm_theano.tasks.compiled import CompiledNetwork

        check_choice("precision", precision, ("float32", "int16"))
        self.precision, self.run = precision, CompiledNetwork(self.network, fused, precision)
        return self

    @property
    def params(self) -> dict[str, "SharedVariable"]:
        return self.network.params

    @property
    def counted(self) -> dict[str, np.ndarray]:
        """Arrays that are saved beside the weights, but not trained."""
        holders: list[Head | Pretrained] = [*self.heads, *self.input.pretrained]
        return {name: array for each in holders for name, array in each.counted.items()}

    @property
    def chosen(self) -> dict[str, np.ndarray]:
        """Arrays that are chosen on dev. They are neutral in a model that was saved without."""
        return {name: array for head in self.heads for name, array in head.chosen.items()}

    def choose(self, dev: Corpus, is_final: bool) -> None:
        """Let each head choose afresh, for the present weights."""

        size = self.head.rows_at_once(DecodeOptions())

        def run(name: str, on: Corpus = dev) -> list[tuple[np.ndarray, Batch]]:
            return self.map_batches(lambda rows, x: (rows, x | self.run(name, x)), on, size)

        for head in self.heads:
            head.chosen = head.neutral()
        for head in self.heads:
            passes = run, partial(self.score, dev), partial(self.predict_corpus, dev)
            head.choose(Dev(dev, is_final, *passes, self.run))

    def encode(self, corpus: Corpus) -> Encoded:
        self.input.check(corpus)
        return sum((head.encode(corpus) for head in self.heads), self.input.encode(corpus))

    def predict(self, items: list[Any], cutting: Cutting, decoding: DecodeOptions) -> list[Any]:
        """One record per input."""
        decoding.check_usable(self.head.decodes_with, self.name)
        if cutting.dictionary is not None:
            cutting.dictionary.check_types(self.head.listable, cutting.segmenter is not None)
            if self.input.part != "tokens":
                raise UserError("--dictionary needs a model that reads text")
        how = cutting.pretokenized, cutting.segmenter, cutting.dictionary
        cutting = Cutting(*how, into_sentences=self.head.reads_sentences)
        filled = list(filterfalse(is_blank, items))
        records = self.answer(self.input.read(filled, cutting), decoding) if filled else []
        if len(filled) < len(items):
            answers = iter(records)
            records = [self.head.blank() if is_blank(item) else next(answers) for item in items]
        return Records(records).of(items)

    def answer(self, given: Given, decoding: DecodeOptions) -> list[Any]:
        shown = given
        if pieces := self.input.pieces(given, self.head.skips_marks):
            shown = Given(pieces.corpus, listed=given.listed and pieces.share_out(given.listed))
        records: list[Any] = [None] * len(shown.corpus)

        def answer_batch(rows: np.ndarray, batch: Batch) -> None:
            outputs = self.run("predict", batch)
            question = Question(self.input, shown, rows, batch, outputs, self.run, decoding)
            answers = self.head.decode(question)
            for head in self.second_heads:
                head.add_to_records(answers, question)
            for row, record in zip(rows.tolist(), answers, strict=True):
                records[row] = record

        self.map_batches(answer_batch, shown.corpus, self.head.rows_at_once(decoding))
        return self.head.join(records, pieces, given)

    def map_batches(
        self, function: Callable[[np.ndarray, Batch], Answer], corpus: Corpus, size: int = 256
    ) -> list[Answer]:
        """`function(rows, batch)` for batches of like length, perhaps on several threads."""
        encoded = self.encode(corpus)
        batches = batch_indices(encoded.lengths, size, None, _PREDICTION_TOKENS)
        if len(batches) == 1:
            return [function(batches[0], encoded.batch(batches[0]))]
        return list(map_together(lambda rows: function(rows, encoded.batch(rows)), batches))

    def predict_corpus(self, corpus: Corpus) -> list[Record]:
        """One record per row. An input with several references is answered once."""
        if corpus.outputs is None:
            return self.answer(Given(corpus), DecodeOptions())
        groups = corpus.input_groups()
        distinct = replace(corpus, outputs=None, references=None).take([rows[0] for rows in groups])
        answers = zip(groups, self.predict_corpus(distinct), strict=True)
        by_row = {row: record for rows, record in answers for row in rows}
        return [by_row[row] for row in range(len(corpus))]

    def score(
        self, corpus: Corpus, records: Sequence[Any] | None = None, strict: bool = False
    ) -> Scores:
        """How well the records, by default the model's own, match the corpus's targets."""
        self.require_targets(corpus)
        records = self.predict_corpus(corpus) if records is None else records
        scores = (self.head.score_strictly if strict else self.head.score)(corpus, records)
        for head in self.second_heads:
            scores = head.add_to_scores(scores, corpus, records)
        return scores

    def evaluate(
        self, corpus: Corpus, records: Sequence[Any] | None = None, strict: bool = False
    ) -> Scores:
        """`score`, with each head's calibration and analysis of errors."""
        self.require_targets(corpus)
        records = self.predict_corpus(corpus) if records is None else records
        scores = self.score(corpus, records, strict)
        for head in self.heads:
            scores = head.review(scores, corpus, records)
        return scores

    @classmethod
    def require_targets(cls, corpus: Corpus) -> None:
        name, part = cls.wanted.task, cls.wanted.target
        if (targets := getattr(corpus, part)) is None or getattr(targets, "symbols", 1) == []:
            raise UserError(f"--task {name} needs {part}, and the data has none")
