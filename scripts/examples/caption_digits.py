"""Captioning on real pixels: spell the name of a handwritten digit from its 8 x 8 image.

The images come with scikit-learn (`pip install scikit-learn`). If the model uses the image,
held-out names become far more surprising once each is paired with another digit's pixels.
"""

import numpy as np
from sklearn.datasets import load_digits

import bilstm_theano as bt

NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
HELD_OUT = 360


def main() -> None:
    images, digits = load_digits(return_X_y=True)  # (1797, 64)
    rng = np.random.default_rng(0)
    examples = [(images[row], NAMES[digits[row]]) for row in rng.permutation(len(images))]
    test, train = examples[:HELD_OUT], examples[HELD_OUT:]
    model = bt.train(task="generate", train=train, hidden=64)

    pixels, names = zip(*test, strict=True)
    shuffled = list(zip(rng.permutation(pixels), names, strict=True))
    for title, data in [("own images", test), ("shuffled images", shuffled)]:
        print(f"held-out perplexity, {title}: {model.evaluate(data).values['perplexity']:.3f}")
    captions = [record.as_text() for record in model.predict(pixels)]
    print(f"exact captions: {sum(map(str.__eq__, captions, names))} of {len(test)}")

    for row in pixels[0].reshape(8, 8):
        print("".join(2 * " .+#"[min(int(ink) // 4, 3)] for ink in row))
    print(captions[0])


if __name__ == "__main__":
    main()
