"""How far back can each cell remember? An experiment on synthetic data.

Among random letters stands one star, and the label is the letter after it: "c a * d b a c" is "d".
The network reads left to right and answers from its last state, so it must hold one letter while
it ignores others just like it.
"""

import argparse
from random import Random
from statistics import mean

import bilstm_theano as bt
from bilstm_theano.terminal import note, table

LETTERS = "abcdefgh"
LENGTH = 100
TEST_DISTANCES = (2, 10, 30, 90)


def sequence(distance: int, random: Random) -> tuple[list[str], str]:
    """`distance` letters follow the one to remember."""
    letters = random.choices(LETTERS, k=LENGTH)
    letters[-distance - 2] = "*"
    return letters, letters[-distance - 1]


def accuracies(cell: str, seed: int, epochs: int) -> list[float]:
    random = Random(seed)
    # Short distances are the most common, as in language, so that every cell has a way in.
    train, dev = (
        [sequence(int((LENGTH - 1) ** random.random()), random) for _ in range(count)]
        for count in (4000, 200)
    )
    model = bt.train(
        task="classify",
        train=train,
        dev=dev,
        cell=cell,
        hidden=48,
        embedding=16,
        bidirectional=False,
        pooling="last",  # any other pooling, or n-grams, would see the letter directly
        ngrams=False,
        dropout=0,
        lr=0.005,
        lr_decay=1,
        epochs=epochs,
        patience=epochs,
        seed=seed,
        quiet=True,
    )
    tests = ([sequence(distance, random) for _ in range(500)] for distance in TEST_DISTANCES)
    return [model.evaluate(test).values["accuracy"] for test in tests]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="runs of each cell")
    parser.add_argument("--epochs", type=int, default=8)
    args = parser.parse_args()
    rows = []
    for cell in ("rnn", "gru", "lstm"):
        note(f"training the {cell}")
        runs = [accuracies(cell, seed, args.epochs) for seed in range(args.seeds)]
        by_distance = zip(*runs, strict=True)
        rows.append([cell, *(f"{mean(a):.0%} ({min(a):.0%}-{max(a):.0%})" for a in by_distance)])
    print(
        f"Test accuracy over {args.seeds} seeds: mean (range). Chance is {1 / len(LETTERS):.1%}.\n"
    )
    print(table(["cell", *(f"{distance} back" for distance in TEST_DISTANCES)], rows))


if __name__ == "__main__":
    main()
