"""What a classifier chooses on dev: how to mix its scores, and how to decide from them."""

import numpy as np

_PULL = 4.0  # of each weight towards its start, which a small dev set should barely move
_LEAST_WEIGHT = 0.02  # so that an unlucky dev set never turns the ranking upside down
_NEWTON_STEPS, _HALVINGS, _CLOSE_ENOUGH = 30, 10, 1e-3
_STRENGTHS = np.linspace(0, 2, 21)
_THRESHOLDS = np.linspace(0.02, 0.8, 40)
_BLUR = 0.25  # in logits: a dev example this near the boundary counts on both sides of it


def softmax(logits: np.ndarray) -> np.ndarray:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def likeliest_mix(scores: np.ndarray, gold: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The weights (S,) under which `softmax(weights · scores)` gives `gold` the most likelihood.

    `scores` is (S, N, K) and `gold` (N,). With one score, this is temperature scaling.
    """
    margins = (scores - scores[:, np.arange(len(gold)), gold, None]).astype(float)

    def loss(weights: np.ndarray) -> float:
        logits = np.tensordot(weights, margins, 1)
        most = logits.max(axis=1)
        surprise = most + np.log(np.exp(logits - most[:, None]).sum(axis=1))
        return float(surprise.sum() + _PULL / 2 * np.square(weights - start).sum())

    weights, least = start.astype(float), np.where(start > 0, _LEAST_WEIGHT, -np.inf)
    for _ in range(_NEWTON_STEPS):
        weighted = margins * softmax(np.tensordot(weights, margins, 1))
        means = weighted.sum(axis=2)  # (S, N)
        gradient = means.sum(axis=1) + _PULL * (weights - start)
        hessian = np.tensordot(weighted, margins, ((1, 2), (1, 2))) - means @ means.T
        free = (weights > least) | (gradient < 0)
        hessian = hessian * np.outer(free, free) + _PULL * np.eye(len(start))
        step, before = np.linalg.solve(hessian, gradient * free), loss(weights)
        if np.abs(step).max() < _CLOSE_ENOUGH:
            break
        tried = (np.maximum(weights - step / 2**n, least) for n in range(_HALVINGS))
        if (better := next((each for each in tried if loss(each) < before), None)) is None:
            break
        weights = better
    return weights


def fairest_bias(logits: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """What to add to `logits` (N, K) for the best macro F1: a multiple of each label's rarity."""
    rarity = -np.log(softmax(logits).mean(axis=0) + 1e-9)
    meant = gold[:, None] == np.arange(logits.shape[1])
    f1 = [_f1(meant, softmax((logits + x * rarity) / _BLUR)).sum() for x in _STRENGTHS]
    return np.asarray(_STRENGTHS[np.argmax(f1)] * rarity)


def best_thresholds(logits: np.ndarray, meant: np.ndarray) -> np.ndarray:
    """The probability (K,) from which each label is given, for the best F1. Both are (N, K)."""
    edges = np.log(_THRESHOLDS / (1 - _THRESHOLDS)).astype(np.float32)
    f1 = np.array([_f1(meant, 0.5 + 0.5 * np.tanh((logits - x) / (2 * _BLUR))) for x in edges])
    return np.asarray(_THRESHOLDS[f1.argmax(axis=0)])


def _f1(meant: np.ndarray, given: np.ndarray) -> np.ndarray:
    return 2 * (meant * given).sum(axis=0) / (meant.sum(axis=0) + given.sum(axis=0) + 1e-9)
