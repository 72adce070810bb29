"""Writing nodes of the IR, and the sizes in their types, into an ONNX graph."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bilstm_theano.compiler.ir.graph import OPAQUE, Node, Program, in_order
from bilstm_theano.compiler.ir.sizes import Atom, Size
from bilstm_theano.errors import UserError

# `spell(writer, node, *arguments' names)` gives a value's name, a list of them for several
# results, or another node that means the same.
Spelling = Callable[..., Any]
_OF_SIZES = {"min": "Min", "max": "Max", "//": "Div"}


class NoSpelling(UserError):
    def __init__(self, what: object):
        super().__init__(f"the graph cannot be written as ONNX: it uses {what}")


class Writer:
    """One graph. A loop's body has a writer of its own, and may read the names outside it."""

    def __init__(self, spellings: Mapping[str, Spelling], outer: "Writer | None" = None):
        self.spellings = spellings
        self.nodes: list[onnx.NodeProto] = []
        self.names: dict[Node, Any] = {}
        self.measurer = self  # the writer whose graph works out the sizes
        self._sizes: dict[Any, str] = {}
        self._numbers: count[int] = outer._numbers if outer else count()
        self.arrays: dict[Any, onnx.TensorProto] = outer.arrays if outer else {}

    def body(self) -> "Writer":
        return Writer(self.spellings, self)

    def new_name(self, hint: str) -> str:
        return f"{hint}#{next(self._numbers)}"

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        return self.add_several(op, inputs, 1, **attributes)[0]

    def add_several(self, op: str, inputs: Sequence[str], n: int, **attributes: Any) -> list[str]:
        outputs = [self.new_name(op) for _ in range(n)]
        self.nodes.append(helper.make_node(op, inputs, outputs, **attributes))
        return outputs

    def constant(self, value: Any, dtype: str = "int64", hint: str = "constant") -> str:
        array = np.asarray(value, dtype)
        if (key := (dtype, array.shape, array.tobytes())) not in self.arrays:
            self.arrays[key] = numpy_helper.from_array(array, self.new_name(hint))
        return self.arrays[key].name

    def cast(self, x: str, old: str, new: str) -> str:
        return x if old == new else self.add("Cast", x, to=element_type(new))

    def scalar(self, x: str) -> str:
        return self.add("Reshape", x, self.constant([]))

    def require(self, holds: str, message: str) -> None:
        """ONNX has no assertion, but a look-up out of range fails, and names its node."""
        index = self.cast(self.add("Not", holds), "bool", "int64")
        self.add("Gather", self.constant([0]), index, name=self.new_name(message))

    def value(self, node: Node) -> Any:
        for each in in_order([node], known=self.names):
            if each.op not in self.spellings:
                raise NoSpelling(_UNSPELLED.get(each.op, each.op))
            spelled = self.spellings[each.op](self, each, *map(self.names.get, each.args))
            self.names[each] = self.value(spelled) if isinstance(spelled, Node) else spelled
        return self.names[node]

    def program(self, program: Program, inputs: Sequence[str]) -> list[str]:
        """Its outputs. They are refused for inputs whose shapes the program was not made for."""
        for node, name in zip(program.inputs, inputs, strict=True):
            self.names[node] = name
            self._learn_sizes(node, name)
        for node in program.nodes():
            name = self.value(node)
            if node.op == "measure":
                self._sizes[node["name"]] = self.add("Reshape", name, self.constant([1]))
            elif node.op == "result" and node.args[0].op == "foreign":
                self._learn_sizes(node, name)
        for guard in program.guards:
            self.require(self.add("Equal", self.size(guard), self.size(0)), "sizes do not fit")
        return list(map(self.value, program.outputs))

    def size(self, size: Size) -> str:
        """An int64 vector of one number."""
        if isinstance(size, int):
            return self.constant([size])
        if self.measurer is not self:
            return self.measurer.size(size)
        if size.text not in self._sizes:
            terms = (
                [*map(self._atom, atoms), *[self.size(factor)] * (factor != 1 or not atoms)]
                for atoms, factor in size.terms.items()
            )
            products = [reduce(partial(self.add, "Mul"), factors) for factors in terms]
            self._sizes[size.text] = reduce(partial(self.add, "Add"), products)
        return self._sizes[size.text]

    def sizes(self, sizes: Sequence[Size]) -> str:
        if all(isinstance(size, int) for size in sizes):
            return self.constant(sizes)
        if self.measurer is not self:
            return self.measurer.sizes(sizes)
        if (key := tuple(sizes)) not in self._sizes:
            self._sizes[key] = self.add("Concat", *map(self.size, sizes), axis=0)
        return self._sizes[key]

    def graph(
        self, name: str, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[tuple[str, Any]]
    ) -> onnx.GraphProto:
        """Each output is a value's name, with the declaration under which it leaves."""
        self.nodes += [helper.make_node("Identity", [x], [new.name]) for x, new in outputs]
        return helper.make_graph(self.nodes, name, inputs, [new for _, new in outputs])

    def declared(self, dtype: str, ndim: int) -> onnx.ValueInfoProto:
        """An input or an output of a body."""
        return helper.make_tensor_value_info(
            self.new_name("inner"), element_type(dtype), [None] * ndim
        )

    def _atom(self, atom: Atom) -> str:
        if atom.text not in self._sizes:
            assert atom.function, f"nothing measures {atom.text}"
            self._sizes[atom.text] = self.add(_OF_SIZES[atom.function], *map(self.size, atom.args))
        return self._sizes[atom.text]

    def _learn_sizes(self, node: Node, name: str) -> None:
        for axis, size in enumerate(node.shape):
            if not isinstance(size, int) and size.text in size.symbols:
                own = self.add("Shape", name, start=axis, end=axis + 1)
                if (known := self._sizes.setdefault(size.text, own)) != own:
                    self.require(self.add("Equal", own, known), f"axis {axis} of {name} is wrong")


_UNSPELLED = {"noise": "dropout", "scan_gradient": "the gradient of a scan"}


def element_type(dtype: str) -> int:
    if dtype == OPAQUE:
        raise NoSpelling("a value that is no array, such as a random generator")
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
