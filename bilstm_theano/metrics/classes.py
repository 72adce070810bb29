"""Precision, recall and F1 by class, for span types and labels alike."""

from collections import Counter
from typing import NamedTuple

from bilstm_theano.metrics.scores import percent
from bilstm_theano.terminal import table


def rates(gold: float, predicted: float, correct: float) -> tuple[float, float, float]:
    """Precision, recall and F1; 0 where undefined."""
    f1 = 2 * correct / max(gold + predicted, 1)
    return correct / max(predicted, 1), correct / max(gold, 1), f1


class Tally(NamedTuple):
    """How often each class was meant, was predicted, and was both."""

    gold: Counter[str]
    predicted: Counter[str]
    correct: Counter[str]

    def classes(self) -> list[str]:
        return sorted(self.gold | self.predicted)

    def table(self, heading: str) -> str:
        groups = [(name, [name]) for name in self.classes() if name] + [("(all)", self.classes())]
        rows = []
        for title, names in groups:
            totals = [sum(counts[name] for name in names) for counts in self]
            rows.append([title, *map(percent, rates(*totals)), totals[0]])
        return table([heading, "precision", "recall", "F1", "gold"], rows)
