"""How far back can each cell remember? An experiment on synthetic data.

A sequence opens with one of four keys, and random noise follows. The network reads it left to
right, and must name the key from its last state. Chance is 25%.
"""

import argparse
from random import Random

import bilstm_theano as bt
from bilstm_theano.terminal import note, table

KEYS, NOISE = "abcd", "stuvwxyz"


def sequences(count: int, gap: int, random: Random) -> list[tuple[list[str], str]]:
    keys = random.choices(KEYS, k=count)
    return [([key, *random.choices(NOISE, k=gap)], key) for key in keys]


def accuracy(cell: str, gap: int, seed: int, epochs: int) -> float:
    random = Random(seed)
    train, dev, test = (sequences(count, gap, random) for count in (2000, 200, 500))
    model = bt.train(
        task="classify",
        train=train,
        dev=dev,
        cell=cell,
        hidden=32,
        embedding=16,
        bidirectional=False,
        pooling="last",  # any other pooling, or n-grams, would see the key directly
        ngrams=False,
        dropout=0,
        lr=0.01,
        lr_decay=1,
        epochs=epochs,
        patience=epochs,
        seed=seed,
        quiet=True,
    )
    return model.evaluate(test).values["accuracy"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gaps", type=int, nargs="+", default=[5, 20, 50], help="steps of noise")
    parser.add_argument("--seeds", type=int, default=3, help="runs of each cell at each gap")
    parser.add_argument("--epochs", type=int, default=10)
    args = parser.parse_args()
    rows = []
    for cell in ("rnn", "gru", "lstm"):
        note(f"training the {cell}")
        runs = [
            [accuracy(cell, gap, s, args.epochs) for s in range(args.seeds)] for gap in args.gaps
        ]
        rows.append([cell, *(" ".join(f"{100 * a:3.0f}" for a in seeds) for seeds in runs)])
    print("Test accuracy in percent, a figure a seed. Chance is 25.\n")
    print(table(["cell", *(f"gap {gap}" for gap in args.gaps)], rows))


if __name__ == "__main__":
    main()
