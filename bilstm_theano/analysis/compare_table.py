"""The results of a comparison: means, a paired bootstrap test, and the table in four styles."""

import csv
import io
import re
from dataclasses import dataclass
from statistics import mean, stdev
from typing import Any

import numpy as np

from bilstm_theano.options import check_choice
from bilstm_theano.terminal import printable, table
from bilstm_theano.training.progress import is_fraction

STYLES = ("terminal", "markdown", "csv", "latex")
N_RESAMPLES = 10_000

_HEADLINE_METRICS = ("f1", "accuracy", "perplexity", "sequence_error_rate")
_SCORED_ON = {
    "test": "on the test set",
    "folds": "on the held-out folds",
    "dev": "on the dev set, which also chose each run's epoch and so flatters it",
}
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "±": r"$\pm$",
}


@dataclass(frozen=True)
class Result:
    """Of one run."""

    scores: dict[str, float]
    blocks: list[dict[str, float]]  # the same scores, of each block of the scored data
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
        match style:
            case "terminal":
                return table(header, cells, left_columns=len(names))
            case "markdown":
                return _markdown(header, cells, len(names))
            case "latex":
                return _latex(header, cells, len(names))
        return _csv(header, cells)

    def caption(self) -> str:
        return (
            f"Mean ± standard deviation of {len(self.rows[0].results)} run(s), "
            f"{_SCORED_ON[self.scored_on]}. p: two-sided paired bootstrap against the first row."
        )

    def p_value(self, row: Row, metric: str) -> float:
        """How often chance, in the runs and in the examples, would give so large a difference."""
        first, other = (
            [[block[metric] for block in result.blocks] for result in each.results]
            for each in (self.rows[0], row)
        )
        if self.scored_on == "folds":  # each fold has its own examples, and perhaps fewer blocks
            n_blocks = min(map(len, first + other))
            first, other = ([blocks[:n_blocks] for blocks in each] for each in (first, other))
        return paired_bootstrap(np.array(other) - np.array(first))

    def _cells(self, row: Row, metric: str, apart: bool) -> list[str]:
        unit, digits = (100, 2) if is_fraction(metric) else (1, 3)
        scores = [unit * result.scores[metric] for result in row.results]
        centre = f"{mean(scores):.{digits}f}"
        spread = f"{stdev(scores):.{digits}f}" if len(scores) > 1 else ""
        p = "" if row is self.rows[0] else f"{self.p_value(row, metric):.4f}"
        parameters = round(mean(result.parameters for result in row.results))
        return [
            *("default" if value is None else str(value) for value in row.setting.values()),
            *([centre, spread] if apart else [f"{centre} ± {spread}" if spread else centre]),
            p,
            str(parameters) if apart else f"{parameters:,}",
            f"{mean(result.epoch_seconds for result in row.results):.2f}",
        ]


def paired_bootstrap(differences: np.ndarray) -> float:
    """The two-sided p of no mean difference, drawing both the runs and the blocks again."""
    rng = np.random.default_rng(0)
    runs, blocks = (  # how often each is drawn, as a share: (N_RESAMPLES, n)
        rng.multinomial(n, np.full(n, 1 / n), N_RESAMPLES) / n for n in differences.shape
    )
    means = ((runs @ differences) * blocks).sum(axis=1)
    observed = differences.mean()
    as_extreme = np.abs(means - observed) >= abs(observed) - 1e-12  # rounding must not break ties
    return float((as_extreme.sum() + 1) / (N_RESAMPLES + 1))


def _markdown(header: list[str], cells: list[list[str]], n_left: int) -> str:
    def line(row: list[str]) -> str:
        escaped = (re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", printable(x)) for x in row)
        return f"| {' | '.join(escaped)} |"

    rule = "|" + "---|" * n_left + "---:|" * (len(header) - n_left)
    return "\n".join([line(header), rule, *map(line, cells)])


def _latex(header: list[str], cells: list[list[str]], n_left: int) -> str:
    def line(row: list[str]) -> str:
        return " & ".join(printable(x).translate(str.maketrans(_LATEX)) for x in row) + r" \\"

    begin = rf"\begin{{tabular}}{{{'l' * n_left}{'r' * (len(header) - n_left)}}}"
    rule = r"\hline"
    return "\n".join([begin, rule, line(header), rule, *map(line, cells), rule, r"\end{tabular}"])


def _csv(header: list[str], cells: list[list[str]]) -> str:
    text = io.StringIO()
    # A spreadsheet would run a cell that starts like a formula.
    rows = [[f"'{x}" if x[:1] in tuple("=+-@") else x for x in row] for row in [header, *cells]]
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().rstrip("\n")
