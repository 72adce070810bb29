"""Training a grid of options over seeds or folds."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any, Unpack
from urllib.parse import quote

import joblib

from bilstm_theano.analysis.compare_table import N_RESAMPLES, Comparison, Result, Row
from bilstm_theano.compiler.runtime.threads import thread_count
from bilstm_theano.data import split
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.errors import UserError
from bilstm_theano.model.files import read_json, write_json
from bilstm_theano.model.model import load
from bilstm_theano.model.run_files import COMPARED, RECORD
from bilstm_theano.model.saving import DESCRIPTION, WEIGHTS
from bilstm_theano.options import build, check_names, flag
from bilstm_theano.recurrent.finding import own_cell
from bilstm_theano.terminal import note
from bilstm_theano.training.api import run_training
from bilstm_theano.training.folder import RunFolder
from bilstm_theano.training.keywords import ExperimentKeywords
from bilstm_theano.training.progress import scores_text
from bilstm_theano.training.run_record import earlier_record
from bilstm_theano.training.splits import Splits, load_splits
from bilstm_theano.training.train_options import VARIABLE_OPTIONS, RunOptions, checked

SOURCES = "sources.json"  # in a run's folder: hashes of the files that its options name


@dataclass(frozen=True)
class _Run:
    row: int
    folder: Path
    options: dict[str, Any]
    splits: Splits
    sources: dict[str, str]  # a hash for each option that names a file
    fold: int  # runs of one fold are scored on the same resamples

    def fingerprint(self) -> dict[str, Any]:
        return {"options": self.options, "data": self.splits.hashes(), "files": self.sources}

    def earlier_result(self) -> Result | None:
        if not (self.folder / COMPARED).exists():
            return None
        saved = read_json(self.folder / COMPARED)
        return Result(**saved["result"]) if saved.get("of") == self.fingerprint() else None

    def claim_folder(self) -> None:
        """Refuse what resuming would let pass: options now left out, and files that changed."""
        path = self.folder / SOURCES
        record = earlier_record(RunFolder(self.folder), RunOptions(resume=True))
        if record is None:
            write_json(path, self.sources)
            return
        if left_out := sorted(map(flag, record["given"].keys() - self.options.keys() - {"task"})):
            raise UserError(f"it was made with {', '.join(left_out)}; choose another --out")
        earlier = read_json(path) if path.exists() else {}
        for name, digest in self.sources.items():
            if earlier.get(name) != digest:
                raise UserError(f"{flag(name)} has changed since this run; choose another --out")


def compare(
    grid: Mapping[str, Sequence[Any]],
    *,
    out: str | Path,
    seeds: int | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    **keywords: Unpack[ExperimentKeywords],
) -> Comparison:
    """Train every combination in `grid`, such as {"cell": ["lstm", "gru"]}, and score each.

    `keywords` are those of `train`, and hold for every run. Each combination is trained with
    `seeds` seeds (3 unless given), or once for each of `folds` folds of the training data.
    Finished runs in `out` are skipped, and unfinished ones resumed.
    """
    check_names(grid, VARIABLE_OPTIONS)
    options = checked(keywords)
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
    earlier = (read_json(path).get("options", {}) for path in out.glob(f"*/*/{RECORD}"))
    stratified = all(each.get("stratified") for each in earlier)  # earlier runs keep their split

    @cache
    def data(reading: ReadOptions, init_from: str | None, cell: str | None) -> list[Splits]:
        """Split with one seed for every run, so that their scores are of the same examples."""
        base = load(init_from, own_cell(cell)).task if init_from else None
        task = {"task": base.name} if base else {}
        whole = load_splits(task | options, reading, base.style if base else None)
        splits = [whole]
        if k is not None:
            parts = split.folds(whole.train, k, seed, stratified)
            splits = [replace(whole, train=train, test=test) for train, test in parts]
        splits = [each.with_dev(seed, stratified) for each in splits]
        note(splits[0].describe())
        return splits

    digest = cache(_digest)
    shared = {name: value for name, value in options.items() if name in VARIABLE_OPTIONS}
    for row, setting in enumerate(settings):
        chosen = checked(shared | setting)
        title = ",".join(f"{name}={quote(str(value), safe='')}" for name, value in setting.items())
        start = chosen.get("init_from")
        splits = data(build(ReadOptions, chosen), start, chosen.get("cell") if start else None)
        sources = {
            name: digest(paths) for name, value in chosen.items() if (paths := _files(name, value))
        }
        if k is None:
            repeats = {f"seed-{seed + i}": (seed + i, 0) for i in range(seeds)}
        else:
            repeats = {f"fold-{i + 1}-of-{k}": (seed, i) for i in range(k)}
        for name, (run_seed, fold) in repeats.items():
            folder = out / (title or "default") / name
            yield _Run(row, folder, chosen | {"seed": run_seed}, splits[fold], sources, fold)


def _files(option: str, value: Any) -> tuple[Path, ...]:
    """Those that shape a run through this option. The data is hashed as it was read."""
    match option:
        case "init_from":
            paths = [Path(value, DESCRIPTION), Path(value, WEIGHTS)]
        case "vectors" | "encoder":
            paths = [Path(value), *sorted(Path(value).glob("*"))]
        case "cell":
            paths = [Path(value.rpartition(":")[0])]
        case _:
            paths = []
    return tuple(filter(Path.is_file, paths))


def _digest(paths: tuple[Path, ...]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _train(run: _Run, threads: int) -> tuple[Path, Result]:
    where = {"task": run.splits.task, **run.splits.by_name(), "out": run.folder}
    try:
        run.claim_folder()
        outcome = run_training(
            run.options | where | {"resume": True, "quiet": True, "threads": threads}
        )
    except UserError as error:
        raise UserError(f"{run.folder}: {error}") from None
    scores = outcome.test or outcome.model.task.score(run.splits.by_name()["dev"])
    result = Result(
        scores=scores.values,
        resampled=scores.resampled(N_RESAMPLES, seed=run.fold),
        parameters=outcome.model.n_parameters,
        epoch_seconds=median(line["train_seconds"] for line in outcome.model.history),
    )
    write_json(run.folder / COMPARED, {"of": run.fingerprint(), "result": asdict(result)})
    return run.folder, result
