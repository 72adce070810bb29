"""A corpus to forecast. An example is a moment: the rows before it, and those that follow."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bilstm_theano.data.corpus import Corpus, Windows, offsets_of
from bilstm_theano.data.examples import Source
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.series.seasons import find_season, suited_window
from bilstm_theano.data.series.style import NumericStyle
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.errors import UserError

_DEV_SHARE = 0.15
_MOST_SCORED = 8_000_000  # forecast numbers; past that, evenly spaced moments are scored


class _Series(NamedTuple):
    id: int
    values: np.ndarray  # (T, n)
    ticks: np.ndarray  # (T,)


def forecast_corpus(inputs: Sequence[tuple[Reading, Source]]) -> Corpus:
    reading, source = inputs[0]
    series = [
        _Series(zlib.crc32(str(each.recording).encode(errors="replace")), each.input, each.target)
        for _, origin in inputs
        for each in origin.examples
    ]
    if len(widths := {each.values.shape[1] for each in series}) > 1:
        raise reading.error(f"its series differ in their numbers of columns: {sorted(widths)}")
    assert source.numeric is not None
    if style := reading.like_numbers:
        for name in ("horizon", "window"):
            if getattr(reading.options, name) not in (None, had := getattr(style, name)):
                raise UserError(f"the model has --{name} {had}, which cannot change")
        if max(style.forecast) >= min(widths):
            raise reading.error(f"it has {min(widths)} columns of numbers, and training had more")
        # Moments with a whole window before them are scored, unless that leaves too few.
        spare = [len(each.values) - style.horizon for each in series]
        firsts = [style.window if n >= style.window else max(n // 2, 1) for n in spare]
        style = replace(style, clock=source.numeric.clock)
    else:
        style = _settled(source.numeric, series, reading)
        firsts = [max(style.window // 4, 1)] * len(series)
    heading = "\n  and ".join(f"{each.name}: {origin.layout}" for each, origin in inputs)
    corpus = _cut(series, firsts, style)
    corpus = thinned(corpus) if reading.like else corpus
    if not len(corpus):
        longest = max(len(each.values) for each in series)
        raise reading.error(f"{longest:,} rows are too few for --horizon {style.horizon}")
    steps = sum(len(each.values) for each in series)
    sizes = f"{len(series):,} series, {steps:,} steps"
    plan = f"{len(corpus):,} moments, --horizon {style.horizon}, --window {style.window}, "
    plan += f"a season of {style.season} steps" if style.season > 1 else "no season"
    return replace(corpus, description=f"{heading}\n  {sizes}" + f"\n  {plan}" * (not reading.like))


def _settled(style: NumericStyle, series: list[_Series], reading: Reading) -> NumericStyle:
    values = max((each.values for each in series), key=len)
    forecast = style.forecast or tuple(range(values.shape[1]))
    early = values[: len(values) * 2 // 3, forecast]  # what may become dev has no say
    season = find_season(early, style.clock)
    horizon = reading.options.horizon or max(min(season, len(values) // 10), 1)
    window = reading.options.window or suited_window(len(values), horizon, season)
    if window < 2:
        raise UserError("a forecast needs a --window of two rows or more")
    season = season if season <= window else 1
    style = replace(style, forecast=forecast, several=len(series) > 1, blended=True)
    return replace(style, season=season, horizon=horizon, window=window)


def _cut(series: list[_Series], firsts: list[int], style: NumericStyle) -> Corpus:
    """Every moment from each series' `first` on that has something known on both sides."""
    offsets = offsets_of([len(each.values) for each in series])
    values = np.concatenate([each.values for each in series])
    ticks = np.concatenate([each.ticks for each in series])
    ids = np.repeat([each.id for each in series], np.diff(offsets))
    spans = zip(offsets[:-1] + firsts, offsets[1:] - style.horizon + 1, strict=True)
    moments = np.concatenate([np.arange(*span) for span in spans])
    starts = np.maximum(moments - style.window, offsets[offsets.searchsorted(moments) - 1])
    targets = values[:, style.forecast]
    known = offsets_of(~np.isnan(targets).all(axis=1))
    usable = (known[starts] < known[moments]) & (known[moments] < known[moments + style.horizon])
    moments, starts = moments[usable], starts[usable]
    return Corpus(
        past=Windows(values, offsets, starts, moments, ticks, ids),
        future=Windows(targets, offsets, moments, moments + style.horizon),
        style=TextStyle(numeric=style),
        in_order=True,
    )


def split_by_time(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """Dev forecasts the latest rows, none of which training reads or forecasts, in any series."""
    past, future = corpus.past, corpus.future
    assert past is not None and past.ticks is not None and future is not None
    begins, ends = past.ticks[future.starts], past.ticks[future.stops - 1]
    cut = np.sort(begins)[int((1 - _DEV_SHARE) * len(begins))]
    if not (ends < cut).any():
        raise UserError(
            f"the series is too short to hold out its end with --horizon {future.lengths[0]}; "
            "give a shorter one, more rows, or --dev"
        )
    train, dev = (corpus.take(np.flatnonzero(side)) for side in (ends < cut, begins >= cut))
    return train, thinned(dev)


def continuing(later: Corpus, earlier: Corpus, name: str) -> Corpus:
    """Held-out series, with the earlier ones as their past. Only what comes after is forecast."""
    style = later.style.numeric
    if later.past is None or not style or not style.clock or not _numeric(earlier).clock:
        return later
    before, series, firsts = {each.id: each for each in _series(earlier)}, [], []
    for own in _series(later):
        first = min(style.window, max((len(own.values) - style.horizon) // 2, 1))
        if old := before.get(own.id):
            if own.ticks[-1] <= old.ticks[-1]:
                raise UserError(
                    f"--{name} must come later in time than what the model learns from, or the "
                    "future would be used to forecast the past"
                )
            new = own.ticks > old.ticks[-1]
            if style.clock.unit == "rows" or own.ticks[new][0] == old.ticks[-1] + 1:
                values = np.concatenate([old.values, own.values[new]])
                own = _Series(own.id, values, np.r_[old.ticks, own.ticks[new]])
                first = len(old.ticks)
            else:
                first = max(first, int(new.argmax()))
        series.append(own)
        firsts.append(first)
    if not len(corpus := _cut(series, firsts, style)):
        raise UserError(f"--{name} has fewer than --horizon {style.horizon} rows of its own")
    return replace(corpus, description=later.description)


def thinned(corpus: Corpus) -> Corpus:
    """Few enough moments for all their forecasts to be held at once."""
    if not corpus.future:
        return corpus
    style = _numeric(corpus)
    stride = math.ceil(len(corpus) * style.horizon * len(style.forecast) / _MOST_SCORED)
    while math.gcd(stride, style.season) > 1:  # or some times of day would never be scored
        stride += 1
    return corpus.take(np.arange(0, len(corpus), stride))


def _numeric(corpus: Corpus) -> NumericStyle:
    assert corpus.style.numeric is not None
    return corpus.style.numeric


def _series(corpus: Corpus) -> list[_Series]:
    past = corpus.past
    assert past is not None and past.ticks is not None and past.ids is not None
    parts = (np.split(each, past.offsets[1:-1]) for each in (past.ids, past.values, past.ticks))
    return [_Series(int(ids[0]), values, ticks) for ids, values, ticks in zip(*parts, strict=True)]
