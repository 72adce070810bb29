"""N→N: a tag for each token, and the sentence's intent where the data has one."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from bilstm_theano.data.builtin.demos import FLIGHTS
from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.features.encoding import Batch
from bilstm_theano.features.model_options import DecodeOptions
from bilstm_theano.heads.records import Record, Segmented, Span, Tagged
from bilstm_theano.metrics.labels import score_labels
from bilstm_theano.metrics.scores import Scores, percent
from bilstm_theano.metrics.spans import allowed_transitions, score_tags, spans
from bilstm_theano.networks.tagger import Tagger
from bilstm_theano.networks.viterbi import viterbi
from bilstm_theano.networks.weights import Weights
from bilstm_theano.tasks.base import Task
from bilstm_theano.tasks.inputs import Written
from bilstm_theano.tasks.networks import build_encoder, build_label_head

# Finite, so that a tag set with no valid path for some length still gets the least bad one.
_FORBIDDEN = np.float32(-1e6)
# The intent's share in choosing the best epoch. It has fewer examples, so its score is noisier.
_INTENT_SHARE = 0.25


class TagTask(Task):
    name = "tag"
    wanted = Wanted(name, "sequence", "tags")
    demo = FLIGHTS
    targets = "tags"

    def score(self, corpus: Corpus, records: Sequence[Any]) -> Scores:
        assert corpus.tags is not None
        self._notices.unseen("tags", corpus.tags.symbols)
        tags = score_tags(corpus.tags, [record.tags for record in records], self.schema.scheme)
        if not self.options.intent or corpus.labels is None:
            return tags
        self._notices.unseen("labels", corpus.labels.symbols)
        intent = score_labels(corpus.labels.flat(), [record.label for record in records]).main
        return Scores(
            tags.values | {"intent_accuracy": intent},
            (1 - _INTENT_SHARE) * tags.main + _INTENT_SHARE * intent,
            f"{tags.report}\nintent accuracy {percent(intent)}",
        )

    def _build(self, weights: Weights) -> Tagger:
        options, schema = self.options, self.schema
        encoder = build_encoder(weights, options, schema)
        intent = build_label_head(weights, options, schema, encoder) if options.intent else None
        return Tagger(weights, encoder, len(schema["tags"]), bool(options.crf), intent)

    def _predict(
        self, corpus: Corpus, written: Written | None, decoding: DecodeOptions
    ) -> list[Record]:
        inputs = corpus.frames if corpus.tokens is None else corpus.tokens
        assert inputs is not None
        offsets, lengths = inputs.offsets, inputs.lengths
        wanted = ["logits"]
        wanted += ["start_scores"] if self.options.crf else []
        wanted += ["label_probabilities"] if self.options.intent else []

        tag_ids = np.zeros(offsets[-1], np.int32)
        labels, chances = np.empty((2, len(lengths)), object)  # None without an intent

        def answer(rows: np.ndarray, batch: Batch) -> None:
            outputs = self._forward(batch, *wanted)
            best = self._best_tags(outputs, lengths[rows]).T  # (B, T)
            in_batch, steps = batch["mask"].nonzero()
            tag_ids[offsets[rows][in_batch] + steps] = best[in_batch, steps]
            if self.options.intent:
                intents = outputs["label_probabilities"]  # (B, K)
                labels[rows] = self._names["labels"][intents.argmax(axis=1)]
                chances[rows] = intents.max(axis=1).tolist()

        self._map_batches(answer, corpus)
        tags = self._names["tags"][tag_ids].tolist()
        if written:
            tokens = list(chain.from_iterable(written.tokens))
        elif corpus.tokens is None:
            tokens = [str(step) for length in lengths for step in range(length)]
        else:
            tokens = corpus.tokens.flat()
        gap = None if corpus.tokens is None else "" if self.style.inputs == "characters" else " "
        kind, scheme = Segmented if self.style.segmentation else Tagged, self.schema.scheme
        sources: Sequence[str | None] = written.texts if written else [None for _ in lengths]
        rest = zip(sources, labels, chances, strict=True)
        return [
            kind(tokens[a:b], tags[a:b], partial(_find_spans, scheme, text, gap), label, chance)
            for (a, b), (text, label, chance) in zip(pairwise(offsets.tolist()), rest, strict=True)
        ]

    def _best_tags(self, outputs: Batch, lengths: np.ndarray) -> np.ndarray:
        if not self.options.crf:
            return outputs["logits"].argmax(axis=2)  # (T, B)
        start, follows, end = self._penalties
        transitions = self.params["crf.transitions"].get_value(borrow=True) + follows
        return viterbi(
            outputs["logits"], lengths, transitions, outputs["start_scores"] + start, end
        )

    @cached_property
    def _penalties(self) -> list[np.ndarray]:
        rules = allowed_transitions(self.schema["tags"].symbols, self.schema.scheme)
        return [np.where(allowed, np.float32(0), _FORBIDDEN) for allowed in rules]

    @cached_property
    def _names(self) -> dict[str, np.ndarray]:
        kinds = ["tags", "labels"] if self.options.intent else ["tags"]
        return {kind: np.array(self.schema[kind].symbols, object) for kind in kinds}

    def _blank(self) -> Tagged:
        kind = Segmented if self.style.segmentation else Tagged
        return kind([], [], partial(_find_spans, self.schema.scheme, "", ""))

    def _as_targets(self, records: Sequence[Any]) -> dict[str, Any]:
        labels = Sequences.of([record.label] for record in records) if self.options.intent else None
        return {"tags": Sequences.of(record.tags for record in records), "labels": labels}


def _find_spans(scheme: str, text: str | None, gap: str | None, record: Tagged) -> list[Span]:
    """Without a text, offsets count in the tokens joined by `gap`; without that, in frames."""
    found = spans(record.tags, scheme)
    if gap is None:
        return [Span(kind, "", first, stop, first, stop) for kind, first, stop in found]
    text = gap.join(record.tokens) if text is None else text
    ends = [0]
    for token in record.tokens:
        ends.append(text.index(token, ends[-1]) + len(token))
    located = []
    for kind, first, stop in found:
        start, end = ends[first + 1] - len(record.tokens[first]), ends[stop]
        located.append(Span(kind, text[start:end], start, end, first, stop))
    return located
