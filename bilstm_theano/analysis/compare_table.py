"""The results of a comparison: means, a paired bootstrap test, and the table in four styles."""

import csv
import io
import re
from dataclasses import dataclass, field
from statistics import mean, stdev
from typing import Any

import numpy as np
from tabulate import tabulate

from bilstm_theano.options import check_choice
from bilstm_theano.terminal import printable, table
from bilstm_theano.training.progress import is_fraction

STYLES = ("terminal", "markdown", "csv", "latex")
N_RESAMPLES = 2_000

_HEADLINE_METRICS = ("f1", "accuracy", "loss", "perplexity", "sequence_error_rate", "rmse", "mse")
_SCORED_ON = {
    "test": "on the test set",
    "folds": "on the held-out folds",
    "dev": "on the dev set, which also chose each run's epoch and so flatters it",
}
_LATEX = str.maketrans({"|": "$|$", "±": r"$\pm$"})  # what tabulate leaves as it is


@dataclass(frozen=True)
class Result:
    """Of one run."""

    scores: dict[str, float]
    resampled: dict[str, list[float]] = field(repr=False)  # each score, on N_RESAMPLES draws
    parameters: int
    epoch_seconds: float


@dataclass(frozen=True)
class Row:
    setting: dict[str, Any]
    results: list[Result]  # one for each seed or fold


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    scored_on: str  # test, dev or folds

    def __str__(self) -> str:
        return self.table()

    def table(self, style: str = "terminal", metric: str | None = None) -> str:
        """A row for each setting. `metric` names the score; by default, the task's usual one."""
        check_choice("table", style, STYLES)
        known = self.rows[0].results[0].scores
        metric = metric or next(name for name in _HEADLINE_METRICS if name in known)
        check_choice("metric", metric, known)
        names = list(self.rows[0].setting)
        apart = style == "csv"  # a spreadsheet wants one number in a cell
        header = [*names, metric, *["deviation"] * apart, "p", "parameters", "s/epoch"]
        cells = [self._cells(row, metric, apart) for row in self.rows]
        aligned = ["left"] * len(names) + ["right"] * (len(header) - len(names))
        match style:
            case "terminal":
                return table(header, cells, left_columns=len(names))
            case "markdown":
                return _markdown([header, *cells], aligned)
            case "latex":
                return _latex([header, *cells], aligned)
        return _csv([header, *cells])

    def caption(self) -> str:
        return (
            f"Mean ± standard deviation of {len(self.rows[0].results)} run(s), "
            f"{_SCORED_ON[self.scored_on]}. p: two-sided paired bootstrap against the first row."
        )

    def p_value(self, row: Row, metric: str) -> float:
        """How often chance, in the runs and in the examples, would give so large a difference."""
        pairs = list(zip(self.rows[0].results, row.results, strict=True))
        observed = mean(other.scores[metric] - first.scores[metric] for first, other in pairs)
        differences = [np.subtract(b.resampled[metric], a.resampled[metric]) for a, b in pairs]
        return paired_bootstrap(observed, np.array(differences))

    def _cells(self, row: Row, metric: str, apart: bool) -> list[str]:
        unit, digits = (100, 2) if is_fraction(metric) else (1, 3)
        scores = [unit * result.scores[metric] for result in row.results]
        centre = f"{mean(scores):.{digits}f}"
        spread = f"{stdev(scores):.{digits}f}" if len(scores) > 1 else ""
        p = "" if row is self.rows[0] else f"{self.p_value(row, metric):.4f}"
        parameters = round(mean(result.parameters for result in row.results))
        return [
            *("default" if value is None else _shown(value) for value in row.setting.values()),
            *([centre, spread] if apart else [f"{centre} ± {spread}" if spread else centre]),
            p,
            str(parameters) if apart else f"{parameters:,}",
            f"{mean(result.epoch_seconds for result in row.results):.2f}",
        ]


def paired_bootstrap(observed: float, differences: np.ndarray) -> float:
    """The two-sided p of no difference, from those on resampled examples: (runs, resamples).

    Each resample draws the runs again as well.
    """
    drawn = np.random.default_rng(0).integers(len(differences), size=differences.shape)
    means = np.take_along_axis(differences, drawn, axis=0).mean(axis=0)
    by_chance = np.abs(means - means.mean())
    as_extreme = by_chance >= abs(observed) - 1e-12  # rounding must not break ties
    return float((as_extreme.sum() + 1) / (len(means) + 1))


def _shown(value: object) -> str:
    return printable(str(value)).replace("\n", r"\n").replace("\t", r"\t")


def _markdown(lines: list[list[str]], aligned: list[str]) -> str:
    markup = re.compile(r"[\\`*\[\]<>|&~$]|\b_|_\b")
    escaped = [[markup.sub(r"\\\g<0>", x) for x in line] for line in lines]
    return tabulate(escaped, "firstrow", "pipe", colalign=aligned, disable_numparse=True)


def _latex(lines: list[list[str]], aligned: list[str]) -> str:
    text = tabulate(lines, "firstrow", "latex", colalign=aligned, disable_numparse=True)
    # The \\ that ends a row would take a [ or * after it as its own.
    return re.sub(r"(?m)^ *(?=[\[*])", "{}", text.translate(_LATEX))


def _csv(lines: list[list[str]]) -> str:
    text = io.StringIO()
    # A spreadsheet would run a cell that starts like a formula.
    rows = [[f"'{x}" if x[:1] in tuple("=+-@") else x for x in line] for line in lines]
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().rstrip("\n")
