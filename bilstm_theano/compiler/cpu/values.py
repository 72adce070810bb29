"""Numbers, vectors and pointers while a kernel is being emitted. Their operators write LLVM."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bilstm_theano.compiler.cpu.target import LANES, MASKS_ARE_FREE


@dataclass
class Code:
    """The function that is being written."""

    lines: list[str] = field(default_factory=list)
    stack: list[str] = field(default_factory=list)
    declared: dict[str, str] = field(default_factory=dict)
    n_names: int = 0

    def name(self) -> str:
        self.n_names += 1
        return f"%v{self.n_names}"

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def value(self, instruction: str) -> str:
        self.do(f"{(name := self.name())} = {instruction}")
        return name

    def room(self, kind: str) -> str:
        self.stack.append(f"{(name := self.name())} = alloca {kind}")
        return name

    def enter(self, label: str, after: str | None = None) -> None:
        """Close the present block with a jump to `after`, or else to the new block itself."""
        self.lines += [f"br label {after or label}", f"{label[1:]}:"]

    def branch(self, condition: "Value", yes: str, no: str) -> None:
        self.lines += [f"br {condition}, label {yes}, label {no}", f"{yes[1:]}:"]

    def call(self, symbol: str, returns: str, *args: object) -> str:
        kinds = ", ".join(getattr(each, "kind", None) or str(each).split()[0] for each in args)
        self.declared[symbol] = f"declare {returns} @{symbol}({kinds})"
        instruction = f"call {returns} @{symbol}({', '.join(map(str, args))})"
        return self.do(instruction) or "" if returns == "void" else self.value(instruction)  # type: ignore[func-returns-value]


code = Code()  # one at a time, under the compiler's lock


def _bits(dtype: str) -> int:
    return 1 if dtype == "bool" else 8 * np.dtype(dtype).itemsize


def kind_of(dtype: str, lanes: int = 1) -> str:
    element = {"float32": "float", "float64": "double"}.get(dtype) or f"i{_bits(dtype)}"
    return element if lanes == 1 else f"<{lanes} x {element}>"


def _suffix(dtype: str, lanes: int) -> str:
    return f"v{lanes}" * (lanes > 1) + ("f" if dtype[0] == "f" else "i") + str(_bits(dtype))


def _binary(signed: str, unsigned: str = "", of_floats: str = "", reflected: bool = False) -> Any:
    def apply(self: "Value", other: Any) -> Any:
        if isinstance(other, Pointer):
            return NotImplemented
        a, b = alike(other, self) if reflected else alike(self, other)
        name = {"f": of_floats, "i": signed}.get(a.dtype[0], unsigned) or signed
        text = code.value(f"{name} {a}, {b.text}")
        return Value("bool" if "cmp" in name else a.dtype, a.lanes, text)

    return apply


class Value:
    """A number, or a vector of them. Integers wrap around, and `//` and `%` round to zero."""

    def __init__(self, dtype: str, lanes: int, text: str):
        self.dtype, self.lanes, self.text, self.kind = dtype, lanes, text, kind_of(dtype, lanes)

    def __str__(self) -> str:
        return f"{self.kind} {self.text}"

    def __bool__(self) -> bool:
        raise TypeError("a kernel's value is not known while it is compiled: use & | or where")

    __add__ = __radd__ = _binary("add", of_floats="fadd")
    __mul__ = __rmul__ = _binary("mul", of_floats="fmul")
    __sub__, __rsub__ = _binary("sub", "", "fsub"), _binary("sub", "", "fsub", True)
    __truediv__, __rtruediv__ = _binary("fdiv"), _binary("fdiv", reflected=True)
    __floordiv__, __rfloordiv__ = _binary("sdiv"), _binary("sdiv", reflected=True)
    __mod__, __lshift__, __rshift__ = _binary("srem"), _binary("shl"), _binary("ashr", "lshr")
    __and__ = __rand__ = _binary("and")
    __or__ = __ror__ = _binary("or")
    __xor__ = _binary("xor")
    __lt__ = _binary("icmp slt", "icmp ult", "fcmp olt")
    __le__ = _binary("icmp sle", "icmp ule", "fcmp ole")
    __gt__ = _binary("icmp sgt", "icmp ugt", "fcmp ogt")
    __ge__ = _binary("icmp sge", "icmp uge", "fcmp oge")
    __eq__, __ne__ = _binary("icmp eq", "", "fcmp oeq"), _binary("icmp ne", "", "fcmp une")

    def __neg__(self) -> "Value":
        return self.made(f"fneg {self}") if self.dtype[0] == "f" else 0 - self

    def made(self, instruction: str, dtype: str | None = None) -> "Value":
        return Value(dtype or self.dtype, self.lanes, code.value(instruction))

    def astype(self, dtype: str) -> "Value":
        """As NumPy does it on x86."""
        source, is_signed, growth = self, self.dtype[0] == "i", _bits(dtype) - _bits(self.dtype)
        if dtype == self.dtype or dtype == "bool":
            return self if dtype == self.dtype else self != 0
        if self.dtype[0] == "f" and dtype[0] != "f":
            wide = (
                "int64" if dtype in ("uint32", "int64") else dtype if _bits(dtype) > 32 else "int32"
            )
            name = "fptoui" if wide == "uint64" else "fptosi"
            source = self.made(f"{name} {self} to {kind_of(wide, self.lanes)}", wide)
            return source.made(f"freeze {source}").astype(dtype)
        if dtype[0] == "f":
            name = (
                ("fpext" if growth > 0 else "fptrunc")
                if self.dtype[0] == "f"
                else "sitofp"
                if is_signed
                else "uitofp"
            )
        else:
            name = (
                "trunc"
                if growth < 0
                else "bitcast"
                if not growth
                else "sext"
                if is_signed
                else "zext"
            )
        return self.made(f"{name} {self} to {kind_of(dtype, self.lanes)}", dtype)

    def view(self, dtype: str) -> "Value":
        """The same bits."""
        lanes = self.lanes * _bits(self.dtype) // _bits(dtype)
        return Value(dtype, lanes, code.value(f"bitcast {self} to {kind_of(dtype, lanes)}"))

    def __getitem__(self, lane: int) -> "Value":
        return Value(self.dtype, 1, code.value(f"extractelement {self}, i32 {lane}"))


def constant(number: Any, dtype: str, lanes: int = 1) -> Value:
    if dtype[0] == "f":
        text = "0x" + struct.pack(">d", np.dtype(dtype).type(number)).hex()
    else:
        text = str(int(number))
    return Value(dtype, lanes, text if lanes == 1 else f"splat ({kind_of(dtype)} {text})")


def as_value(x: Any) -> Any:
    return (
        constant(x, "float32" if isinstance(x, float) else "int64")
        if isinstance(x, int | float)
        else x
    )


def alike(*operands: Any) -> list[Value]:
    """Python numbers take the others' dtype, and numbers beside a vector are spread."""
    values = [each for each in operands if isinstance(each, Value)] or [as_value(operands[0])]
    dtype = next((each.dtype for each in values if each.dtype != "bool"), "bool")
    lanes = max(each.lanes for each in values)
    assert all(each.dtype in (dtype, "bool") for each in values), [v.dtype for v in values]
    return [
        spread(x.astype(dtype), lanes) if isinstance(x, Value) else constant(x, dtype, lanes)
        for x in operands
    ]


def spread(x: Value, lanes: int = LANES) -> Value:
    if x.lanes == lanes:
        return x
    first = code.value(f"insertelement {kind_of(x.dtype, lanes)} poison, {x}, i32 0")
    return shuffled(Value(x.dtype, lanes, first), [0] * lanes)


def shuffled(a: Value, order: Sequence[int], b: Value | None = None) -> Value:
    """Lanes of `a`, which those of `b` follow."""
    lanes = f"<{len(order)} x i32> <{', '.join(f'i32 {i}' for i in order)}>"
    return Value(
        a.dtype, len(order), code.value(f"shufflevector {a}, {a if b is None else b}, {lanes}")
    )


def lane_numbers(dtype: str = "int64") -> Value:
    return Value(dtype, LANES, f"<{', '.join(f'{kind_of(dtype)} {i}' for i in range(LANES))}>")


def first_lanes(count: Any) -> Value:
    return lane_numbers("int32") < smallest(count, LANES).astype("int32")


def where(condition: Any, yes: Any, no: Any) -> Any:
    if not isinstance(condition, Value):
        return yes if condition else no
    if isinstance(yes, Pointer):
        return Pointer(yes.dtype, code.value(f"select {condition}, {yes}, {no}"))
    yes, no = (spread(x, max(x.lanes, condition.lanes)) for x in alike(yes, no))
    return yes.made(f"select {condition}, {yes}, {no}")


def smallest(a: Any, b: Any) -> Value:
    return as_value(where(a < b, a, b))


def largest(a: Any, b: Any) -> Value:
    return as_value(where(a > b, a, b))


def intrinsic(name: str, *operands: Any) -> Value:
    """One of LLVM's, whose operands and result have one type."""
    x, *_ = values = alike(*operands)
    return Value(
        x.dtype, x.lanes, code.call(f"llvm.{name}.{_suffix(x.dtype, x.lanes)}", x.kind, *values)
    )


def any_lane(flags: Value) -> Value:
    return Value("bool", 1, code.call(f"llvm.vector.reduce.or.v{flags.lanes}i1", "i1", flags))


class Pointer:
    """Counts in elements. In memory a bool is a byte."""

    kind = "ptr"

    def __init__(self, dtype: str, text: str):
        self.dtype, self.text = dtype, text
        self.stored = "uint8" if dtype == "bool" else dtype

    def __str__(self) -> str:
        return f"ptr {self.text}"

    def __add__(self, count: Any) -> "Pointer":
        step = f"getelementptr {kind_of(self.stored)}, {self}, {as_value(count)}"
        return Pointer(self.dtype, code.value(step))

    def __sub__(self, count: Any) -> "Pointer":
        return self + -count

    def __getitem__(self, index: Any) -> Value:
        loaded = code.value(f"load {kind_of(self.stored)}, {self + index}")
        return Value(self.stored, 1, loaded).astype(self.dtype)

    def __setitem__(self, index: Any, x: Any) -> None:
        x = x.address if isinstance(x, Pointer) else x
        x = x.astype(self.stored) if isinstance(x, Value) else constant(x, self.stored)
        code.do(f"store {x}, {self + index}")

    @property
    def address(self) -> Value:
        return Value("int64", 1, code.value(f"ptrtoint {self} to i64"))


def pointer(dtype: str, address: Any) -> Pointer:
    if isinstance(address, Pointer):
        return Pointer(dtype, address.text)
    return Pointer(dtype, code.value(f"inttoptr {as_value(address)} to ptr"))


def stack(dtype: str, count: int) -> Pointer:
    kind = kind_of("uint8" if dtype == "bool" else dtype)
    return Pointer(dtype, code.room(f"[{count} x {kind}], align 64"))


def load(at: Pointer, count: Any = None, stride: Any = None) -> Value:
    """A vector, or only its first `count` lanes and then zeros: no memory beyond is touched."""
    kind, name = kind_of(at.stored, LANES), _suffix(at.stored, LANES)
    zeros = constant(0, at.stored, LANES)
    if stride is not None:
        places = _places(at, stride)
        text = code.call(
            f"llvm.masked.gather.{name}.v{LANES}p0",
            kind,
            places,
            "i32 1",
            first_lanes(count),
            zeros,
        )
    elif count is None:
        text = code.value(f"load {kind}, {at}, align 1")
    else:
        cell = code.room(kind)
        for is_whole in _whole_or_not(count):
            loaded = (
                code.value(f"load {kind}, {at}, align 1")
                if is_whole
                else code.call(
                    f"llvm.masked.load.{name}.p0", kind, at, "i32 1", first_lanes(count), zeros
                )
            )
            code.do(f"store {kind} {loaded}, ptr {cell}")
        text = code.value(f"load {kind}, ptr {cell}")
    return Value(at.stored, LANES, text).astype(at.dtype)


def store(at: Pointer, x: Any, count: Any = None, stride: Any = None) -> None:
    x = spread(x.astype(at.stored)) if isinstance(x, Value) else constant(x, at.stored, LANES)
    name = _suffix(at.stored, LANES)
    if stride is not None:
        code.call(
            f"llvm.masked.scatter.{name}.v{LANES}p0",
            "void",
            x,
            _places(at, stride),
            "i32 1",
            first_lanes(count),
        )
        return
    for is_whole in [True] if count is None else _whole_or_not(count):
        if is_whole:
            code.do(f"store {x}, {at}, align 1")
        else:
            code.call(f"llvm.masked.store.{name}.p0", "void", x, at, "i32 1", first_lanes(count))


def _places(at: Pointer, stride: Any) -> Value:
    offsets = lane_numbers() * stride
    places = offsets.made(f"getelementptr {kind_of(at.stored)}, {at}, {offsets}")
    places.kind = f"<{LANES} x ptr>"
    return places


def _whole_or_not(count: Any) -> Any:
    """Masked moves are slow on some processors, and there whole vectors branch around them."""
    if MASKS_ARE_FREE:
        yield False
        return
    whole, partial, done = code.name(), code.name(), code.name()
    code.branch(as_value(count) >= LANES, whole, partial)
    yield True
    code.enter(partial, after=done)
    yield False
    code.enter(done)
