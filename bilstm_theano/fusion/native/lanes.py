"""One vector register while LLVM code is being emitted, so that formulas read as arithmetic."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from bilstm_theano.fusion.native.machine import F32, I32, I64, call_llvm, float_pointer
from bilstm_theano.fusion.target import LANES

FLOATS, WORDS = ir.VectorType(F32, LANES), ir.VectorType(I32, LANES)


def words(value: int) -> Any:
    return WORDS([value] * LANES)


def _arithmetic(instruction: str, reflected: bool = False) -> Any:
    def apply(self: "Lanes", other: "Lanes | float") -> "Lanes":
        operands = [self.value, self.like(other).value][:: -1 if reflected else 1]
        # "contract" allows fused multiply-adds and, unlike fast maths, keeps NaN and inf.
        return self.wrap(getattr(self.builder, instruction)(*operands, flags=["contract"]))

    return apply


class Lanes:
    def __init__(self, builder: Any, value: Any):
        self.builder, self.value = builder, value

    __add__ = __radd__ = _arithmetic("fadd")
    __mul__ = __rmul__ = _arithmetic("fmul")
    __sub__, __rsub__ = _arithmetic("fsub"), _arithmetic("fsub", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv"), _arithmetic("fdiv", reflected=True)

    def __neg__(self) -> "Lanes":
        return self.wrap(self.builder.fneg(self.value))

    def wrap(self, value: Any) -> "Lanes":
        return Lanes(self.builder, value)

    def like(self, other: "Lanes | float") -> "Lanes":
        return other if isinstance(other, Lanes) else self.wrap(FLOATS([float(other)] * LANES))

    def pick(
        self, comparison: str, other: "Lanes | float", yes: "Lanes | float", no: "Lanes | float"
    ) -> "Lanes":
        """`yes if self <comparison> other else no`, with Python's rules for NaN."""
        compare = self.builder.fcmp_unordered if comparison == "!=" else self.builder.fcmp_ordered
        chosen = compare(comparison, self.value, self.like(other).value)
        return self.wrap(self.builder.select(chosen, self.like(yes).value, self.like(no).value))

    def clamp(self, low: float, high: float) -> "Lanes":
        """NaN passes through."""
        raised = self.pick("<", low, low, self)
        return raised.pick(">", high, high, raised)

    def builtin(self, name: str) -> "Lanes":
        return self.wrap(call_llvm(self.builder, f"llvm.{name}.v{LANES}f32", FLOATS, self.value))

    def bits(self) -> Any:
        return self.builder.bitcast(self.value, WORDS)

    def from_bits(self, bits: Any) -> "Lanes":
        return self.wrap(self.builder.bitcast(bits, FLOATS))

    def across(self, combine: Callable[["Lanes", "Lanes"], "Lanes"]) -> "Lanes":
        """All lanes combined, in every lane."""
        x = self
        for halvings in range(1, LANES.bit_length()):
            order = WORDS([(lane + (LANES >> halvings)) % LANES for lane in range(LANES)])
            x = combine(x, x.wrap(x.builder.shuffle_vector(x.value, x.value, order)))
        return x


def spread(builder: Any, scalar: Any) -> Any:
    undefined = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    first = builder.insert_element(undefined, scalar, I32(0))
    return builder.shuffle_vector(first, undefined, words(0))


def first_lanes(builder: Any, count: Any) -> Any:
    """True in the lanes below `count`."""
    limit = spread(builder, builder.trunc(count, I32))
    return builder.icmp_signed("<", WORDS(list(range(LANES))), limit)


def read(builder: Any, address: Any, count: Any = None) -> Any:
    """A vector, or only its first `count` lanes and then zeros: no memory beyond is touched."""
    pointer = float_pointer(builder, address, FLOATS)
    if count is None:
        return builder.load(pointer, align=4)
    with builder.if_else(_is_whole(builder, count), likely=True) as (whole, partial):
        with whole:
            everything = builder.load(pointer, align=4), builder.block
        with partial:
            arguments = [pointer, I32(4), first_lanes(builder, count), FLOATS(None)]
            name = f"llvm.masked.load.v{LANES}f32.p0"
            some = call_llvm(builder, name, FLOATS, *arguments), builder.block
    either = builder.phi(FLOATS)
    either.add_incoming(*everything)
    either.add_incoming(*some)
    return either


def write(builder: Any, address: Any, value: Any, count: Any = None) -> None:
    pointer = float_pointer(builder, address, FLOATS)
    if count is None:
        builder.store(value, pointer, align=4)
        return
    with builder.if_else(_is_whole(builder, count), likely=True) as (whole, partial):
        with whole:
            builder.store(value, pointer, align=4)
        with partial:
            arguments = [value, pointer, I32(4), first_lanes(builder, count)]
            call_llvm(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), *arguments)


def _is_whole(builder: Any, count: Any) -> Any:
    # Masked moves are slow on some processors, so whole vectors take a branch around them.
    return builder.icmp_signed(">=", count, I64(LANES))
