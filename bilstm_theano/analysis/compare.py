"""Training a grid of options over seeds or folds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import quote

import joblib
import numpy as np

from bilstm_theano.analysis.compare_table import Comparison, Result, Row
from bilstm_theano.data import split
from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.errors import UserError
from bilstm_theano.fusion.threads import thread_count
from bilstm_theano.model.files import read_json, write_json
from bilstm_theano.model.model import load
from bilstm_theano.options import build, check_names, flag
from bilstm_theano.tasks.base import Task
from bilstm_theano.terminal import note
from bilstm_theano.training.api import run_training
from bilstm_theano.training.folder import COMPARED, RunFolder
from bilstm_theano.training.progress import scores_text
from bilstm_theano.training.record import earlier_record
from bilstm_theano.training.splits import Splits, load_splits
from bilstm_theano.training.train_options import VARIABLE_OPTIONS, RunOptions, checked

N_BLOCKS = 100  # parts of the scored data that the bootstrap draws from


@dataclass(frozen=True)
class _Run:
    row: int
    folder: Path
    options: dict[str, Any]
    splits: Splits

    def fingerprint(self) -> dict[str, Any]:
        return {"options": self.options, "data": self.splits.hashes()}

    def earlier_result(self) -> Result | None:
        if not (self.folder / COMPARED).exists():
            return None
        saved = read_json(self.folder / COMPARED)
        return Result(**saved["result"]) if saved.get("of") == self.fingerprint() else None

    def check_nothing_inherited(self) -> None:
        """Resuming refuses options that differ, but would keep those that are now left out."""
        if record := earlier_record(RunFolder(self.folder), RunOptions(resume=True)):
            left_out = sorted(map(flag, record["given"].keys() - self.options.keys() - {"task"}))
            if left_out:
                raise UserError(f"it was made with {', '.join(left_out)}; choose another --out")


def compare(
    grid: Mapping[str, Sequence[Any]],
    *,
    out: str | Path,
    seeds: int | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    **options: Any,
) -> Comparison:
    """Train every combination in `grid`, such as {"cell": ["lstm", "gru"]}, and score each.

    `options` are those of `train`, and hold for every run. Each combination is trained with
    `seeds` seeds (3 unless given), or once for each of `folds` folds of the training data.
    Finished runs in `out` are skipped, and unfinished ones resumed.
    """
    check_names(grid, VARIABLE_OPTIONS)
    options = checked(options)
    for name, values in grid.items():
        if name in options:
            raise UserError(f"{flag(name)} is both given and in the grid")
        if not values or len(set(values)) < len(values):
            raise UserError(f"the grid needs one or more different values for {name}")
    if folds is not None and (seeds is not None or "test" in options):
        raise UserError("--folds scores each fold of --train once: leave out --seeds and --test")
    for name, count in {"seeds": seeds, "jobs": jobs}.items():
        if count is not None and count < 1:
            raise UserError(f"{flag(name)} must be at least 1, not {count}")

    settings = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    runs = list(_plan(settings, options, Path(out), seeds or 3, folds))
    results = {run.folder: run.earlier_result() for run in runs}
    waiting = [run for run in runs if results[run.folder] is None]
    note(f"{len(runs)} runs, of which {len(runs) - len(waiting)} are already finished")
    n_jobs = max(1, min(jobs or thread_count(), len(waiting)))
    threads = options.get("threads") or max(1, thread_count() // n_jobs)
    parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", max_nbytes=None)
    for folder, result in parallel(joblib.delayed(_train)(run, threads) for run in waiting):
        results[folder] = result
        note(f"{folder}: {scores_text(result.scores)}")

    rows = [
        Row(setting, [result for run in runs if run.row == row and (result := results[run.folder])])
        for row, setting in enumerate(settings)
    ]
    scored_on = "folds" if folds else "dev" if runs[0].splits.test is None else "test"
    return Comparison(rows, scored_on)


def _plan(
    settings: list[dict[str, Any]], options: dict[str, Any], out: Path, seeds: int, k: int | None
) -> Iterator[_Run]:
    seed = options.get("seed", 0)

    @cache
    def data(reading: ReadOptions, init_from: str | None) -> list[Splits]:
        """Split with one seed for every run, so that their scores are of the same examples."""
        base = load(init_from).task if init_from else None
        task = {"task": base.name} if base else {}
        whole = load_splits(task | options, reading, base.style if base else None)
        parts = split.folds(whole.train, k, seed) if k is not None else [(whole.train, whole.test)]
        splits = [replace(whole, train=train, test=test).with_dev(seed) for train, test in parts]
        note(splits[0].describe())
        return splits

    shared = {name: value for name, value in options.items() if name in VARIABLE_OPTIONS}
    for row, setting in enumerate(settings):
        chosen = checked(shared | setting)
        title = ",".join(f"{name}={quote(str(value), safe='')}" for name, value in setting.items())
        splits = data(build(ReadOptions, chosen), chosen.get("init_from"))
        if k is None:
            repeats = {f"seed-{seed + i}": (seed + i, splits[0]) for i in range(seeds)}
        else:
            repeats = {f"fold-{i + 1}-of-{k}": (seed, part) for i, part in enumerate(splits)}
        for name, (run_seed, part) in repeats.items():
            yield _Run(row, out / (title or "default") / name, chosen | {"seed": run_seed}, part)


def _train(run: _Run, threads: int) -> tuple[Path, Result]:
    where = {"task": run.splits.task, **run.splits.by_name(), "out": run.folder}
    try:
        run.check_nothing_inherited()
        outcome = run_training(
            run.options | where | {"resume": True, "quiet": True, "threads": threads}
        )
    except UserError as error:
        raise UserError(f"{run.folder}: {error}") from None
    scored = run.splits.dev if run.splits.test is None else run.splits.test
    assert scored is not None
    result = Result(
        scores=outcome.test.values if outcome.test else outcome.dev,
        blocks=_block_scores(outcome.model.task, scored),
        parameters=outcome.model.n_parameters,
        epoch_seconds=median(line["train_seconds"] for line in outcome.model.history),
    )
    write_json(run.folder / COMPARED, {"of": run.fingerprint(), "result": asdict(result)})
    return run.folder, result


def _block_scores(task: Task, corpus: Corpus) -> list[dict[str, float]]:
    """Scores of fixed random blocks of the data. An input's references stay together."""
    groups = corpus.input_groups() if task.name == "seq2seq" else [[i] for i in range(len(corpus))]
    order = np.random.default_rng(0).permutation(len(groups))
    records, scores = task.predict_corpus(corpus), []
    for block in np.array_split(order, min(N_BLOCKS, len(groups))):
        rows = [row for group in block for row in groups[group]]
        scores.append(task.score(corpus.take(rows), [records[row] for row in rows]).values)
    return scores
