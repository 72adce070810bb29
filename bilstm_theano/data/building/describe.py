"""Saying what a reader understood, so that a misreading is seen before any training."""

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.data.examples import Source, first_few, shorten
from bilstm_theano.data.reading import Reading
from bilstm_theano.metrics.spans import detect_scheme
from bilstm_theano.terminal import note

_SYMBOL_NAMES = {"words": "words", "whitespace": "tokens", "characters": "characters"}
_SCHEME_SAMPLE = 2_000


def describe(corpus: Corpus, heading: str) -> str:
    style = corpus.style
    sizes = [f"{len(corpus):,} examples"]
    if corpus.tokens is not None:
        sizes.append(_size(corpus.tokens, _SYMBOL_NAMES[style.inputs]))
    if corpus.features:
        sizes.append(f"{len(corpus.features)} further features of each")
    if corpus.frames is not None:
        sizes.append("{:,} frames of {:,} features".format(*corpus.frames.values.shape))
    if corpus.vectors is not None:
        sizes.append(f"conditions of {corpus.vectors.shape[1]:,} numbers")
    lines = [heading, ", ".join(sizes)]
    if corpus.tags is not None:
        rows = range(min(len(corpus), _SCHEME_SAMPLE))
        scheme = detect_scheme([corpus.tags[row] for row in rows])
        purpose = ", for word segmentation" if style.segmentation else ""
        lines.append(_classes(corpus.tags, f"{scheme} tags{purpose}"))
    if corpus.labels is not None:
        name = "intents" if corpus.tags else "conditions" if corpus.outputs else "labels"
        lines.append(_classes(corpus.labels, name + ", several to a text" * corpus.multi_label))
    if corpus.numbers is not None:
        values, is_each = corpus.numbers.values, style.numeric and style.numeric.each_position
        lowest, highest = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
        whose = "position" if is_each else "example"
        lines.append(f"{values.shape[1]} number(s) for each {whose}, {lowest:.4g} to {highest:.4g}")
    if corpus.outputs is not None:
        lines.append(f"outputs: {_size(corpus.outputs, _SYMBOL_NAMES[style.outputs])}")
    return "\n  ".join([*lines, f"first: {_first_example(corpus)}"])


def report_doubts(reading: Reading, source: Source, corpus: Corpus) -> None:
    """Warn of training data that can be read, but probably not as it was meant."""
    name, targets = reading.name, None if corpus.outputs else corpus.tags or corpus.labels
    if corpus.tags and len(corpus) == 1 and source.unit == "line":
        note(
            f"{name}: it is all one sentence. Put a blank line after each sentence, or give "
            "--task if each line is an example"
        )
    elif targets is not None and len(targets.symbols) == 1:
        note(
            f"{name}: every target is {shorten(targets.symbols[0])!r}, so there is nothing to "
            "learn; --target-column chooses another column"
        )


def _size(sequences: Sequences, unit: str) -> str:
    return (
        f"{len(sequences.ids):,} {unit} "
        f"({len(sequences.symbols):,} different, at most {sequences.lengths.max():,} in one)"
    )


def _classes(sequences: Sequences, name: str) -> str:
    counts = sequences.counts()
    ranked = np.argsort(-counts, kind="stable")
    listed = [f"{shorten(sequences.symbols[i])} ({counts[i]:,})" for i in ranked[:5]]
    return f"{len(counts):,} {name}: {first_few(listed, 4)}"


def _first_example(corpus: Corpus) -> str:
    sides = []
    if corpus.tokens is not None and corpus.tags is not None:
        sides.append(list(map("{}/{}".format, corpus.tokens[0], corpus.tags[0])))
    elif corpus.tokens is not None:
        sides.append(corpus.tokens[0])
    elif corpus.frames is not None:
        sides.append([f"an array {corpus.frames[0].shape}"])
        sides += [corpus.tags[0]] if corpus.tags is not None else []
    elif corpus.vectors is not None:
        sides.append([f"{number:.3g}" for number in corpus.vectors[0]])
    if corpus.numbers is not None:
        sides.append([f"{number:.4g}" for number in corpus.numbers[0].ravel()[:30]])
    sides += [part[0] for part in (corpus.labels, corpus.outputs) if part is not None]
    return "  ->  ".join(shorten(" ".join(side), 140 // len(sides)) for side in sides)
