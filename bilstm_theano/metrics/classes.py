"""Precision, recall and F1 by class, for span types and labels alike."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from bilstm_theano.metrics.scores import percent
from bilstm_theano.terminal import table


class Tally(NamedTuple):
    """How often each class was meant, was predicted, and was both."""

    gold: Counter[str]
    predicted: Counter[str]
    correct: Counter[str]

    def classes(self) -> list[str]:
        return sorted(self.gold | self.predicted)

    def rates(self, classes: Iterable[str]) -> tuple[float, float, float]:
        """Precision, recall and F1 of these classes taken together; 0 where undefined."""
        names = list(classes)
        gold, predicted, correct = (sum(counts[name] for name in names) for counts in self)
        f1 = 2 * correct / max(gold + predicted, 1)
        return correct / max(predicted, 1), correct / max(gold, 1), f1

    def table(self, heading: str) -> str:
        groups = [(name, [name]) for name in self.classes() if name] + [("(all)", self.classes())]
        rows = [
            [title, *map(percent, self.rates(names)), sum(self.gold[name] for name in names)]
            for title, names in groups
        ]
        return table([heading, "precision", "recall", "F1", "gold"], rows)
