"""What every metric returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scores:
    values: dict[str, float]  # fractions, BLEU and chrF included
    main: float  # higher is better: training keeps the epoch where this peaks
    report: str  # tables for people, with the scoring rule


def percent(fraction: float) -> str:
    return f"{100 * fraction:.2f}"
