"""What a finished run leaves for people to read: scores, pictures and test predictions."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.heads.future import Forecasted, Future
from bilstm_theano.metrics.forecasts import LEVEL
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.model.files import replacing, write_json, write_text
from bilstm_theano.model.run_files import CURVES, ERRORS, FORECAST, PREDICTIONS, SCORES
from bilstm_theano.tasks.task import Task
from bilstm_theano.terminal import printable, table
from bilstm_theano.training.progress import Progress, dev_scores, is_fraction

_COLUMNS_DRAWN = 8


def write_scores(
    folder: Path, progress: Progress, test: Scores | None, more: dict[str, Any]
) -> None:
    scores = {
        "epochs": len(progress.history),
        "best_epoch": progress.best_epoch,
        "dev": dev_scores(progress.history[progress.best_epoch - 1]),
    }
    write_json(folder / SCORES, scores | ({"test": test.values} if test else {}) | more)


def draw_curves(folder: Path, progress: Progress) -> None:
    from bilstm_theano.plotting import picture

    history = progress.history
    epochs = [line["epoch"] for line in history]
    with replacing(folder / CURVES) as draft, picture(draft, 9, 3.4) as figure:
        loss, dev = figure.subplots(1, 2)
        loss.plot(epochs, [line["loss"] for line in history], marker=".")
        loss.set_title("Training loss per example")
        for name in dev_scores(history[0]):
            unit, label = (100, f"{name} (%)") if is_fraction(name) else (1, name)
            values = [unit * line[f"dev_{name}"] for line in history]
            dev.plot(epochs, values, marker=".", label=label)
        dev.axvline(progress.best_epoch, color="gray", linestyle=":", label="saved model")
        dev.set_title("Dev scores")
        dev.legend()
        for axes in (loss, dev):
            axes.set_xlabel("epoch")
            axes.locator_params(axis="x", integer=True, min_n_ticks=1)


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


def write_predictions(folder: Path, test: Corpus, records: Sequence[Any]) -> None:
    """Every prediction beside its gold answer for programs, and the wrong ones for people."""
    if test.in_order and test.outputs is not None:  # running text has no one right answer
        return
    if test.numbers or test.future:
        _write_numbers(folder, test, records)
        return
    lines, errors = [], []
    for row, gold in _gold_answers(test):
        predicted = records[row].as_dict()
        shown = _input_text(test, row)
        wrong = list(_differences(gold, predicted, test))
        line = {"example": row + 1, "input": shown, **predicted, "gold": gold, "correct": not wrong}
        lines.append(json.dumps(line, ensure_ascii=False) + "\n")
        if wrong:
            rows = table(["", "gold", "predicted"], wrong, left_columns=3)
            errors.append(f"example {row + 1}: {printable(shown)}\n{rows}")
    write_text(folder / PREDICTIONS, "".join(lines))
    heading = f"{len(errors):,} of {len(lines):,} test inputs have an error."
    write_text(folder / ERRORS, "\n\n".join([heading, *errors]) + "\n")


def _write_numbers(folder: Path, test: Corpus, records: Sequence[Any]) -> None:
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


def _gold_answers(test: Corpus) -> Iterator[tuple[int, dict[str, Any]]]:
    """An input with several references comes once, with all of them."""
    if test.outputs is not None:
        for rows in test.input_groups():
            yield rows[0], {"outputs": [test.outputs[row] for row in rows]}
        return
    for row in range(len(test)):
        tags = {} if test.tags is None else {"tags": test.tags[row]}
        if test.labels is None:
            yield row, tags
        elif test.multi_label:
            yield row, {"labels": test.labels[row]}
        else:
            yield row, {**tags, "label": test.labels[row][0]}


def _differences(
    gold: dict[str, Any], predicted: dict[str, Any], test: Corpus
) -> Iterator[tuple[str, str, str]]:
    if predicted.get("label") is not None and gold.get("label") not in (None, predicted["label"]):
        yield "label", gold["label"], predicted["label"]
    if "labels" in gold and set(gold["labels"]) != set(predicted["labels"]):
        yield "labels", ",".join(gold["labels"]), ",".join(predicted["labels"])
    for position, meant in enumerate(gold.get("tags", [])):
        if meant != (given := predicted["tags"][position]):
            token = "".join(predicted["tokens"][position : position + 1])
            yield f"{position + 1} {token}", meant, given
    if "outputs" in gold and predicted["output"] not in gold["outputs"]:
        yield "output", test.style.join(gold["outputs"][0]), predicted["text"]


def _input_text(test: Corpus, row: int) -> str:
    if test.tokens is not None:
        return test.style.gap.join(test.tokens[row])
    if test.frames is not None:
        return f"{len(test.frames[row])} frames"
    if test.vectors is not None:
        return " ".join(f"{number:.4g}" for number in test.vectors[row])
    assert test.labels is not None
    return test.labels[row][0]
