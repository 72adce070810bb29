"""The cells as NumPy loops over one sentence, written from the equations alone."""

import numpy as np


def sigmoid(a):
    return 1 / (1 + np.exp(-a))


def lstm(x, state, w):
    a = (
        np.einsum("i,kij->kj", x, w["W_s"])
        + np.einsum("i,kij->kj", state["h"], w["U_s"])
        + w["b_s"]
    )
    c = sigmoid(a[0]) * np.tanh(a[2]) + sigmoid(a[1]) * state["c"]
    o = sigmoid(a[3] + c @ w["v_o"] if "v_o" in w else a[3])
    return {"i": sigmoid(a[0]), "f": sigmoid(a[1]), "o": o, "c": c, "h": o * np.tanh(c)}


def gru(x, state, w):
    W, U, b, h = w["W_s"], w["U_s"], w["b_s"], state["h"]
    r, z = (sigmoid(x @ W[k] + h @ U[k] + b[k]) for k in range(2))
    return {"r": r, "z": z, "h": h + z * (np.tanh(x @ W[2] + (r * h) @ U[2] + b[2]) - h)}


def rnn(x, state, w):
    return {"h": np.tanh(x @ w["W_s"][0] + state["h"] @ w["U_s"][0] + w["b_s"][0])}


def run_numpy(layer, sentence, initial=None):
    """Every gate and state of a layer by name, each (T, D n_h) in the order of the sentence."""
    step = {"lstm": lstm, "gru": gru, "rnn": rnn}[layer.cell.name]
    directions = []
    for d in range(len(layer.directions)):
        weights = {name: array[d].astype(float) for name, array in layer.get_weights().items()}
        state = {key: weights.get(f"{key}0", np.zeros(layer.n_h)) for key in "ch"}
        state |= {key: value.reshape(-1, layer.n_h)[d] for key, value in (initial or {}).items()}
        steps = [None] * len(sentence)
        for t in reversed(range(len(sentence))) if d else range(len(sentence)):
            steps[t] = state = step(sentence[t], state, weights)
        directions.append(steps)
    return {
        name: np.hstack([[one[name] for one in steps] for steps in directions])
        for name in directions[0][0]
    }


def padded_batch(n_in, dtype="float32"):
    """Whole, right-padded, left-padded, holed, one-word and empty rows, with junk as padding."""
    rows = ["11111", "11100", "00011", "10101", "10000", "00000"]
    mask = np.array([[int(digit) for digit in row] for row in rows], dtype).T
    x = np.random.default_rng(1).normal(size=(*mask.shape, n_in)).astype(dtype)
    x[mask == 0] *= 50
    return x, mask
