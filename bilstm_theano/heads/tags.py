"""A tag for each position, and the spans that the tags mark."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.features.batches import Batch, Encoded, Random, class_ids, pad
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.vocabulary import commonest_first, count_symbols
from bilstm_theano.heads.head import Head, Question
from bilstm_theano.heads.joining import TagJoiner
from bilstm_theano.heads.tagged import Segmented, Tagged, find_spans
from bilstm_theano.inputs.input import Given
from bilstm_theano.inputs.pieces import Pieces
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.metrics.spans import allowed_transitions, detect_scheme

if TYPE_CHECKING:
    from bilstm_theano.networks.encoder import Encoder
    from bilstm_theano.networks.tags import TagScorer
    from bilstm_theano.networks.weights import Weights

_SENTENCES_SAMPLED = 2000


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
    reads_sentences = True

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        tags = train.tags
        assert tags is not None
        return {"tags": commonest_first(count_symbols(tags)), "scheme": tag_scheme(tags)}

    @property
    def skips_marks(self) -> bool:
        return self._outside is not None

    def network(self, weights: "Weights", bottom: "Encoder") -> "TagScorer":
        from bilstm_theano.networks.tags import TagScorer

        tags = self.schema["tags"].symbols
        rules = allowed_transitions(tags, self.schema.scheme) if self.options.crf else None
        return TagScorer(weights, bottom.n_out, len(tags), rules)

    def encode(self, corpus: Corpus) -> Encoded:
        if corpus.tags is None:
            return Encoded()
        tags, offsets = class_ids(corpus.tags, self.schema["tags"]), corpus.tags.offsets

        def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
            batch["tags"], _ = pad(tags, offsets, rows)  # (B, T)

        return Encoded(parts=[part])

    def decode(self, question: Question) -> list[Tagged]:
        best = self._names[question.outputs["best_tags"].T].tolist()  # (B, T)
        return [
            self._record(question.given, row, question.input.positions(question.given, row), tags)
            for row, tags in zip(question.rows.tolist(), best, strict=True)
        ]

    def join(self, records: list[Any], pieces: Pieces, given: Given) -> list[Any]:
        joined, inputs = [], given.tokens or given.corpus.tokens
        for row, (tokens, (first, last)) in enumerate(
            zip(inputs or [], pairwise(pieces.firsts), strict=True)
        ):
            own = records[first:last]
            tags = own[0].tags
            if len(own) > 1 or len(tags) < len(tokens):
                tags = self._joiner(tokens, pieces.places_in(row), [each.tags for each in own])
            joined.append(self._record(given, row, tokens, tags))
            # A greeting or a word of thanks does not say what the text is for.
            longest = max(own, key=lambda each: len(each.tags))
            joined[-1].label, joined[-1].probability = longest.label, longest.probability
        return joined

    def blank(self) -> Tagged:
        return self._record(Given(Corpus(), [""]), 0, [], [])

    def as_targets(self, records: Sequence[Tagged]) -> Sequences:
        return Sequences.of(record.tags for record in records)

    def score(self, corpus: Corpus, records: Sequence[Tagged]) -> Scores:
        from bilstm_theano.metrics.tags import score_tags

        assert corpus.tags is not None
        self.schema.note_unseen("tags", corpus.tags.symbols)
        return score_tags(corpus.tags, [record.tags for record in records], self.schema.scheme)

    def _record(self, given: Given, row: int, tokens: list[str], tags: list[str]) -> Tagged:
        text = given.texts[row] if given.texts else None
        if text is None and given.corpus.tokens is not None:
            text = ("" if self.style.inputs == "characters" else " ").join(tokens)
        kind = Segmented if self.style.segmentation else Tagged
        return kind(text, tokens, tags[: len(tokens)], partial(find_spans, self.schema.scheme))

    @cached_property
    def _outside(self) -> str | None:
        """The tag of a mark that stands alone. Parts of speech have none that says so."""
        tag = "S" if self.style.segmentation else "O"
        return tag if self.schema.scheme != "plain" and tag in self.schema["tags"] else None

    @cached_property
    def _joiner(self) -> TagJoiner:
        return TagJoiner(self.schema["tags"].symbols, self._outside)

    @cached_property
    def _names(self) -> np.ndarray:
        return np.array(self.schema["tags"].symbols, object)
