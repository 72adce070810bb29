"""Scores for one label per example."""

from collections import Counter
from collections.abc import Sequence

from bilstm_theano.metrics.classes import Tally
from bilstm_theano.metrics.scores import Scores, percent
from bilstm_theano.terminal import table

_LARGEST_MATRIX = 8
_CONFUSIONS_LISTED = 10


def score_labels(gold: Sequence[str], predicted: Sequence[str], heading: str = "label") -> Scores:
    """Accuracy and macro F1, with a table by class and the confusions."""
    pairs = Counter(zip(gold, predicted, strict=True))
    correct = Counter({meant: n for (meant, given), n in pairs.items() if meant == given})
    tally = Tally(Counter(gold), Counter(predicted), correct)
    classes = tally.classes()
    accuracy = correct.total() / max(len(gold), 1)
    macro_f1 = sum(tally.rates([name])[2] for name in classes) / max(len(classes), 1)
    summary = (
        f"accuracy {percent(accuracy)} ({correct.total():,} of {len(gold):,}), "
        f"macro F1 {percent(macro_f1)}\n"
        f"Macro F1 is the mean over the {len(classes)} {heading}s that are gold or predicted."
    )
    sections = [tally.table(heading), _confusions(pairs, classes), summary]
    report = "\n\n".join(filter(None, sections))
    return Scores({"accuracy": accuracy, "macro_f1": macro_f1}, accuracy, report)


def _confusions(pairs: Counter[tuple[str, str]], classes: list[str]) -> str:
    if len(classes) <= _LARGEST_MATRIX:
        matrix = [[meant, *(pairs[meant, given] for given in classes)] for meant in classes]
        return table(["gold \\ predicted", *classes], matrix)
    errors = [(meant, given, n) for (meant, given), n in pairs.most_common() if meant != given]
    header = ["gold", "mistaken for", "times"]
    return table(header, errors[:_CONFUSIONS_LISTED], left_columns=2) if errors else ""
