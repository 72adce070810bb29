"""Cutting long recordings into windows that do not overlap."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bilstm_theano.data.examples import Example, Source, fault, is_empty, is_list, peek
from bilstm_theano.data.number_arrays import are_frames
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.series.style import NumericStyle, window_edges

# Fewer recordings than this are too few examples, and longer ones are slow to learn from.
_FEW, _LONG = 10, 2_000
_WINDOWS_WANTED, _SHORTEST_WINDOW, _LONGEST_WINDOW = 200, 32, 128


def windowed(source: Source, reading: Reading) -> Source:
    """The source, with its frames in windows if they need that, whatever its format."""
    if reading.wanted.inputs != "sequence":
        return source
    sample, examples = peek(source.examples)
    source = replace(source, examples=examples)
    sample = [each for each in sample if not (is_empty(each.input) or is_empty(each.target))]
    if not sample or not are_frames(sample[0].input):
        return source
    style = source.numeric or NumericStyle(each_position=has_each_position(reading, sample))
    window = like.window if (like := reading.like_numbers) else reading.options.window
    if not (window or like or reading.options.verbatim):
        window = _suited(sample, style)
    if not window or not is_list(sample[0].input):
        return replace(source, numeric=style)

    def cut(whole: Example) -> Iterator[Example]:
        frames, target = whole.input, whole.target
        if not is_list(frames) or is_empty(target):
            yield whole
            return
        if style.each_position and (count := len(target) if is_list(target) else 1) != len(frames):
            cause = f"{len(frames):,} frames but {count:,} targets"
            raise fault(reading.name, whole.line, cause, source.unit)
        for first, stop in pairwise(window_edges(len(frames), window)):
            own = target[first:stop] if style.each_position else target
            yield whole._replace(input=frames[first:stop], target=own)

    windows = [window for whole in examples for window in cut(whole)]
    in_time = windows if reading.like else _side_by_side(windows, reading.wanted.target == "labels")
    layout, style = f"{source.layout}, in windows of {window}", replace(style, window=window)
    return replace(source, layout=layout, examples=in_time, numeric=style)


def has_each_position(reading: Reading, sample: list[Example]) -> bool:
    """Whether every position has a target. Numbers do if they are as many as the positions."""
    if reading.wanted.target != "numbers":
        return reading.wanted.target == "tags"
    if like := reading.like_numbers:
        return like.each_position
    pairs = [(each.input, each.target) for each in sample]
    fits = [is_list(x) and is_list(y) and len(x) == len(y) for x, y in pairs]
    return 2 * sum(fits) > len(fits)


def _recording(example: Example) -> object:
    return example.line if example.recording is None else example.recording


def _suited(sample: list[Example], style: NumericStyle) -> int:
    lengths = [len(each.input) for each in sample]
    count = len(set(map(_recording, sample)))
    is_stream = style.rows == "frames" or count == 1
    is_few = is_stream and count < _FEW and sum(lengths) >= _FEW * _SHORTEST_WINDOW
    if is_few or (style.each_position and max(lengths) > _LONG):
        return int(np.clip(sum(lengths) // _WINDOWS_WANTED, _SHORTEST_WINDOW, _LONGEST_WINDOW))
    return 0


def _side_by_side(windows: list[Example], by_label: bool) -> list[Example]:
    """In an order whose end, which dev takes, is the end of each recording and of each label."""
    streams = defaultdict(list)
    for each in windows:
        streams[_recording(each), str(each.target) if by_label else None].append(each)
    placed = [(i / len(own), each) for own in streams.values() for i, each in enumerate(own)]
    return [each for _, each in sorted(placed, key=lambda pair: pair[0])]
