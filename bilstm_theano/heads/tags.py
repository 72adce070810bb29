"""A tag for each position, and the spans that the tags mark."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.features.batches import Batch, Encoded, Random, class_ids, pad
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.span_ends import SpanEnds
from bilstm_theano.features.vocabulary import commonest_first, count_symbols
from bilstm_theano.heads.calibrating import calibrated, unchanged
from bilstm_theano.heads.head import Dev, Head, Question, Run
from bilstm_theano.heads.label_choices import softmax
from bilstm_theano.heads.streamed import TagChoice
from bilstm_theano.heads.tagger.confidence import (
    BatchConfidence,
    Confidence,
    Later,
    of_pieces,
    with_certain,
)
from bilstm_theano.heads.tagger.dev_choices import Marked, best_bias, fit_curves
from bilstm_theano.heads.tagger.joining import TagJoiner
from bilstm_theano.heads.tagger.listed import Lister
from bilstm_theano.heads.tagger.posterior import Lattice, Moves
from bilstm_theano.heads.tagger.records import Segmented, Tagged
from bilstm_theano.inputs.input import Given
from bilstm_theano.inputs.pieces import Pieces
from bilstm_theano.metrics.calibration import with_calibration
from bilstm_theano.metrics.mistakes import digests, with_mistakes
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.metrics.spans import (
    allowed_transitions,
    continuations,
    detect_scheme,
    role_and_type,
    spans,
)
from bilstm_theano.metrics.tags import score_tags

if TYPE_CHECKING:
    from bilstm_theano.networks.encoder import Encoder
    from bilstm_theano.networks.tags import TagScorer
    from bilstm_theano.networks.weights import Weights

_SENTENCES_SAMPLED = 2000
# Marking ends doubles the tags: each has fewer examples, and a CRF takes four times as long.
_FEWEST_FOR_ENDS, _MOST_TAGS_FOR_ENDS = 200, 50
_BIAS, _CURVES = "tags.bias", "tags.curves"
# A call with more scores than this computes its probabilities at once, rather than keep them all.
_MOST_SCORES_KEPT = 2**25


@dataclass(slots=True)
class _Piece:
    """The answer to a row that the network read. An intent's head fills in the last two."""

    tags: list[str]
    confidence: Later
    label: str | None = None
    probability: float | None = None


def tag_scheme(tags: Sequences) -> str:
    """How the tags mark spans, or "plain"."""
    scheme = detect_scheme(tags.symbols)
    if scheme != "BIO":
        return scheme
    # Only sentences can tell IOB1 from BIO.
    rows = range(0, len(tags), 1 + len(tags) // _SENTENCES_SAMPLED)
    return "IOB1" if detect_scheme([tags[row] for row in rows]) == "IOB1" else scheme


class Tags(Head):
    part = "tags"
    reads_sentences = streams = True

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        tags = train.tags
        assert tags is not None
        scheme = tag_scheme(tags)
        rows = zip(train.tokens or [], tags, strict=False)
        seen = digests(row[start:end] for row, own in rows for _, start, end in spans(own, scheme))
        learnt = {
            "tags": commonest_first(count_symbols(tags)),
            "scheme": scheme,
            "seen_spans": seen,
        }
        is_worth_it = len(tags) >= _FEWEST_FOR_ENDS and len(tags.symbols) <= _MOST_TAGS_FOR_ENDS
        return learnt | {"marks_ends": options.crf and scheme == "BIO" and is_worth_it}

    def neutral(self) -> dict[str, np.ndarray]:
        return {_BIAS: np.zeros(1, np.float32), _CURVES: np.tile(unchanged(), (3, 1))}

    def choose(self, dev: Dev) -> None:
        has_bias = self._outside == "O"
        if not (has_bias or dev.is_final):
            return
        batches = [
            Marked(self._lattice(x), x["tags"].T, self._types) for _, x in dev.run("predict")
        ]
        decode = partial(self._biased, dev.network)
        if has_bias:
            self.chosen[_BIAS][0] = best_bias(batches, decode)
        if dev.is_final:
            bias = self.chosen[_BIAS][0]
            biased = [replace(each, lattice=decode(each.lattice, bias)) for each in batches]
            self.chosen[_CURVES][...] = fit_curves(biased)

    @property
    def listable(self) -> set[str]:
        return self._lister.types

    @property
    def skips_marks(self) -> bool:
        return self._outside is not None

    def network(self, weights: "Weights", bottom: "Encoder") -> "TagScorer":
        from bilstm_theano.networks.tags import TagScorer

        tags = self._ends.names
        rules = allowed_transitions(tags, self._inner_scheme) if self.options.crf else None
        return TagScorer(weights, bottom.n_out, len(tags), rules)

    def encode(self, corpus: Corpus) -> Encoded:
        if corpus.tags is None:
            return Encoded()
        tags, offsets = class_ids(corpus.tags, self.schema["tags"]), corpus.tags.offsets
        tags = self._ends.ids(tags, offsets)

        def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
            batch["tags"], _ = pad(tags, offsets, rows)  # (B, T)

        return Encoded(parts=[part])

    def decode(self, question: Question) -> list[_Piece]:
        given, rows = question.given, question.rows
        shown = given.corpus.tokens or given.corpus.frames
        assert shown is not None
        lattice = self._lattice(question.outputs, shown.offsets[rows + 1] - shown.offsets[rows])
        listed = [given.listed[row] for row in rows] if given.listed else []
        for column, own in enumerate(listed):
            self._inner_lister.steer(lattice.emissions[:, column], own)
        if (bias := self.chosen[_BIAS][0]) or any(listed):
            lattice = self._biased(question.run, lattice, bias, out=lattice.emissions)
        confidence = BatchConfidence(lattice, self.chosen[_CURVES], self._types >= 0)
        if lattice.emissions[:, 0].size * len(given.corpus) > _MOST_SCORES_KEPT:
            confidence.settle()
        best = self._names[lattice.tags.T].tolist()  # (B, T)
        return [
            _Piece(best[column][:length], partial(confidence.of, column))
            for column, length in enumerate(lattice.lengths.tolist())
        ]

    def join(self, records: list[_Piece], pieces: Pieces | None, given: Given) -> list[Any]:
        inputs = given.tokens or given.corpus.tokens
        if (frames := given.corpus.frames) is not None:
            inputs = [list(map(str, range(length))) for length in frames.lengths]
        joined, firsts = [], pieces.firsts if pieces else range(len(records) + 1)
        for row, tokens in enumerate(inputs or []):
            whole = records[firsts[row]]
            if pieces and len(whole.tags) < len(tokens):
                own = records[firsts[row] : firsts[row + 1]]
                whole = self._joined(tokens, pieces.places_in(row), own)
            joined.append(self._record(given, row, tokens, whole))
        return joined

    def streamed(self, outputs: Batch) -> Callable[[], Any]:
        bias = self.chosen[_BIAS] * (self._types >= 0)

        def chances(logits: np.ndarray) -> np.ndarray:
            return calibrated(self.chosen[_CURVES][0], softmax((logits + bias).astype(np.float64)))

        return TagChoice.of(self.schema["tags"].symbols, outputs["logits"][0, 0], bias, chances)

    def streamed_mark(self, last: Any) -> TagChoice:
        answer = TagChoice([self._outside or ""], 0, np.ones(1), np.asarray)
        answer.intent = last and last.intent
        return answer

    def blank(self) -> Tagged:
        nothing = _Piece([], partial(Confidence, [], [], 1.0))
        return self._record(Given(Corpus(), [""]), 0, [], nothing)

    def as_targets(self, records: Sequence[Tagged]) -> Sequences:
        return Sequences.of(record.tags for record in records)

    def score(self, corpus: Corpus, records: Sequence[Tagged], strict: bool = False) -> Scores:
        assert corpus.tags is not None
        self.schema.note_unseen("tags", corpus.tags.symbols)
        predicted = [record.tags for record in records]
        return score_tags(corpus.tags, predicted, self.schema.scheme, strict)

    def score_strictly(self, corpus: Corpus, records: Sequence[Tagged]) -> Scores:
        return self.score(corpus, records, strict=True)

    def review(self, scores: Scores, corpus: Corpus, records: Sequence[Tagged]) -> Scores:
        assert corpus.tags is not None
        gold, scheme = list(corpus.tags), self.schema.scheme
        if scheme == "plain":
            tags = (
                (row, chance, meant == given)
                for row, record in enumerate(records)
                for meant, given, chance in zip(
                    gold[row], record.tags, record.tag_probabilities, strict=True
                )
            )
            return with_calibration(scores, "tags", tags)
        right = [set(spans(row, scheme)) for row in gold]
        answers = (
            (row, span.probability, (span.type, span.token_start, span.token_end) in right[row])
            for row, record in enumerate(records)
            for span in record.spans
        )
        predicted, tokens = zip(*((each.tags, each.tokens) for each in records), strict=True)
        scores = with_mistakes(scores, gold, predicted, tokens, scheme, self.schema.seen_spans)
        return with_calibration(scores, "spans", answers)

    def _lattice(self, outputs: Batch, lengths: np.ndarray | None = None) -> Lattice:
        lengths = outputs["mask"].sum(axis=1).astype(int) if lengths is None else lengths
        moves = self._free_moves
        if self.options.crf:
            moves = Moves(outputs["transitions"], outputs["start_scores"], self._end_scores)
        twins = self._ends.twins if self.schema.marks_ends else None
        return Lattice(outputs["logits"], lengths, outputs["best_tags"], moves, self._joins, twins)

    def _biased(self, run: Run, lattice: Lattice, bias: float, out: Any = None) -> Lattice:
        emissions = np.add(lattice.emissions, np.float32(bias) * (self._types >= 0), out)
        batch = {"emissions": emissions, "mask": lattice.real.T.astype(np.float32)}
        return replace(lattice, emissions=emissions, tags=run("retag", batch)["best_tags"])

    def _joined(self, tokens: list[str], places: list[list[int]], own: list[_Piece]) -> _Piece:
        tags = self._joiner(tokens, places, [each.tags for each in own])
        later = partial(of_pieces, len(tokens), places, [each.confidence for each in own])
        # A greeting or a word of thanks does not say what the text is for.
        longest = max(own, key=lambda each: len(each.tags))
        return _Piece(tags, later, longest.label, longest.probability)

    def _record(self, given: Given, row: int, tokens: list[str], whole: _Piece) -> Tagged:
        tags, later = whole.tags, whole.confidence
        if given.listed and (listed := given.listed[row]):
            tags, later = self._lister.impose(tags, listed), partial(with_certain, listed, later)
        text = given.texts[row] if given.texts else None
        if text is None and given.corpus.tokens is not None:
            text = self.style.gap.join(tokens)
        kind = Segmented if self.style.segmentation else Tagged
        features = [column[row] for column in given.corpus.features]
        scheme = self.schema.scheme
        return kind(text, tokens, tags, scheme, later, whole.label, whole.probability, features)

    @cached_property
    def _outside(self) -> str | None:
        """The tag of a mark that stands alone. Parts of speech have none that says so."""
        tag = "S" if self.style.segmentation else "O"
        return tag if self.schema.scheme != "plain" and tag in self.schema["tags"] else None

    @cached_property
    def _joiner(self) -> TagJoiner:
        return TagJoiner(self.schema["tags"].symbols, self._outside)

    @cached_property
    def _ends(self) -> SpanEnds:
        return SpanEnds(self.schema["tags"].symbols, self.schema.marks_ends)

    @property
    def _inner_scheme(self) -> str:
        return "BIOES" if self.schema.marks_ends else self.schema.scheme

    @cached_property
    def _names(self) -> np.ndarray:
        """(K,): each of the network's tags, as the corpus writes it."""
        return np.array(self.schema["tags"].symbols, object)[self._ends.written]

    @cached_property
    def _types(self) -> np.ndarray:
        """(K,): a number for each tag's type, and -1 outside spans."""
        roles, types = np.array([*map(role_and_type, self._names)]).T
        is_outside = (roles == "O") | (self.schema.scheme == "plain")
        return np.where(is_outside, -1, np.unique_inverse(types).inverse_indices)

    @cached_property
    def _joins(self) -> np.ndarray:
        return continuations(self._ends.names, self._inner_scheme)

    @cached_property
    def _free_moves(self) -> Moves | None:
        """Without a CRF any tag may follow any other, and only spans need a chain."""
        free = Moves(np.zeros(self._joins.shape), *np.zeros((2, len(self._joins))))
        return None if self.schema.scheme == "plain" else free

    @cached_property
    def _end_scores(self) -> np.ndarray:
        may_end = allowed_transitions(self._ends.names, self._inner_scheme).end
        return np.where(may_end, 0, -1e6)

    @cached_property
    def _lister(self) -> Lister:
        return Lister(self.schema["tags"].symbols, self.schema.scheme)

    @cached_property
    def _inner_lister(self) -> Lister:
        return Lister(self._ends.names, self._inner_scheme)
