"""`tensor.nnet`: the functions that Theano's recurrent networks took from it."""

from aesara import tensor
from aesara.tensor import TensorVariable as Tensor
from aesara.tensor import sigmoid, softplus, special

__all__ = [
    "binary_crossentropy",
    "categorical_crossentropy",
    "hard_sigmoid",
    "logsoftmax",
    "relu",
    "sigmoid",
    "sigmoid_binary_crossentropy",
    "softmax",
    "softplus",
]


def softmax(x: Tensor) -> Tensor:
    """Over the last axis. As in Theano, a vector comes back as one row."""
    return special.softmax(tensor.atleast_2d(x), axis=-1)


def logsoftmax(x: Tensor) -> Tensor:
    return special.log_softmax(tensor.atleast_2d(x), axis=-1)


def relu(x: Tensor, alpha: float = 0) -> Tensor:
    return tensor.switch(x < 0, alpha * x if alpha else 0, x)


def hard_sigmoid(x: Tensor) -> Tensor:
    return tensor.clip(0.2 * x + 0.5, 0, 1)


def binary_crossentropy(output: Tensor, target: Tensor) -> Tensor:
    return -(target * tensor.log(output) + (1 - target) * tensor.log(1 - output))


def sigmoid_binary_crossentropy(output: Tensor, target: Tensor) -> Tensor:
    """The same from logits."""
    return softplus(output) - target * output


def categorical_crossentropy(coding_dist: Tensor, true_dist: Tensor) -> Tensor:
    """A loss for each row, whose target is a distribution or the number of a class."""
    true_dist = tensor.as_tensor(true_dist)
    if true_dist.ndim == coding_dist.ndim:
        return -(true_dist * tensor.log(coding_dist)).sum(axis=-1)
    picked = tensor.arange(true_dist.shape[0]), true_dist
    if coding_dist.owner and isinstance(coding_dist.owner.op, special.Softmax):  # may round to 0
        return -special.log_softmax(*coding_dist.owner.inputs, coding_dist.owner.op.axis)[picked]
    return -tensor.log(coding_dist[picked])
