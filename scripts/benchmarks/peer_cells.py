"""Our cells for JAX and PyTorch, as a careful user of either would write them.

Gates share one matrix, and whatever needs no state is computed for all positions before the loop,
or after it. `xp` is `jax.numpy` or `torch`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

Shape = tuple[int, ...]


class PeerCell(NamedTuple):
    shapes: dict[str, Shape]  # of the weights besides W and b, which make `a = x·W + b`
    width: int  # of `a`
    states: list[Shape]
    step: Callable[..., Any]  # (xp, weights, a, *states) -> the new states and the output
    after: Callable[..., Any] = lambda xp, weights, outputs: outputs


def _split(xp: Any, a: Any, n: int) -> Any:
    return a.chunk(n, -1) if hasattr(a, "chunk") else xp.split(a, n, -1)


def _sigmoid(xp: Any, a: Any) -> Any:
    return a.sigmoid() if hasattr(a, "sigmoid") else __import__("jax").nn.sigmoid(a)


def _log_sigmoid(xp: Any, a: Any) -> Any:
    return (xp.nn.functional.logsigmoid if hasattr(xp, "nn") else __import__("jax").nn.log_sigmoid)(
        a
    )


def _normalised(xp: Any, a: Any) -> Any:
    if hasattr(xp, "layer_norm"):
        return xp.layer_norm(a, a.shape[-1:])
    centred = a - a.mean(-1, keepdims=True)
    return centred / xp.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5)


def _lstm(xp: Any, w: Any, a: Any, c_: Any, h_: Any) -> Any:
    i, f, z, o = _split(xp, a + h_ @ w["U"], 4)
    c = _sigmoid(xp, i) * xp.tanh(z) + _sigmoid(xp, f) * c_
    h = _sigmoid(xp, o + c @ w["vo"]) * xp.tanh(c)
    return (c, h), h


def _mingru(xp: Any, w: Any, a: Any, h_: Any) -> Any:
    z, candidate = _split(xp, a, 2)
    h = h_ + _sigmoid(xp, z) * (candidate - h_)
    return (h,), h


def _slstm(xp: Any, w: Any, a: Any, c_: Any, n_: Any, top_: Any, h_: Any) -> Any:
    log_i, raw_f, z, o = _split(xp, a + h_ @ w["U"], 4)
    kept = _log_sigmoid(xp, raw_f) + top_
    top = xp.maximum(kept, log_i)
    i, f = xp.exp(log_i - top), xp.exp(kept - top)
    c, n = f * c_ + i * xp.tanh(z), f * n_ + i
    h = _sigmoid(xp, o) * c / (n + 1e-6)
    return (c, n, top, h), h


def _mlstm(xp: Any, w: Any, a: Any, C_: Any, n_: Any, top_: Any) -> Any:
    (q, k, v, o), log_i = _split(xp, a[:, 2:], 4), a[:, :1]
    kept = _log_sigmoid(xp, a[:, 1:2]) + top_
    top = xp.maximum(kept, log_i)
    f, written = xp.exp(kept - top), xp.exp(log_i - top) * k / k.shape[1] ** 0.5
    C, n = f[..., None] * C_ + v[:, :, None] * written[:, None, :], f * n_ + written
    scale = xp.maximum(abs((n * q).sum(-1)[:, None]), xp.exp(-top))
    return (C, n, top), _sigmoid(xp, o) * (C @ q[..., None])[..., 0] / scale


def _lru(xp: Any, w: Any, a: Any, re_: Any, im_: Any) -> Any:
    """It learns the cosines and sines themselves, and its gain is part of W."""
    re, im = _split(xp, a, 2)
    re, im = w["cos"] * re_ - w["sin"] * im_ + re, w["sin"] * re_ + w["cos"] * im_ + im
    return (re, im), xp.concatenate([re, im], -1)


def _norm_lstm(xp: Any, w: Any, a: Any, c_: Any, h_: Any) -> Any:
    gates = _normalised(xp, (a + h_ @ w["U"]).reshape(len(a), 4, -1)).reshape(a.shape)
    i, f, z, o = _split(xp, w["g"] * gates + w["shift"], 4)
    c = _sigmoid(xp, f) * c_ + _sigmoid(xp, i) * xp.tanh(z)
    h = _sigmoid(xp, o) * xp.tanh(w["cell_g"] * _normalised(xp, c) + w["cell_shift"])
    return (c, h), h


def peer_cell(name: str, n: int) -> PeerCell:
    U: dict[str, Shape] = {"U": (n, 4 * n)}
    norms = {"g": (4 * n,), "shift": (4 * n,), "cell_g": (n,), "cell_shift": (n,)}
    turns: dict[str, Shape] = {"cos": (n,), "sin": (n,), "C": (2 * n, n)}
    return {
        "lstm": PeerCell(U | {"vo": (n, n)}, 4 * n, [(n,)] * 2, _lstm),
        "mingru": PeerCell({}, 2 * n, [(n,)], _mingru),
        "slstm": PeerCell(U, 4 * n, [(n,)] * 4, _slstm),
        "mlstm": PeerCell({}, 4 * n + 2, [(n, n), (n,), (1,)], _mlstm),
        "lru": PeerCell(turns, 2 * n, [(n,)] * 2, _lru, lambda xp, w, s: xp.tanh(s @ w["C"])),
        "norm_lstm": PeerCell(U | norms, 4 * n, [(n,)] * 2, _norm_lstm),
    }[name]
