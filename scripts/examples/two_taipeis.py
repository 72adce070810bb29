"""Is Taipei the origin or the destination? An experiment on synthetic data.

Only a cue elsewhere in the sentence tells. A per-word network cannot use one, a network that
reads left to right can use one that comes before, and a bidirectional one can use either.
"""

import argparse
from random import Random
from typing import Any

import bilstm_theano as bt
from bilstm_theano.terminal import table

CITIES = ["Taipei", "Boston", "Oslo", "Lima", "Cairo", "Hanoi"]
FILLERS = ["please", "today", "tomorrow", "early", "late", "again", "maybe", "soon"]
CUES = {"leave": "origin", "arrive": "destination"}
Sentence = tuple[list[str], list[str]]  # words and tags


def _per_word_step(x: Any, h_: Any, W: Any, b: Any) -> list[Any]:
    return [bt.tensor.tanh(bt.tensor.dot(x, W) + b)]  # h_ is never read, so nothing is remembered


NETWORKS: dict[str, dict[str, Any]] = {
    "per word": {"cell": bt.Cell(_per_word_step, W=("n_in", "n_h"), b=("n_h",))},
    "LSTM, left to right": {"bidirectional": False},
    "BiLSTM": {"bidirectional": True},
}


def pairs(count: int, cue_first: bool, random: Random) -> list[Sentence]:
    """Twins that differ only in their cue, so that to ignore it is to get exactly half right."""
    sentences = []
    for _ in range(count):
        city = random.choice(CITIES)
        before, between, after = (random.sample(FILLERS, random.randint(1, 3)) for _ in range(3))
        for cue, role in CUES.items():
            first, second = (cue, city) if cue_first else (city, cue)
            words = [*before, first, *between, second, *after]
            sentences.append((words, [role if word == city else "other" for word in words]))
    return sentences


def city_accuracy(model: Any, sentences: list[Sentence]) -> float:
    records = model.predict([words for words, _ in sentences])
    hits = [
        predicted == tag
        for record, (_, tags) in zip(records, sentences, strict=True)
        for predicted, tag in zip(record.tags, tags, strict=True)
        if tag != "other"
    ]
    return sum(hits) / len(hits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    random = Random(seed)
    train, dev = (pairs(n, True, random) + pairs(n, False, random) for n in (400, 50))
    tests = [pairs(200, cue_first, random) for cue_first in (True, False)]
    # A CRF or bigrams would let a word see its neighbours by another road.
    plain: dict[str, Any] = {
        "crf": False,
        "chars": False,
        "bigrams": False,
        "hidden": 32,
        "embedding": 16,
    }
    rows = []
    for name, options in NETWORKS.items():
        model = bt.train(
            train=train, dev=dev, lr=0.01, epochs=6, seed=seed, quiet=True, **plain, **options
        )
        rows.append([name, *(f"{city_accuracy(model, test):.1%}" for test in tests)])
    print("Cities tagged rightly on the test set. Chance is 50%.\n")
    print(table(["network", '"leave … Taipei"', '"Taipei … leave"'], rows))


if __name__ == "__main__":
    main()
