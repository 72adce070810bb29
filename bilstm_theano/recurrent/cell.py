"""A cell is one step function and the shapes of its weights."""

import inspect
from collections.abc import Callable, Sequence

from aesara.tensor import TensorVariable

from bilstm_theano.debug.naming import pass_name, watch
from bilstm_theano.errors import UserError

Step = Callable[..., Sequence[TensorVariable] | TensorVariable]


class Cell:
    """`Cell(_step, W=(4, "n_in", "n_h"), ...)`, for a `_step(x, c_, h_, W, ...)`.

    The step takes the input, then the previous states, then the weights. It returns the new
    states in the same order, and the last of them is the layer's output.
    """

    def __init__(self, step: Step, *, name: str | None = None, **shapes: Sequence[int | str]):
        arguments = list(inspect.signature(step).parameters)
        n_states = len(arguments) - 1 - len(shapes)
        weight_names = arguments[1 + n_states :]
        if n_states < 1 or set(weight_names) != set(shapes):
            raise UserError(
                f"a step takes the input, one or more states, then the weights {list(shapes)}; "
                f"this one takes {arguments}"
            )
        for weight, shape in shapes.items():
            if not all(isinstance(size, int) or size in ("n_in", "n_h") for size in shape):
                raise UserError(f"{weight}={shape}: a size is a number, 'n_in' or 'n_h'")
        self.step = step
        self.name = name or step.__name__.strip("_")
        self.states = [argument.rstrip("_") for argument in arguments[1 : 1 + n_states]]
        self.shapes = {weight: tuple(shapes[weight]) for weight in weight_names}
        self.masked_step = _masked(self)

    def checked_step(self, x: TensorVariable, *rest: TensorVariable) -> list[TensorVariable]:
        """`step`, with its new states as a list, and named for debug functions."""
        returned = self.step(x, *rest)
        states = list(returned) if isinstance(returned, Sequence) else [returned]
        if len(states) != len(self.states) or any(state is None for state in states):
            raise UserError(f"the step must return its new states: [{', '.join(self.states)}]")
        watch(**dict(zip(self.states, states, strict=True)))
        return states


def _masked(cell: Cell) -> Step:
    """The mini-batch form of a step. For the LSTM: `_step(m_, x, c_, h_, W, U, b, vo)`."""

    def _step(m_: TensorVariable, x: TensorVariable, *rest: TensorVariable) -> list[TensorVariable]:
        states = []
        for new, previous in zip(cell.checked_step(x, *rest), rest, strict=False):
            state = m_[:, None] * new + (1 - m_)[:, None] * previous  # (B, n_h)
            states.append(pass_name(new, state))
        return states

    mask = inspect.Parameter("m_", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    arguments = [mask, *inspect.signature(cell.step).parameters.values()]
    _step.__signature__ = inspect.Signature(arguments)  # type: ignore[attr-defined]
    return _step
