"""The reports of a run whose answers are numbers."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.heads.future import Forecasted, Future
from bilstm_theano.metrics.forecasts import LEVEL
from bilstm_theano.model.files import replacing, write_text
from bilstm_theano.model.run_files import FORECAST, PREDICTIONS
from bilstm_theano.tasks.task import Task
from bilstm_theano.terminal import printable

_COLUMNS_DRAWN = 8


def write_numbers(folder: Path, test: Corpus, records: Sequence[Any]) -> None:
    """Each answer beside the truth. Of forecasts, only those that do not overlap."""
    truth, lines, free = test.numbers or test.future, [], 0
    assert truth is not None
    for row, record in enumerate(records):
        if test.future is not None:
            if test.future.starts[row] < free:
                continue
            free = test.future.stops[row]
        gold = truth[row].reshape(np.shape(record.forecast if test.future else record.value))
        line = {"example": row + 1, **record.as_dict()}
        line["gold"] = np.where(np.isnan(gold), np.array(None), gold).tolist()
        lines.append(json.dumps(line) + "\n")
    write_text(folder / PREDICTIONS, "".join(lines))


def draw_forecast(folder: Path, task: Task, corpus: Corpus) -> None:
    """The last forecast that the corpus has a truth for, whether it is good or bad."""
    from bilstm_theano.plotting import picture

    head, last = task.head, corpus.take([len(corpus) - 1])
    assert isinstance(head, Future) and last.past is not None and last.future is not None
    (record,), season = task.predict_corpus(last), head.numeric.season
    assert isinstance(record, Forecasted)
    ahead = 1 + np.arange(len(record.forecast))
    past = last.past[0][-2 * max(len(ahead), season, 12) :, head.columns]
    truth, naive = np.vstack([past, last.future[0]]), head.naive(last, season)[0]
    names, marker = head.names[:_COLUMNS_DRAWN], "o" if len(ahead) == 1 else ""
    with replacing(folder / FORECAST) as draft, picture(draft, 9, 1 + 1.5 * len(names)) as figure:
        panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
        for k, (name, axes) in enumerate(zip(names, panels, strict=True)):
            axes.plot(np.arange(len(truth)) + 1 - len(past), truth[:, k], "k", lw=1, label="truth")
            axes.plot(ahead, record.forecast[:, k], marker=marker, label="forecast")
            low, high = record.low[:, k], record.high[:, k]
            axes.fill_between(ahead, low, high, alpha=0.2, lw=0, label=f"{LEVEL:.0%} interval")
            axes.plot(ahead, naive[:, k], ":", marker=marker, lw=1, label="seasonal naive")
            axes.set_title(printable(name), loc="left", fontsize="medium")
        panels[-1].set_xlabel("steps ahead")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
