"""What Numba lacks: calls by address, atomics, stack memory and the denormal switch."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from bilstm_theano.fusion.target import IS_X86

I32, I64, F32 = ir.IntType(32), ir.IntType(64), ir.FloatType()
INT, VOID = types.int64, types.void
FLUSH_DENORMALS = 0x8040


def primitive(returns: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *llvm_values)` into a function that compiled code calls inline."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            result = emit(builder, *arguments)
            return context.get_dummy_value() if returns is VOID else result

        # Numba reads a primitive's arity from its typing function's signature.
        names = "".join(f", argument{i}" for i in range(len(parameters)))
        typed = eval(f"lambda context{names}: typed", {"typed": (returns(*parameters), generate)})
        typed.__name__ = emit.__name__
        return intrinsic(typed)

    return decorate


def call_llvm(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def float_pointer(builder: Any, address: Any, kind: Any = F32) -> Any:
    return builder.inttoptr(builder.shl(address, I64(2)), kind.as_pointer())


def _hidden_arguments(builder: Any) -> list[Any]:
    """Numba's functions first take where to put their result and their exception."""
    return [cgutils.alloca_once(builder, I64), cgutils.alloca_once(builder, I64)]


def exported(definition: Callable[..., None]) -> Any:
    """Compile a function of integers once, and have other kernels call it by its symbol."""

    def emit(builder: Any, *arguments: Any) -> None:
        symbol = f"bilstm_theano_{definition.__name__}"
        call_llvm(builder, symbol, I32, *_hidden_arguments(builder), *arguments)

    caller = primitive(VOID, *[INT] * definition.__code__.co_argcount)(emit)
    caller.definition = definition
    return caller


@primitive(VOID, INT, INT, INT)
def call_kernel(builder: Any, address: Any, arguments: Any, part: Any) -> None:
    values = [*_hidden_arguments(builder), arguments, part]
    kind = ir.FunctionType(I32, [value.type for value in values])
    builder.call(builder.inttoptr(address, kind.as_pointer()), values)


@primitive(VOID, INT)
def call_c(builder: Any, address: Any) -> None:
    builder.call(builder.inttoptr(address, ir.FunctionType(I32, []).as_pointer()), [])


@primitive(types.CPointer(INT), INT)
def integers(builder: Any, byte_address: Any) -> Any:
    return builder.inttoptr(byte_address, I64.as_pointer())


@primitive(types.CPointer(types.uint8), INT)
def flags(builder: Any, byte_address: Any) -> Any:
    return builder.inttoptr(byte_address, ir.IntType(8).as_pointer())


@primitive(types.CPointer(types.float32), INT)
def floats(builder: Any, address: Any) -> Any:
    return float_pointer(builder, address)


def stack_floats(count: int) -> Any:
    """A primitive that gives the address of `count` aligned floats on the stack."""

    def emit(builder: Any) -> Any:
        memory = cgutils.alloca_once(builder, F32, size=count)
        memory.align = 64
        return builder.lshr(builder.ptrtoint(memory, I64), I64(2))

    return primitive(INT)(emit)


@primitive(INT, types.CPointer(INT), INT)
def atomic_read(builder: Any, cells: Any, index: Any) -> Any:
    return builder.load_atomic(builder.gep(cells, [index]), "acquire", 8)


@primitive(VOID, types.CPointer(INT), INT, INT)
def atomic_add(builder: Any, cells: Any, index: Any, amount: Any) -> None:
    builder.atomic_rmw("add", builder.gep(cells, [index]), amount, "acq_rel")


@primitive(types.boolean, types.CPointer(INT), INT, INT, INT)
def atomic_replace(builder: Any, cells: Any, index: Any, old: Any, new: Any) -> Any:
    outcome = builder.cmpxchg(builder.gep(cells, [index]), old, new, "acq_rel", "acquire")
    return builder.extract_value(outcome, 1)


@primitive(INT)
def float_mode(builder: Any) -> Any:
    if not IS_X86:
        return I64(0)
    cell = cgutils.alloca_once(builder, I32)
    call_llvm(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), _bytes(builder, cell))
    return builder.zext(builder.load(cell), I64)


@primitive(VOID, INT)
def set_float_mode(builder: Any, mode: Any) -> None:
    if IS_X86:  # only x86 is slow on denormals
        cell = cgutils.alloca_once_value(builder, builder.trunc(mode, I32))
        call_llvm(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), _bytes(builder, cell))


@njit
def keep_denormals() -> None:
    """Until the kernel returns."""
    set_float_mode(float_mode() & ~FLUSH_DENORMALS)


def _bytes(builder: Any, pointer: Any) -> Any:
    return builder.bitcast(pointer, ir.IntType(8).as_pointer())
