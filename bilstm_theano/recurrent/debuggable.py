"""The debug function of a layer or a stack."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from aesara import tensor
from aesara.compile import SharedVariable
from aesara.tensor import TensorVariable

from bilstm_theano.debug.function import DebugFunction, Variables, debug_function
from bilstm_theano.debug.naming import named


class Debuggable(ABC):
    """Anything that reads a masked mini-batch: (T, B, n_in) and (T, B) in, (T, B, n_out) out."""

    n_in: int
    dtype: str
    params: list[SharedVariable]

    @abstractmethod
    def __call__(self, seq_x: TensorVariable, mask: TensorVariable | None) -> TensorVariable: ...

    def debug_function(
        self,
        *,
        names: str | Sequence[str] | None = None,
        extra: Variables | Callable[[TensorVariable], Variables] = (),
        values: bool = False,
        batch_first: bool = False,
        gradients: bool = False,
        loss: Callable[[TensorVariable], TensorVariable] | None = None,
    ) -> DebugFunction:
        """A function of `seq_x` and `mask` that prints, and returns, every named intermediate.

        extra: more variables to show, or a function that makes them from the output.
        batch_first: take (B, T, n_in) and (B, T) instead, and turn them with `dimshuffle`.
        gradients: add those of `loss(output)`; by default, the sum of squares on real positions.
        """
        inputs = [tensor.tensor3(dtype=self.dtype), tensor.matrix(dtype=self.dtype)]
        seq_x, mask = inputs
        if batch_first:
            x, x_mask = inputs
            named(x, "x", "B T n_in", named(x_mask, "x_mask", "B T"))
            seq_x, mask = x.dimshuffle(1, 0, 2), x_mask.dimshuffle(1, 0)
        named(seq_x, "seq_x", "T B n_in", named(mask, "mask", "T B"))
        output = self(seq_x, mask)
        squares = (mask[:, :, None] * output**2).sum() if gradients else None
        return debug_function(
            inputs,
            output,
            names=names,
            extra=extra(output) if callable(extra) else extra,
            values=values,
            gradients=self.params if gradients else None,
            loss=loss(output) if loss else squares,
        )
