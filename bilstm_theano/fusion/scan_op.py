"""The Ops that stand in for a group of independent scans, and for their gradient."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from aesara.gradient import DisconnectedType, grad_undefined
from aesara.graph import Apply, Op, Variable
from aesara.link.c.type import Generic
from aesara.tensor import TensorType

from bilstm_theano.fusion import memory, threads
from bilstm_theano.fusion.scan_call import Call
from bilstm_theano.fusion.scan_program import Program, Shape, Slot
from bilstm_theano.fusion.scan_source import ScanSource, Source
from bilstm_theano.fusion.step import Step

Joined = tuple[tuple[int, bool], ...]  # results side by side, each with whether it is reversed


@dataclass(frozen=True, eq=False)
class Member:
    """One scan of a group."""

    name: str
    step: Step
    n_steps: int  # an input of the Op
    slots: list[Slot]  # one per operand
    types: list[TensorType]  # per result: at every step (T, B, w), then the final one (B, w)


class PrunableOp(Op):
    """Computes only the outputs in `used`, which `function` narrows to those that are read."""

    members: tuple[Member, ...]
    used: frozenset[int] | None = None

    def is_used(self, output: int) -> bool:
        return self.used is None or output in self.used

    def pruned(self, used: frozenset[int]) -> "PrunableOp":
        raise NotImplementedError

    def _outputs_by_member(self) -> Iterator[range]:
        """Each member's outputs of the forward Op."""
        first = 0
        for member in self.members:
            yield range(first, first + len(member.types))
            first += len(member.types)

    def __getstate__(self) -> dict[str, Any]:
        """Programs hold addresses, which mean nothing in another process."""
        return {
            key: each for key, each in vars(self).items() if key not in ("programs", "_sources")
        }

    def __str__(self) -> str:
        return f"{type(self).__name__}{{{', '.join(member.name for member in self.members)}}}"


class FusedScan(PrunableOp):
    """Gives each member's results, then what the gradient needs, then each of `joins`."""

    def __init__(
        self,
        members: tuple[Member, ...],
        used: frozenset[int] | None = None,
        joins: tuple[Joined, ...] = (),
    ):
        self.members, self.used, self.joins = members, used, joins
        self.types = [kind for member in members for kind in member.types]

    def pruned(self, used: frozenset[int]) -> "FusedScan":
        return FusedScan(self.members, used)

    def joining(self, parts: Joined) -> "FusedScan":
        return FusedScan(self.members, self.used, (*self.joins, parts))

    def make_node(self, *inputs: Variable) -> Apply:
        joined = [TensorType("float32", [None] * self.types[j[0][0]].ndim) for j in self.joins]
        outputs = [kind() for kind in [*self.types, Generic(), *joined]]
        outputs[len(self.types)].tag.nan_guard_mode_check = False  # it is no array
        return Apply(self, list(inputs), outputs)

    @cached_property
    def programs(self) -> list[Program]:
        keeps_values = self.is_used(len(self.types))
        return [
            Program(each.name, ScanSource(each.step, keeps_values), each.n_steps, each.slots)
            for each in self.members
        ]

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        calls = [Call(program, inputs) for program in self.programs]
        share = _is_worth_sharing(calls)
        n_threads = -(-threads.thread_count() // len(calls)) if share else 1
        shapes = [shape for call in calls for shape in call.result_shapes()]
        results, wholes = self._make_results(shapes)
        rounds = [
            call.forward(results[own.start : own.stop], n_threads)
            for call, own in zip(calls, self._outputs_by_member(), strict=True)
        ]
        _run(rounds, share)
        for call in calls:
            call.keep_packed(inputs)
        saved = calls if self.is_used(len(self.types)) else None
        for output, values in zip(outputs, [*results, saved, *wholes], strict=True):
            output[0] = values

    def _make_results(self, shapes: list[Shape]) -> tuple[list[Any], list[np.ndarray]]:
        """An array for each result that is read, and the joins that some of them lie in."""
        results: list[Any] = [None] * len(shapes)
        wholes = []
        for parts in self.joins:
            leading, *others = {shapes[i][:-1] for i, _ in parts}
            if others:
                raise ValueError(f"shapes {[shapes[i] for i, _ in parts]} cannot be joined")
            edges = list(accumulate([shapes[i][-1] for i, _ in parts], initial=0))
            wholes.append(memory.empty((*leading, edges[-1])))
            for (i, is_reversed), (start, stop) in zip(parts, pairwise(edges), strict=True):
                results[i] = wholes[-1][:: -1 if is_reversed else 1, ..., start:stop]
        for i, shape in enumerate(shapes):
            if results[i] is None and self.is_used(i):
                results[i] = memory.empty(shape)
        return results, wholes

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        pattern = [[False] * len(node.outputs) for _ in node.inputs]
        for member, own in zip(self.members, self._outputs_by_member(), strict=True):
            for slot, _ in member.slots:
                pattern[slot][own.start : own.stop] = [True] * len(own)
        return pattern

    def L_op(
        self, inputs: list[Variable], outputs: list[Variable], output_gradients: list[Variable]
    ) -> list[Variable]:
        given = {
            i: gradient.astype("float32")
            for i, gradient in enumerate(output_gradients)
            if not isinstance(gradient.type, DisconnectedType)
        }
        op = FusedScanGradient(self.members, tuple(given))
        gradients = op.make_node(*inputs, outputs[-1], *given.values()).outputs[:]
        for i, connections in enumerate(self.connection_pattern(outputs[0].owner)):
            if not any(connections[output] for output in given):
                gradients[i] = DisconnectedType()()
        masks = [
            each.slots[each.step.mask][0] for each in self.members if each.step.mask is not None
        ]
        if masks:
            # Skipped positions have a gradient by the mask too. This runs only if that is read.
            dense = tuple(replace(each, step=each.step.dense or each.step) for each in self.members)
            node = FusedScan(dense).make_node(*inputs)
            everywhere = node.op.L_op(inputs, node.outputs, output_gradients)
            for slot in masks:
                gradients[slot] = everywhere[slot]
        return gradients


class FusedScanGradient(PrunableOp):
    """From a `FusedScan`'s inputs, its last output and the gradients by its outputs `given`."""

    def __init__(
        self,
        members: tuple[Member, ...],
        given: tuple[int, ...],
        used: frozenset[int] | None = None,
    ):
        self.members, self.given, self.used = members, given, used

    @cached_property
    def _sources(self) -> dict[Program, Source]:
        return {}

    def pruned(self, used: frozenset[int]) -> "FusedScanGradient":
        return FusedScanGradient(self.members, self.given, used)

    def make_node(self, *inputs: Variable) -> Apply:
        forward_inputs = inputs[: -1 - len(self.given)]
        return Apply(self, list(inputs), [each.type() for each in forward_inputs])

    @cached_property
    def wanted(self) -> list[list[int]]:
        """Per member, the operands whose gradients are read."""
        return [
            [
                i
                for i, (slot, _) in enumerate(each.slots)
                if self.is_used(slot) and i != each.step.mask
            ]
            for each in self.members
        ]

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        calls, *gradients = inputs[len(outputs) :]
        given = dict(zip(self.given, map(memory.with_plain_rows, gradients), strict=True))
        spread = {slot: shape for call in calls for slot, shape in call.spread.items()}
        for i, output in enumerate(outputs):
            output[0] = memory.empty(spread.get(i, inputs[i].shape)) if self.is_used(i) else None
        rounds, overwritten = [], [0] * len(outputs)  # floats of each
        for call, wanted, own in zip(calls, self.wanted, self._outputs_by_member(), strict=True):
            if not given.keys().isdisjoint(own):
                if call.program not in self._sources:
                    self._sources[call.program] = call.program.source.backward(wanted)
                source, slots = self._sources[call.program], call.program.slots
                targets = {i: outputs[slots[i][0]][0] for i in wanted}
                rounds.append(call.backward(source, [given.get(i) for i in own], targets))
                for i in source.sets if call.layout.n_live else []:
                    overwritten[slots[i][0]] += math.prod(call.bound.sizes.matrices[i])
        for (values,), count in zip(outputs, overwritten, strict=True):
            if values is not None and count < values.size:
                values.fill(0)
        _run(rounds, _is_worth_sharing(calls))
        for i in filter(self.is_used, spread):
            outputs[i][0] = outputs[i][0].sum(0, "float64", keepdims=True).astype("float32")

    def grad(self, inputs: list[Variable], _: list[Variable]) -> list[Variable]:
        why = "A fused scan has no second derivative; differentiate the plain scan."
        return [grad_undefined(self, i, each, why) for i, each in enumerate(inputs)]


def _is_worth_sharing(calls: Sequence[Call]) -> bool:
    return sum(call.cost for call in calls) > threads.WORTH_SHARING


def _run(rounds_by_member: Sequence[list[list[threads.Job]]], share: bool) -> None:
    for same_round in zip(*rounds_by_member, strict=True):
        if jobs := [job for jobs in same_round for job in jobs]:
            threads.run(jobs, share)
