"""`function`: Aesara reads the arguments of the call, and the compiler runs the graph."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import is_
from typing import Any

import aesara
import numpy as np
from aesara.compile import Mode, get_mode
from aesara.graph import Apply
from aesara.ifelse import IfElse
from aesara.link.basic import WrapLinker
from aesara.link.vm import VMLinker
from aesara.scalar import ScalarType
from aesara.tensor import TensorType

from bilstm_theano.compiler.frontend.plain import PLAIN, Rewriter, compiling
from bilstm_theano.compiler.frontend.rebuild import in_pickling_order
from bilstm_theano.compiler.frontend.variants import Variants
from bilstm_theano.compiler.ir.meanings import Failed
from bilstm_theano.compiler.runtime import memory
from bilstm_theano.compiler.runtime.executable import Refused
from bilstm_theano.errors import UserError


def function(
    inputs: Sequence[Any],
    outputs: Any = None,
    mode: Mode | str | None = None,
    *,
    precision: str = "float32",
    **options: Any,
) -> "CompiledFunction":
    """Compile a graph. Takes the arguments of `aesara.function`.

    With `precision="int16"`, products with weights are faster, and right to about 4 digits.
    """
    if precision not in ("float32", "int16"):
        raise UserError(f"precision must be float32 or int16, not {precision!r}")
    return CompiledFunction(inputs, outputs, mode, precision, options)


class CompiledFunction:
    """Its machine code is made at the first call, when the shapes of the arguments are known."""

    def __init__(
        self,
        inputs: Sequence[Any],
        outputs: Any,
        mode: Mode | str | None,
        precision: str,
        options: dict[str, Any],
    ):
        self._recipe = _snapshot((inputs, outputs, mode, precision, options))
        with compiling:
            self.plain = aesara.function(inputs, outputs, mode=_our_mode(mode), **options)
        self._lock, maker = threading.RLock(), self.plain.maker
        graph, n_given = maker.fgraph, sum(not each.implicit for each in maker.inputs)
        self._given, self._containers = maker.inputs[:n_given], self.plain.input_storage
        self._ranks = [_exact_kind(each.variable.type) for each in self._given]
        self._shared = [each.storage for each in self._containers[n_given:]]
        updated = [i for i, each in enumerate(maker.inputs) if each.update is not None]
        self._updated = [self._containers[i].storage for i in updated]
        self._n_outputs = len(graph.outputs) - len(updated)
        self._variants = Variants(
            graph.inputs[:n_given],
            graph.inputs[n_given:],
            graph.outputs,
            [graph.inputs[i] for i in updated],
            precision,
        )
        # Only Aesara can watch every node, skip a branch, or keep state in an argument.
        self._needs_aesara = (
            maker.mode is not PLAIN
            or any(isinstance(node.op, IfElse) or node.op.destroy_map for node in graph.apply_nodes)
            or any(isinstance(each.type, ScalarType) for each in graph.outputs)
            or any(i < n_given for i in updated)
        )

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if not self._needs_aesara:
            try:
                return self._compiled(arguments, named)
            except Refused as refusal:
                raise refusal.args[0] from None
            except Failed:
                pass  # Nothing has been changed. Aesara fails too, and says at which input or node.
        with self._lock, np.errstate(all="ignore"):
            try:
                return self.plain(*arguments, **named)
            except UserError as error:
                # Aesara adds a page about the node to the message.
                while isinstance(error.__context__, UserError):
                    error = error.__context__
                raise error from None

    def _compiled(self, arguments: Sequence[Any], named: dict[str, Any]) -> Any:
        if named or len(arguments) != len(self._given):
            arguments = self._in_order(arguments, dict(named))
        values = [
            value
            if type(value) is np.ndarray and (value.dtype, value.ndim) == kind
            else _filtered(value, given)
            for value, kind, given in zip(arguments, self._ranks, self._given, strict=True)
        ]
        results = self._updating(values) if self._updated else self._run(values)
        if self.plain.output_keys is not None:
            return dict(zip(self.plain.output_keys, results, strict=True))
        return (
            None if self.plain.return_none else results[0] if self.plain.unpack_single else results
        )

    def bound(self, *arrays: np.ndarray) -> tuple[Callable[[], None], list[np.ndarray]]:
        """A call without Python's share, and its outputs: each time it reads these very arrays
        and the present weights, and overwrites the outputs."""
        shared = [cell[0] for cell in self._shared]
        executable, values, addresses, fit = self._variants.call_for(arrays, shared)
        if self._updated or self._needs_aesara or not all(map(is_, arrays, values)):
            raise ValueError("only a function without updates is bound, to contiguous arrays")
        return executable.bound(values, addresses, fit)

    def _in_order(self, arguments: Sequence[Any], named: dict[str, Any]) -> list[Any]:
        rest = [named.pop(each.name, each.value) for each in self._given[len(arguments) :]]
        if named or len(arguments) > len(self._given) or any(each is None for each in rest):
            raise Failed
        return [*arguments, *rest]

    def _run(self, values: list[Any]) -> list[Any]:
        return self._variants.run(values, [cell[0] for cell in self._shared])

    def _updating(self, values: list[Any]) -> list[Any]:
        with self._lock:
            for cell in self._updated:
                if isinstance(cell[0], np.ndarray | np.generic) and not cell[0].flags.carray:
                    cell[0] = memory.aligned(np.asarray(cell[0]))
            results = self._run(values)
            for cell, new in zip(self._updated, results[self._n_outputs :], strict=True):
                if isinstance(new, np.ndarray) and new.shape == np.shape(cell[0]):
                    cell[0][...] = new  # their shapes were not known to agree
                elif new is not None:
                    cell[0] = new
        return results[: self._n_outputs]

    def __reduce__(self) -> tuple[Any, ...]:
        """Machine code stays behind: the graph is compiled again, from the cache of kernels."""
        return _unpickled, (in_pickling_order(self._recipe), *self._recipe)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("plain"), name)


def run_alone(node: Apply, values: Sequence[Any], name: str) -> list[Any]:
    """One node's outputs."""
    variants = _variants_of(node.op, tuple(each.type for each in node.inputs))
    try:
        return variants.run(values, [])
    except Failed as failure:
        shapes = ", ".join(str(np.shape(each)) for each in values[1:])
        cause = str(failure) or "an id is out of range"
        raise UserError(f"{name} cannot take {values[0]} steps over {shapes}: {cause}") from None


@lru_cache(maxsize=64)
def _variants_of(op: Any, types: tuple[Any, ...]) -> Variants:
    node = op.make_node(*(kind() for kind in types))
    return Variants(node.inputs, [], node.outputs)


def _filtered(value: Any, given: Any) -> Any:
    try:
        return given.variable.type.filter(value, given.strict, given.allow_downcast)
    except Exception as error:
        raise Failed from error


def _exact_kind(kind: Any) -> tuple[np.dtype, int] | None:
    return (np.dtype(kind.dtype), kind.ndim) if isinstance(kind, TensorType) else None


def _unpickled(nodes: list[Apply], *recipe: Any) -> CompiledFunction:
    return CompiledFunction(*recipe)


def _snapshot(value: Any) -> Any:
    """Lists and dicts as they are now, whatever their owner does to them later."""
    if isinstance(value, dict):
        return type(value)((key, _snapshot(each)) for key, each in value.items())
    return type(value)(map(_snapshot, value)) if type(value) in (list, tuple) else value


def _our_mode(mode: Mode | str | None) -> Mode:
    """A mode that watches each node, such as NanGuardMode, does so on our graph."""
    if mode in (None, "Mode", "FAST_RUN", "FAST_COMPILE"):
        return PLAIN
    linker = get_mode(mode).linker if isinstance(mode, Mode) or mode == "NanGuardMode" else None
    if isinstance(linker, WrapLinker) or getattr(linker, "callback", None):
        return Mode(linker, Rewriter())
    if isinstance(linker, VMLinker):
        return PLAIN
    raise UserError("mode must be FAST_RUN, FAST_COMPILE, NanGuardMode or a MonitorMode")
