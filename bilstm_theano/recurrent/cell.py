"""A cell is one step function, with the shapes and starting values of its weights and states."""

import inspect
import re
from collections.abc import Callable, Sequence
from functools import cached_property

from aesara import tensor
from aesara.graph.basic import ancestors
from aesara.tensor import TensorVariable as Tensor
from aesara.tensor.shape import specify_broadcastable

from bilstm_theano.debug.naming import pass_name, state_name, watch
from bilstm_theano.errors import UserError
from bilstm_theano.recurrent import step_graph
from bilstm_theano.recurrent.declarations import Draw, Shape, Size, State, Weight, shape_of

Step = Callable[..., Sequence[Tensor] | Tensor]

_MASK_NAME = re.compile(r"(m|mask)(_t?)?")
_ROWS = 7  # of the batch on which a step is tried; unlike the usual sizes


class Cell:
    """`Cell(_step, W=(4, "n_in", "n_h"), ...)`, for a `_step(x, c_, h_, W, ...)`.

    The step takes the input, then the previous states, then the weights. It returns the new
    states in the same order, and the last of them is the layer's output. A step whose first
    argument is `m_` or `mask` applies the mask itself. To give both forms, pass that one as
    `masked_step`.

    A keyword is a weight's shape, a `Weight`, or the `State` of an argument that is not (n_h,).
    """

    def __init__(
        self,
        step: Step,
        *,
        name: str | None = None,
        masked_step: Step | None = None,
        **declared: Sequence[Size] | Weight | State,
    ):
        arguments = [
            argument
            for argument, parameter in inspect.signature(step).parameters.items()
            if parameter.default is parameter.empty or argument in declared
        ]
        weights = {key: value for key, value in declared.items() if not isinstance(value, State)}
        n_others = len(arguments) - len(weights)
        if n_others < 2 or set(arguments[n_others:]) != set(weights):
            raise UserError(
                f"a step takes the input, one or more states, then the weights {list(weights)}; "
                f"this one takes {arguments}"
            )
        self.takes_mask = n_others > 2 and bool(_MASK_NAME.fullmatch(arguments[0]))
        states = arguments[1 + self.takes_mask : n_others]
        if strays := set(declared) - set(weights) - set(states):
            raise UserError(f"the step's states are {states}, not {sorted(strays)}")

        self.step = step
        self.masked_step = masked_step or (step if self.takes_mask else self._step_then_mask)
        self.name = name or getattr(step, "__name__", "step").strip("_")
        self.weights = {key: _weight(key, weights[key]) for key in arguments[n_others:]}
        given = {key: value for key, value in declared.items() if isinstance(value, State)}
        self.state_kinds = {state_name(key): given.get(key, State("n_h")) for key in states}
        self.states = list(self.state_kinds)
        if len(self.states) < len(states):
            raise UserError(f"the states {states} must differ in more than their endings")
        if self.state_kinds[self.states[-1]].sizes != ("n_h",):
            raise UserError(f"the last state, {states[-1]}, is the output: it must be ('n_h',)")

    def scan_step(self, x: Tensor, *rest: Tensor) -> list[Tensor]:
        """`step` as a layer scans it: checked, and with its states named for debug functions."""
        return self._new_states(self.step, [x], rest)

    def masked_scan_step(self, m_: Tensor, x: Tensor, *rest: Tensor) -> list[Tensor]:
        """`masked_step` likewise. The padding is read as zeros, since 0 * NaN would be NaN."""
        return self._new_states(self.masked_step, [m_, tensor.switch(m_[:, None], x, 0)], rest)

    def check_sizes(self, n_in: int, n_h: int) -> None:
        """Try one step, since a mistake found inside a scan is buried in Aesara's report."""
        if str(self.step.__module__).startswith("bilstm_theano."):
            return
        inputs, weights, states = self._graph()
        shapes: dict[str, Shape] = {"mask": (_ROWS,)} if self.takes_mask else {}
        shapes["x"] = (_ROWS, n_in)
        for key, kind in self.state_kinds.items():
            shapes[f"{key}_"] = (_ROWS, *shape_of(kind.sizes, n_in, n_h))
        named = [*shapes.items()]
        named += [(key, shape_of(each.sizes, n_in, n_h)) for key, each in self.weights.items()]
        given = {}
        for variable, (key, shape) in zip([*inputs, *weights], named, strict=True):
            variable.name, given[variable] = key, shape
        try:
            returned = step_graph.shapes_of(states, given) or []
            for key, shape in zip(self.states, returned, strict=False):
                if shape != (taken := shapes[f"{key}_"]):
                    raise UserError(f"it returns {key} as {shape}, but takes it as {taken}")
        except UserError as error:
            listing = ", ".join(f"{key} {shape}" for key, shape in named)
            raise UserError(
                f"in the step {getattr(self.step, '__name__', self.name)}, {error}\n"
                f"With {_ROWS} rows, n_in={n_in} and n_h={n_h}, it is given {listing}"
            ) from None

    @cached_property
    def draws(self) -> dict[str, Draw]:
        """How each weight starts in training: as declared, or as suits its use in the step."""
        _, weights, states = self._graph()
        return {
            key: weight.draw or step_graph.suitable_draw(weight.sizes, variable, states)
            for (key, weight), variable in zip(self.weights.items(), weights, strict=True)
        }

    @cached_property
    def fingerprint(self) -> str:
        """Changes with what the step computes and with its shapes, but not with any name."""
        inputs, weights, states = self._graph()
        kinds: list[State | Weight] = [*self.state_kinds.values(), *self.weights.values()]
        shapes = [shape_of(kind.sizes, 1009, 5040) for kind in kinds]  # equal however spelt
        starts = [kind.init for kind in self.state_kinds.values()]
        return step_graph.digest([*inputs, *weights], states, f"{shapes} {starts}")

    def _graph(self) -> tuple[list[Tensor], list[Tensor], list[Tensor]]:
        """One step on a batch: its other arguments, its weights, and the new states."""

        def variable(*sizes: Size) -> Tensor:
            return tensor.tensor("float32", [1 if size == 1 else None for size in sizes])

        inputs = [variable("B")] if self.takes_mask else []
        inputs += [variable("B", "n_in")]
        inputs += [variable("B", *kind.sizes) for kind in self.state_kinds.values()]
        weights = [variable(*weight.sizes) for weight in self.weights.values()]
        return inputs, weights, self._listed(self.step(*inputs, *weights))

    def _step_then_mask(self, m_: Tensor, x: Tensor, *rest: Tensor) -> list[Tensor]:
        states = []
        news = self._listed(self.step(x, *rest))
        for key, new, previous in zip(self.states, news, rest, strict=False):
            watch(**{key: new})
            m = tensor.shape_padright(m_, previous.ndim - 1)  # (B, 1), or (B, 1, 1) for a matrix
            states.append(m * _like(previous, new, key) + (1 - m) * previous)
        return states

    def _new_states(self, step: Step, inputs: list[Tensor], rest: Sequence[Tensor]) -> list[Tensor]:
        previous, weights = rest[: len(self.states)], list(rest[len(self.states) :])
        for i, weight in enumerate(self.weights.values()):
            if weight.sizes[-1:] == (1,):  # Aesara sums a gradient only over axes known to be 1
                weights[i] = specify_broadcastable(weights[i], weights[i].ndim - 1)
        states = self._listed(step(*inputs, *previous, *weights))
        for i, key in enumerate(self.states):
            states[i] = state = _like(previous[i], states[i], key)
            # Tables show a state after the mask, in the place of the value before it.
            pass_name(next((v for v in ancestors([state]) if v.name == key), state), state, key)
        return states

    def _listed(self, returned: Sequence[Tensor] | Tensor) -> list[Tensor]:
        states = list(returned) if isinstance(returned, Sequence) else [returned]
        if len(states) != len(self.states) or not all(isinstance(s, Tensor) for s in states):
            raise UserError(f"the step must return its new states: [{', '.join(self.states)}]")
        return states


def _weight(key: str, declared: Sequence[Size] | Weight) -> Weight:
    if isinstance(declared, str) or not isinstance(declared, Sequence | Weight):
        raise UserError(f"{key}={declared!r}: a shape is a tuple, such as ('n_h',)")
    return declared if isinstance(declared, Weight) else Weight(*declared)


def _like(previous: Tensor, new: Tensor, key: str) -> Tensor:
    """Scan wants a state to keep its type."""
    if new.ndim != previous.ndim:
        raise UserError(
            f"the step takes {key} with {previous.ndim} axes and returns it with {new.ndim}; "
            "declare a state that is not (n_h,) with bt.State"
        )
    ones = [i for i in range(new.ndim) if previous.broadcastable[i] and not new.broadcastable[i]]
    return specify_broadcastable(new, *ones) if ones else new
