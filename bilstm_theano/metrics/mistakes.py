"""What kinds of mistake a tagger makes, on spans that training showed and on new ones."""

import zlib
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bilstm_theano.metrics.labels import commonest_confusions
from bilstm_theano.metrics.scores import Scores, percent
from bilstm_theano.metrics.spans import Span, spans
from bilstm_theano.terminal import ReportTable

_KINDS = ("right", "wrong boundaries", "wrong type", "both wrong", "missed", "invented")
_LONGEST_EXAMPLE = 30
_DIGEST = 4  # characters, which hold 24 bits: of 50,000 new spans, 150 pass for seen ones


def digests(spans: Iterable[Sequence[str]]) -> str:
    """What a model keeps of its training spans' tokens, which may be people's names."""
    return "".join(sorted(set(map(_digest, spans))))


def with_mistakes(
    scores: Scores,
    gold: Iterable[Sequence[str]],
    predicted: Iterable[Sequence[str]],
    tokens: Iterable[Sequence[str]],
    scheme: str,
    seen: str,  # from `digests`; empty for a model that has kept none
) -> Scores:
    """Add tables of the kinds of mistake and of the confused types."""
    known = {seen[i : i + _DIGEST] for i in range(0, len(seen), _DIGEST)}
    counts: Counter[tuple[str, bool]] = Counter()
    confusions: Counter[tuple[str, str]] = Counter()
    examples = dict[str, str]()
    for meant_tags, given_tags, words in zip(gold, predicted, tokens, strict=True):
        for kind, meant, given in _outcomes(spans(meant_tags, scheme), spans(given_tags, scheme)):
            pair = [span for span in (meant, given) if span]
            counts[kind, _digest(words[pair[0].start : pair[0].end]) in known] += 1
            confusions[pair[0].type, pair[-1].type] += 1
            if kind != "right" and kind not in examples:
                examples[kind] = " → ".join(_shown(span, words) for span in pair)

    columns = {"all": [True, False]} | ({"seen": [True], "unseen": [False]} if known else {})
    totals = {kind: [sum(counts[kind, x] for x in c) for c in columns.values()] for kind in _KINDS}
    n_gold = map(sum, zip(*(totals[kind] for kind in _KINDS[:-1]), strict=True))
    recall = [percent(x / n) if n else "-" for x, n in zip(totals["right"], n_gold, strict=True)]
    rows = [[kind, examples.get(kind, ""), *row] for kind, row in totals.items() if row[0]]
    header = ["spans", "for example, gold → predicted" if examples else "", *columns]
    kinds = ReportTable(header, [*rows, ["recall", "", *recall]], left_columns=2)
    return replace(scores, tables=(*scores.tables, kinds, *commonest_confusions(confusions)))


def _outcomes(
    gold: Sequence[Span], predicted: Sequence[Span]
) -> Iterator[tuple[str, Span | None, Span | None]]:
    """Each gold span with the prediction that covers most of it, then those that cover none."""
    covering = {place: span for span in predicted for place in range(span.start, span.end)}
    invented = dict.fromkeys(predicted)
    for meant in gold:
        near = [covering[place] for place in range(meant.start, meant.end) if place in covering]
        for span in near:
            invented.pop(span, None)
        if not near:
            yield "missed", meant, None
            continue
        given = near[0] if near[0] == near[-1] else Counter(near).most_common(1)[0][0]
        yield _KINDS[(given[1:] != meant[1:]) + 2 * (given.type != meant.type)], meant, given
    yield from (("invented", None, span) for span in invented)


def _digest(tokens: Sequence[str]) -> str:
    text = "".join(tokens).casefold().encode(errors="replace")
    return b64encode(zlib.crc32(text).to_bytes(4)[:3]).decode()


def _shown(span: Span, words: Sequence[str]) -> str:
    text = ("" if all(len(word) == 1 for word in words) else " ").join(words[span.start : span.end])
    text = text if len(text) <= _LONGEST_EXAMPLE else text[: _LONGEST_EXAMPLE - 1] + "…"
    return f"[{text}]{span.type}"
