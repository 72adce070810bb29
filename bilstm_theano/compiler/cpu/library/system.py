"""Atomics, calls by address, and the processor's modes."""

from typing import Any

from bilstm_theano.compiler.cpu.target import IS_X86
from bilstm_theano.compiler.cpu.values import Pointer, Value, as_value, code, pointer, stack

FLUSH_DENORMALS = 0x8040


def atomic_read(cell: Pointer) -> Any:
    return Value("int64", 1, code.value(f"load atomic i64, {cell} acquire, align 8"))


def atomic_add(cell: Pointer, amount: Any) -> None:
    code.value(f"atomicrmw add {cell}, {as_value(amount)} acq_rel")


def atomic_replace(cell: Pointer, old: Any, new: Any) -> Value:
    pair = code.value(f"cmpxchg {cell}, {as_value(old)}, {as_value(new)} acq_rel acquire")
    return Value("bool", 1, code.value(f"extractvalue {{i64, i1}} {pair}, 1"))


def call_at(address: Value, *args: Any) -> Value:
    words = ", ".join(str(a.address if isinstance(a, Pointer) else as_value(a)) for a in args)
    return Value("int64", 1, code.value(f"call i64 {pointer('uint8', address).text}({words})"))


def prefetch(at: Pointer) -> None:
    code.call("llvm.prefetch.p0", "void", at, "i32 0", "i32 3", "i32 1")


def float_mode() -> Any:
    if not IS_X86:  # only x86 is slow on denormals
        return 0
    code.call("llvm.x86.sse.stmxcsr", "void", cell := stack("int32", 1))
    return cell[0].astype("int64")


def set_float_mode(mode: Any) -> None:
    if IS_X86:
        (cell := stack("int32", 1))[0] = mode
        code.call("llvm.x86.sse.ldmxcsr", "void", cell)
