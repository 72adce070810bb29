"""What a finished run leaves for people to read: scores, curves and test predictions."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.model.files import replacing, write_json, write_text
from bilstm_theano.model.run_files import CURVES, ERRORS, PREDICTIONS, SCORES
from bilstm_theano.terminal import printable, table
from bilstm_theano.training.number_reports import write_numbers
from bilstm_theano.training.progress import Progress, dev_scores, is_fraction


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


def write_predictions(folder: Path, test: Corpus, records: Sequence[Any]) -> None:
    """Every prediction beside its gold answer for programs, and the wrong ones for people."""
    if test.in_order and test.outputs is not None:  # running text has no one right answer
        return
    if test.numbers or test.future:
        write_numbers(folder, test, records)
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
        return ("" if test.style.inputs == "characters" else " ").join(test.tokens[row])
    if test.frames is not None:
        return f"{len(test.frames[row])} frames"
    if test.vectors is not None:
        return " ".join(f"{number:.4g}" for number in test.vectors[row])
    assert test.labels is not None
    return test.labels[row][0]
