"""Running text, as consecutive windows in which each symbol's target is the next one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences, SequencesBuilder
from bilstm_theano.data.examples import Source, shorten
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.text.cutting import TextStyle

_WINDOWS = {"characters": 64, "words": 32, "whitespace": 32}


def running_corpus(inputs: Sequence[tuple[Reading, Source]]) -> Corpus:
    """Each example's input is a line. The text is read as if a line had just ended."""
    reading = inputs[0][0]
    options = reading.options
    cut = options.input_symbols or options.output_symbols or "characters"
    if options.output_symbols not in (None, cut):
        raise reading.error("running text has one kind of symbol: leave --output-symbols out")
    style = reading.like or TextStyle(cut, cut, keep_spaces=cut == "characters")  # type: ignore[arg-type]
    builder = SequencesBuilder()
    builder.add(["\n"])
    for each, source in inputs:
        has_text = False
        for example in source.examples:
            builder.add(style.split_output(example.input + "\n"))
            has_text = has_text or bool(example.input.strip())
        if not has_text:
            raise each.error("there is no text in it")
    text = builder.build()
    size, window = len(text.ids) - 1, options.window or _WINDOWS[style.inputs]
    offsets = np.append(np.arange(0, size, window), size)
    tokens, outputs = (
        Sequences(ids, offsets, text.symbols) for ids in (text.ids[:-1], text.ids[1:])
    )
    corpus = Corpus(tokens=tokens, outputs=outputs, style=style, in_order=True)
    lines = [
        *(f"{each.name}: {source.layout}" for each, source in inputs),
        f"{size:,} {'characters' if style.inputs == 'characters' else 'words'} "
        f"({len(text.symbols):,} different), in windows of {window}",
        f"first: {shorten(style.join(outputs[0]), 100)!r}",
    ]
    return replace(corpus, description="\n  ".join(lines))
