"""A run from start to end: options, data, model, loop and reports."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from typing import Any, Unpack

from bilstm_theano.compiler.cpu.target import FASTEST_PRECISION
from bilstm_theano.compiler.runtime.threads import set_threads, thread_count
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.errors import UserError
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.swapping import usual_share
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.model.model import Model, load
from bilstm_theano.options import build, flag
from bilstm_theano.recurrent.cell import Cell
from bilstm_theano.recurrent.finding import check_same_cell, identity, own_cell
from bilstm_theano.tasks.creating import create, extend
from bilstm_theano.tasks.defaults import training_defaults
from bilstm_theano.tasks.registry import TASKS
from bilstm_theano.tasks.task import Task
from bilstm_theano.terminal import note
from bilstm_theano.training import reports
from bilstm_theano.training.folder import CHECKPOINT, RunFolder
from bilstm_theano.training.keywords import TrainKeywords
from bilstm_theano.training.loop import Trainer
from bilstm_theano.training.progress import dev_scores, scores_text
from bilstm_theano.training.ranks import Ranks, joined_ranks
from bilstm_theano.training.rehearsal import Rehearsal, earlier_runs, rehearsal_for
from bilstm_theano.training.run_record import (
    RunRecord,
    check_same_data,
    check_same_options,
    earlier_record,
    make_record,
)
from bilstm_theano.training.splits import Splits, load_splits
from bilstm_theano.training.train_options import RunOptions, TrainOptions, checked, settle_training

Say = Callable[[str], None]

_FREE_IN_FINE_TUNING = ("dropout", "word_dropout", "label_smoothing")
_RARE_CLASSES = "\nOne label dominates the data, so labels are chosen for the best macro F1 on dev."


@dataclass(frozen=True)
class Outcome:
    model: Model
    splits: Splits
    dev: dict[str, float]  # of the best epoch
    test: Scores | None
    is_first_rank: bool  # only that one has scores, and prints


def train(**options: Unpack[TrainKeywords]) -> Model:
    """Train as `bilstm-theano train` does: each `--some-option` is the keyword `some_option`.

    `train`, `dev` and `test` are paths, or data in memory such as a list of (text, label).
    `cell` may be your own `Cell`, or "cells.py:mingru". Without `out`, nothing is written to disk.
    """
    return run_training(options).model


def run_training(options: Mapping[str, Any]) -> Outcome:
    with joined_ranks() as ranks, ExitStack() as stack:
        cell = own_cell(options.get("cell"))  # the caller's word, never that of run.json
        given = checked({**options, "cell": None} if cell else options)
        run = build(RunOptions, given)
        say = note if ranks.rank == 0 and not run.quiet else lambda _: None
        stack.callback(set_threads, thread_count())
        set_threads(run.threads or ranks.threads())
        folder = None if run.out is None else RunFolder(run.out)
        if folder and ranks.rank == 0:
            stack.enter_context(folder.locked())
        earlier = earlier_record(folder, run) if folder else None
        if earlier:
            check_same_options(earlier, given)
            if "own_cell" in (was := earlier["options"]):  # from format 3 on
                check_same_cell(was["own_cell"], was.get("cell_fingerprint"), cell)
            given = checked(earlier["given"]) | given
        elif run.resume:
            say(f"{folder} has no run to resume, so a new one starts.")
        return _run(given, cell, earlier, folder, ranks, say)


def _run(
    given: dict[str, Any],
    cell: Cell | None,
    earlier: RunRecord | None,
    folder: RunFolder | None,
    ranks: Ranks,
    say: Say,
) -> Outcome:
    run, reading = build(RunOptions, given), build(ReadOptions, given)
    options = build(TrainOptions, given)
    resumed = folder if earlier and folder and folder.has(CHECKPOINT) else None
    start = resumed.path if resumed else options.init_from
    base = None if start is None else load(start, cell).task
    if base and given.setdefault("task", base.name) != base.name:
        raise UserError(f"{start} is a model for --task {base.name}, not {given['task']}")

    style = base.style if base and options.init_from else None
    stratified = earlier["options"]["stratified"] if earlier else True
    splits = load_splits(given, reading, style).with_dev(options.seed, stratified)
    hashes = splits.hashes()
    if earlier:
        check_same_data(earlier, hashes, given)
    say(splits.describe())
    own, (rehearsal, lineage) = splits, _rehearsal(options, splits, earlier, cell)
    if rehearsal:
        say(rehearsal.describe())
        splits = rehearsal.splits

    if base is None:
        task = create(
            TASKS[splits.task], build(ModelOptions, given), splits.train, options.seed, cell
        )
    else:
        task = base if resumed else _fine_tuned(base, given, splits, options.seed)
    for name, corpus in splits.by_name().items():  # now, rather than when training is over
        try:
            task.input.check(corpus)
        except UserError as error:
            raise UserError(f"{flag(name)}: {error}") from None
    model = Model(task, reading)
    defaults = earlier["options"] if earlier else _defaults(task, own, rehearsal, run.fuse)
    if options.init_from and not earlier:
        defaults["weight_decay"] = 0.0  # it would wear away what the new data does not show
    options = settle_training(options, defaults)
    task.run_in("float32" if task.head.shows_rounding else options.precision, run.fuse)
    say(_plan(model, options))

    assert splits.dev is not None
    trainer = Trainer(task, splits.train, splits.dev, options, ranks, say, run.fuse)
    if resumed:
        trainer.progress = resumed.load_checkpoint(trainer.state())
        if (done := len(trainer.progress.history)) > options.epochs:
            raise UserError(f"cannot resume with --epochs {options.epochs}: {done} are done")
        say(f"Resuming from step {trainer.progress.step:,}.")
    ranks.wait()  # the other ranks have read the folder before the first one writes it
    folder = folder if ranks.rank == 0 else None
    if folder:
        settled = {"task": task.name, **asdict(reading), **asdict(task.options), **asdict(options)}
        settled["own_cell"], settled["cell_fingerprint"] = identity(cell)
        settled["stratified"] = stratified
        record = make_record(given, settled, hashes, ranks.size) | lineage
        folder.begin(record, model, trainer.progress)
    trainer.run(run, folder)
    model.history = trainer.progress.history
    return _finish(model, own, trainer, folder, rehearsal)


def _defaults(task: Task, own: Splits, rehearsal: Rehearsal | None, fuse: bool) -> dict[str, Any]:
    """The training options that suit a new run."""
    defaults = training_defaults(task.sizes(own.train), own.train)
    if own.samples is not None:
        defaults["epochs"] = task.demo_epochs
    train = rehearsal.splits.train if rehearsal else own.train
    if rehearsal:
        epochs = rehearsal.epochs(defaults["epochs"])
        defaults = training_defaults(task.sizes(train), train) | {"epochs": epochs}
    swap = usual_share(train, task.schema, task.options)
    return defaults | {"swap": swap, "precision": FASTEST_PRECISION if fuse else "float32"}


def _rehearsal(
    options: TrainOptions, splits: Splits, earlier: RunRecord | None, cell: Cell | None
) -> tuple[Rehearsal | None, RunRecord]:
    """What fine-tuning mixes in, and the entries of run.json by which a resumed run does too."""
    if not options.init_from:
        return None, {}
    runs = earlier.get("earlier_runs", []) if earlier else earlier_runs(options.init_from)
    rehearsal = None
    if earlier.get("rehearsed") if earlier else options.rehearse:
        rehearsal = rehearsal_for(load(options.init_from, cell).task, runs, splits, options.seed)
    digest = rehearsal.inputs_digest() if rehearsal else None
    if earlier and earlier.get("rehearsed") != digest:
        raise UserError(
            f"cannot resume: the run rehearsed the model in {options.init_from}, and that model "
            "or its data has changed or moved"
        )
    return rehearsal, {"earlier_runs": runs, "rehearsed": digest}


def _fine_tuned(base: Task, given: Mapping[str, Any], splits: Splits, seed: int) -> Task:
    for name, value in asdict(base.options).items():
        if name not in _FREE_IN_FINE_TUNING and given.get(name, value) != value:
            raise UserError(
                f"the model in --init-from has {flag(name)} {value}, which cannot become "
                f"{given[name]}; leave the option out"
            )
    # What suited a large corpus would hide nearly every word of a small one.
    hiding = min(base.options.word_dropout, base.sizes(splits.train).word_dropout)
    changes = {name: given[name] for name in _FREE_IN_FINE_TUNING if name in given}
    changes.setdefault("word_dropout", hiding)
    return extend(base, replace(base.options, **changes), splits.train, seed)


def _plan(model: Model, options: TrainOptions) -> str:
    switched_on = [name for name, value in asdict(model.task.options).items() if value is True]
    extras = [name for name in switched_on if name not in ("bidirectional", "peephole")]
    return (
        f"{repr(model).strip('<>')}{'; ' if extras else ''}{', '.join(extras)}\n"
        f"{options.optimizer} at {options.lr:g}, batches of {options.batch_size}, "
        f"at most {options.epochs} epochs (* marks the best so far)"
        + (_RARE_CLASSES if model.task.schema.unequal_labels else "")
    )


def _finish(
    model: Model,
    splits: Splits,
    trainer: Trainer,
    folder: RunFolder | None,
    rehearsal: Rehearsal | None,
) -> Outcome:
    progress, is_first_rank = trainer.progress, trainer.ranks.rank == 0
    dev, test = dev_scores(progress.history[progress.best_epoch - 1]), None
    trainer.say(f"Keeping epoch {progress.best_epoch}: dev {scores_text(dev)}")
    old_labels = rehearsal.review(model.task, trainer.say) if rehearsal else {}
    if splits.test is not None and is_first_rank:
        records = model.task.predict_corpus(splits.test)
        test = model.task.evaluate(splits.test, records)
        trainer.say(f"test {scores_text(test.values)}")
        if folder:
            reports.write_predictions(folder.path, splits.test, records)
    if folder:
        reports.draw_curves(folder.path, progress)
        if (shown := splits.test or trainer.dev).future:
            reports.draw_forecast(folder.path, model.task, shown)
        reports.write_scores(folder.path, progress, test, old_labels)
        trainer.say(f"The model and its reports are in {folder}")
    return Outcome(model, splits, dev, test, is_first_rank)
