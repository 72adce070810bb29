"""What a model loses when the same labelled sentences are written as people type them.

python scripts/benchmarks/typed_text.py MODEL DATA
"""

import argparse
from collections.abc import Callable
from random import Random

import bilstm_theano as bt
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.metrics.spans import spans

Typist = Callable[[list[str], Random], list[str]]  # adds tokens only at the end
_HALF_WIDTH = str.maketrans("，：（）；", ",:();")
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {ord("'"): ord("’")}


def _sentence(tokens: list[str], random: Random) -> list[str]:
    stop = [random.choice(".?!")] if tokens[-1][-1].isalnum() else []
    return [tokens[0][0].upper() + tokens[0][1:], *tokens[1:], *stop]


def _each(change: Callable[[str], str]) -> Typist:
    return lambda tokens, _: list(map(change, tokens))


# How each sentence is typed, how many go into one input, and what stands between them.
WAYS: dict[str, tuple[Typist, int, str]] = {
    "as in the corpus": (_each(str), 1, ""),
    "a capital and a stop": (_sentence, 1, ""),
    "five to a paragraph": (_sentence, 5, " "),
    "five lines": (_each(str), 5, "\n"),
    "half-width marks": (_each(lambda token: token.translate(_HALF_WIDTH)), 1, ""),
    "full width": (_each(lambda token: token.translate(_FULL_WIDTH)), 1, ""),
    "an emoji": (lambda tokens, random: [*tokens, random.choice("🙂🙏🔥")], 1, ""),
    "lower case": (_each(str.lower), 1, ""),
    "capitals": (_each(str.upper), 1, ""),
}


def typed_scores(model: bt.Model, corpus: Corpus, way: str) -> dict[str, float]:
    """Span F1 by characters of the text, and the accuracy of labels where an input has one."""
    assert corpus.tokens is not None
    typist, group, between = WAYS[way]
    gap, random = "" if corpus.style.inputs == "characters" else " ", Random(0)
    texts, gold = list[str](), set()
    for row, tokens in enumerate(corpus.tokens):
        texts.append(texts.pop() + between if row % group else "")
        offsets = []
        for place, token in enumerate(typist(tokens, random)):
            texts[-1] += gap if 0 < place < len(tokens) else ""
            offsets.append((len(texts[-1]), len(texts[-1]) + len(token)))
            texts[-1] += token
        for kind, first, stop in (
            spans(corpus.tags[row], model.task.schema.scheme) if corpus.tags else []
        ):
            gold.add((len(texts) - 1, kind, offsets[first][0], offsets[stop - 1][1]))
    records, scores = model.predict(texts), {}
    if gold:
        found = {(i, s.type, s.start, s.end) for i, each in enumerate(records) for s in each.spans}
        scores["f1"] = 2 * len(gold & found) / (len(gold) + len(found))
    if corpus.labels is not None and group == 1:
        right = map(str.__eq__, corpus.labels.flat(), [record.label for record in records])
        scores["label accuracy"] = sum(right) / len(records)
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    args = parser.parse_args()
    model = bt.load(args.model)
    corpus = model.read(args.data)
    for way in WAYS:
        scores = typed_scores(model, corpus, way).items()
        print(f"{way:22}", *(f"{name} {100 * value:.2f}" for name, value in scores))
