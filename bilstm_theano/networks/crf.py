"""A linear-chain conditional random field. Its forward algorithm is one more masked scan."""

import aesara
from aesara import tensor
from aesara.gradient import disconnected_grad
from aesara.tensor import TensorVariable as Tensor
from aesara.tensor.shape import unbroadcast

from bilstm_theano.debug.naming import named
from bilstm_theano.networks.basics import pick
from bilstm_theano.recurrent.cell import Cell

# Keeps the logarithm finite where every way into a tag has underflowed.
_TINY = 1e-30


def _step(emission: Tensor, alpha_: Tensor, odds: Tensor, top: Tensor) -> list[Tensor]:
    """alpha[j] = log Σ_i exp(alpha_[i] + transitions[i, j]) + emission[j], as one product."""
    peak = disconnected_grad(alpha_.max(axis=1))[:, None]  # (B, 1)
    ways = tensor.dot(tensor.exp(alpha_ - peak), odds)  # (B, K)
    return [tensor.log(ways + _TINY) + peak + top + emission]


_FORWARD = Cell(_step, odds=("n_h", "n_h"), top=("n_h",))


def start_scores(transitions: Tensor) -> Tensor:
    """The score of opening a sentence with each tag, before which any tag may have come.

    Recurrent states already tell where a sentence starts and ends, so neither has weights here.
    """
    return _log_sum_exp(transitions.T)  # (K,)


def crf_loss(
    emissions: Tensor,  # (T, B, K)
    transitions: Tensor,  # (K, K): [previous, next]
    tags: Tensor,  # (T, B)
    mask: Tensor,  # (T, B), with the padding at either end
) -> Tensor:
    """Each sentence's negative log-likelihood: (B,). An empty sentence's is 0."""
    log_partition = _log_partition(emissions, transitions, mask) * mask.max(axis=0)
    gold = _path_scores(emissions, transitions, tags, mask)
    return named(log_partition, "crf.log_partition", "B") - named(gold, "crf.gold_score", "B")


def _log_partition(emissions: Tensor, transitions: Tensor, mask: Tensor) -> Tensor:
    top = disconnected_grad(transitions.max(axis=0))  # (K,)
    before = tensor.zeros((emissions.shape[1], emissions.shape[2]), emissions.dtype)
    alpha, _ = aesara.scan(
        fn=_FORWARD.masked_scan_step,
        sequences=[mask, emissions],
        outputs_info=[unbroadcast(before, 0, 1)],
        non_sequences=[tensor.exp(transitions - top), top],
        name="crf",
        strict=True,
    )
    return _log_sum_exp(named(alpha, "crf.alpha", "T B K", mask)[-1])


def _path_scores(emissions: Tensor, transitions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
    n_tags = transitions.shape[0]
    moves = tensor.concatenate([transitions.flatten(), start_scores(transitions)])  # (K + 1) K
    follows = tensor.concatenate([tensor.zeros_like(mask[:1]), mask[:-1]])
    previous = tensor.switch(follows, tensor.concatenate([tags[:1], tags[:-1]]), n_tags)  # (T, B)
    moved = moves[(previous * n_tags + tags).flatten()].reshape(tags.shape)
    return ((pick(emissions, tags) + moved) * mask).sum(axis=0)


def _log_sum_exp(x: Tensor) -> Tensor:
    peak = disconnected_grad(x.max(axis=1))
    return tensor.log(tensor.exp(x - peak[:, None]).sum(axis=1)) + peak
