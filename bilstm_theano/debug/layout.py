"""A variable's axes and real positions: as marked with `named`, or else as the scans imply."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from aesara.graph import Apply, Variable
from aesara.tensor import TensorVariable
from aesara.tensor.elemwise import DimShuffle

from bilstm_theano.debug.scans import aligned_inputs, is_scan, leading_stride, mask_sequence


@dataclass(frozen=True)
class Layout:
    axes: tuple[str, ...] = ()  # names of the leading axes
    mask: TensorVariable | None = None  # over the leading axes

    def strided(self, stride: int) -> "Layout":
        return self if self.mask is None or stride > 0 else replace(self, mask=self.mask[::-1])


class Layouts:
    """Follows layouts from the scans back to their sequences, and on to what reads them."""

    def __init__(self, scans: Sequence[Apply]):
        self._known: dict[Variable, Layout] = {}
        for scan in scans:
            layout = self.of_scan(scan)
            for sequence in scan.op.outer_seqs(scan.inputs):
                is_mask = sequence is layout.mask  # whose zeros are worth seeing
                self._pass_back(sequence, Layout(layout.axes) if is_mask else layout)

    def of(self, variable: Variable) -> Layout:
        if hasattr(variable.tag, "axes"):
            return Layout(variable.tag.axes, variable.tag.mask)
        if variable not in self._known:
            self._known[variable] = self._inherited(variable)
        return self._known[variable]

    def of_scan(self, scan: Apply) -> Layout:
        """The layout of every sequence and output, in the order that the scan goes."""
        mask = mask_sequence(scan)
        sequences = scan.op.outer_seqs(scan.inputs)
        default = ("T", "B") if any(output.ndim > 2 for output in scan.outputs) else ("T",)
        marked = (self.of(sequence).axes for sequence in sequences)
        axes = next((axes for axes in marked if len(axes) >= len(default)), default)
        return Layout(axes[: len(default)], mask)

    def _inherited(self, variable: Variable) -> Layout:
        if is_scan(variable.owner):
            return self.of_scan(variable.owner)
        if stride := leading_stride(variable):
            layout = self.of(variable.owner.inputs[0]).strided(stride)
        else:
            layouts = [self.of(operand) for operand in aligned_inputs(variable)]
            layout = max(layouts, key=lambda one: one.mask is not None, default=Layout())
        return replace(layout, axes=layout.axes[:2])  # the last axis may have changed its meaning

    def _pass_back(self, variable: Variable, layout: Layout) -> None:
        self._known[variable] = layout
        node = variable.owner
        if stride := leading_stride(variable):
            self._pass_back(node.inputs[0], layout.strided(stride))
        elif node and isinstance(node.op, DimShuffle) and node.op.new_order[:2] == (1, 0):
            turned = None if layout.mask is None else layout.mask.T
            self._known[node.inputs[0]] = Layout(layout.axes[::-1], turned)
